"""Tiny models, built on the spot, and ways to run the product on them."""

import json
import os
import socket
import subprocess
import sys

import torch
from tokenizers import ByteLevelBPETokenizer
from transformers import BartConfig, BartForConditionalGeneration, BertTokenizer, RobertaTokenizer

from dialsumm import read
from dialsumm.data.splits import SAMPLE
from dialsumm.data.tokens import Example
from dialsumm.experiment.recipe import load_recipe
from dialsumm.experiment.run import run_recipe

ENGLISH = read(SAMPLE / "en" / "train.jsonl")
CHINESE = read(SAMPLE / "zh" / "train.jsonl")


def texts(dialogues):
    return [f"{dialogue} {dialogue.summaries['final'][0]}" for dialogue in dialogues]


def english_tokenizer():
    bpe = ByteLevelBPETokenizer()
    specials = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    bpe.train_from_iterator(texts(ENGLISH), 800, special_tokens=specials, show_progress=False)
    learnt = json.loads(bpe.to_str())["model"]
    return RobertaTokenizer(vocab=learnt["vocab"], merges=list(map(tuple, learnt["merges"])))


def chinese_tokenizer():
    """Like Chinese BERT's: it keeps capitals, and has no tokens for them."""
    characters = set("".join(texts(CHINESE)).lower() + "摘要对话询问运费发票退货[]:")
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "iphone", "13"]
    pieces += sorted(characters - set(" \n"))
    return BertTokenizer({piece: i for i, piece in enumerate(pieces)}, do_lower_case=False)


def build_bart(folder, tokenizer, **options):
    torch.manual_seed(0)
    sizes = {"layers": 2, "attention_heads": 2, "ffn_dim": 64}
    config = BartConfig(
        vocab_size=len(tokenizer),
        d_model=32,
        max_position_embeddings=512,
        pad_token_id=tokenizer.pad_token_id,
        decoder_start_token_id=tokenizer("")["input_ids"][-1],
        **{f"{side}_{key}": n for side in ("encoder", "decoder") for key, n in sizes.items()},
        **options,
    )
    BartForConditionalGeneration(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def examples(model, dialogues, role="final"):
    sources = model.codec.sources([(dialogue, role) for dialogue in dialogues])
    targets = model.codec.targets([dialogue.summaries["final"][0] for dialogue in dialogues])
    return list(map(Example, sources, targets))


def write_data(folder, records, test=None):
    folder.mkdir(parents=True, exist_ok=True)
    for split, rows in {"train": records, "val": records, "test": test or records}.items():
        lines = "".join(json.dumps(row) + "\n" for row in rows)
        (folder / f"{split}.jsonl").write_text(lines)
    return folder


def overrides(pretrained, output, *more):
    """For a quick, exact run."""
    quick = "eval.metrics=rouge,bleu data.max_eval=4 decode.max_tokens=12 train.warmup_steps=0"
    exact = "train.precision=fp32 decode.precision=fp32"
    return [
        f"model.pretrained={pretrained}",
        f"output_dir={output}",
        *f"{quick} {exact}".split(),
        *more,
    ]


def train(name, pretrained, output, *more):
    return run_recipe(load_recipe(name, overrides(pretrained, output, *more)))


def metrics(output):
    return json.loads((output / "metrics.json").read_bytes())


def launch(*command, processes=2):
    """Real processes under `accelerate launch`, on the CPU and on loopback."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    launcher = [sys.executable, "-m", "accelerate.commands.launch"]
    if processes > 1:
        launcher += ["--multi_gpu", f"--num_processes={processes}"]
        launcher += ["--main_process_ip=127.0.0.1", f"--main_process_port={port}"]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "CUDA_VISIBLE_DEVICES": ""}
    if processes > 1:
        environment["ACCELERATE_USE_CPU"] = "true"
    done = subprocess.run(
        [*launcher, *map(str, command)],
        env=environment,
        capture_output=True,
        text=True,
        timeout=240,
    )
    assert done.returncode == 0, done.stderr
    return done
