"""Tiny models, built on the spot, and ways to run the product on them."""

import json
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import torch
from accelerate.state import AcceleratorState
from tokenizers import ByteLevelBPETokenizer
from transformers import (
    AutoConfig,
    AutoModelForSeq2SeqLM,
    BartConfig,
    BartForConditionalGeneration,
    BertConfig,
    BertForMaskedLM,
    BertForSequenceClassification,
    BertTokenizer,
    MBartTokenizer,
    PegasusTokenizer,
    RobertaTokenizer,
    T5Tokenizer,
)

from dialsumm import read
from dialsumm.data.splits import SAMPLE
from dialsumm.models.card import Card
from dialsumm.runs.recipes import load_recipe
from dialsumm.runs.run import run_recipe
from dialsumm.systems.abstractive import Abstractive
from dialsumm.systems.tokenizing import training_choices

ROOT = Path(__file__).parents[2]
STORED = ROOT / "tests" / "stored" / "format-1"  # runs that a release wrote
ENGLISH = read(SAMPLE / "en" / "train.jsonl")
CHINESE = read(SAMPLE / "zh" / "train.jsonl")
SUPPORT = [dialogue for dialogue in ENGLISH if "user" in dialogue.summaries]

LIKE_BART = {
    f"{side}_{key}": size
    for side in ("encoder", "decoder")
    for key, size in {"layers": 2, "attention_heads": 2, "ffn_dim": 64}.items()
}
SIZES = {"pgn": {"embedding": 16, "hidden": 32}, "bertabs": {"layers": 2, "heads": 2, "ffn": 64}}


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


def cased_tokenizer():
    words = sorted({word for text in texts(ENGLISH) for word in re.findall(r"\w+|\S", text)})
    pieces = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        *words,
        *"A[]",
        "Ann",
        "User",
        "Summary",
    ]
    vocabulary = {piece: i for i, piece in enumerate(dict.fromkeys(pieces))}
    return BertTokenizer(vocabulary, do_lower_case=False)


def build_bart(folder, tokenizer, **options):
    torch.manual_seed(0)
    config = BartConfig(
        vocab_size=len(tokenizer),
        d_model=32,
        max_position_embeddings=512,
        pad_token_id=tokenizer.pad_token_id,
        decoder_start_token_id=tokenizer("")["input_ids"][-1],
        **LIKE_BART,
        **options,
    )
    BartForConditionalGeneration(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def build_bert(folder, tokenizer):
    torch.manual_seed(0)
    sizes = {"num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
    config = BertConfig(vocab_size=len(tokenizer), hidden_size=32, initializer_range=0.1, **sizes)
    BertForMaskedLM(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def build_checker(folder, labels=("contradiction", "entailment")):
    """An entailment classifier, with weights large enough for sentences to differ in support."""
    torch.manual_seed(0)
    tokenizer, labels = cased_tokenizer(), dict(enumerate(labels))
    sizes = {"num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    config = BertConfig(
        vocab_size=len(tokenizer), hidden_size=32, initializer_range=0.3, id2label=labels, **sizes
    )
    config.label2id = {label: number for number, label in labels.items()}
    BertForSequenceClassification(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def build_other(folder, kind):
    """An encoder-decoder that is not BART, with its own kind of tokenizer."""
    letters = sorted(set("".join(texts(ENGLISH)) + "#[]") - set(" \n"))
    specials = ["<s>", "<pad>", "</s>", "<unk>"] if kind == "mbart" else ["<pad>", "</s>", "<unk>"]
    pieces = [(piece, 0.0) for piece in specials]
    pieces += [(piece, -1.0) for piece in ("▁", *letters, "▁Ann", "▁the", "▁is")]
    tokenizer = {"t5": T5Tokenizer, "pegasus": PegasusTokenizer, "mbart": MBartTokenizer}[kind](
        pieces
    )
    if kind == "t5":
        sizes = {"num_layers": 2, "num_heads": 2, "d_kv": 16, "d_ff": 64}
    else:
        sizes = {**LIKE_BART, "init_std": 0.1}
    marks = {"pad_token_id": tokenizer.pad_token_id, "eos_token_id": tokenizer.eos_token_id}
    if kind != "mbart":
        marks["decoder_start_token_id"] = tokenizer.pad_token_id
    torch.manual_seed(0)
    config = AutoConfig.for_model(kind, vocab_size=len(tokenizer), d_model=32, **sizes, **marks)
    AutoModelForSeq2SeqLM.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def network(pretrained=None, backbone="bart", dropout=None, dialogues=ENGLISH, **sections):
    torch.manual_seed(0)
    model = {"backbone": backbone, "pretrained": pretrained and str(pretrained), "dropout": dropout}
    if backbone in SIZES:
        sections[backbone] = SIZES[backbone] | sections.get(backbone, {})
    return Abstractive.create(Card(model=model, **sections), dialogues).network.eval()


def examples(network, dialogues):
    return [choice[0] for choice in training_choices(network, dialogues, 256)[0]]


def shrink(backbone):
    return [f"{backbone}.{key}={value}" for key, value in SIZES.get(backbone, {}).items()]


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
    AcceleratorState._reset_state(reset_partial_state=True)  # or the last precision would hold
    small = shrink(load_recipe(name).model.backbone)
    return run_recipe(load_recipe(name, overrides(pretrained, output, *small, *more)))


def metrics(output):
    return json.loads((output / "metrics.json").read_bytes())


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


LAUNCHER = [sys.executable, "-m", "accelerate.commands.launch"]
ON_CPU = {"GLOO_SOCKET_IFNAME": "lo", "CUDA_VISIBLE_DEVICES": "", "DS_ACCELERATOR": "cpu"}


def launch(*command, processes=2):
    """Real processes under `accelerate launch`, on the CPU and on loopback."""
    launcher = LAUNCHER.copy()
    if processes > 1:
        launcher += ["--multi_gpu", f"--num_processes={processes}"]
        launcher += ["--main_process_ip=127.0.0.1", f"--main_process_port={free_port()}"]
    done = subprocess.run(
        [*launcher, *map(str, command)],
        env=os.environ | ON_CPU,
        capture_output=True,
        text=True,
        timeout=240,
    )
    assert done.returncode == 0, done.stderr
    return done
