"""Write tiny runs with the dialsumm that is on the path, for later versions to be tested on.

    PYTHONPATH=RELEASE:RELEASE/eval python tests/stored/write.py tests/stored/format-N

`format-1` was written by commit aab0ece. A folder that is written is never written again.
"""

import json
import os
import shutil
import signal
import sys
import tempfile
from contextlib import chdir, suppress
from itertools import count
from pathlib import Path
from unittest.mock import patch

import torch
from tokenizers import Tokenizer, models, pre_tokenizers, trainers
from transformers import BartConfig, BartForConditionalGeneration, RobertaTokenizer

import dialsumm
from dialsumm.cli import main
from dialsumm.data.splits import SAMPLE
from dialsumm.models.backbone import Backbone

COMMON = """data.max_train=12 data.max_eval=3 data.max_source_tokens=96 data.max_target_tokens=24
train.max_steps=6 train.batch_size=4 train.lr=1e-2 train.warmup_steps=0 train.log_every=1
train.precision=fp32 decode.precision=fp32 decode.max_tokens=10 decode.beams=2 model.dropout=0
decode.no_repeat_ngram=1"""
BART = f"{COMMON} model.pretrained=bart"
SUPPORT = "data.roles=final,user,agent data.max_eval=4"
RUNS = {
    "rac": f"sample/bart-rac {BART} {SUPPORT}",
    "both": f"sample/bart {BART} {SUPPORT} both={{}}",
    "salience": f"sample/bart {BART} salience={{}} eval.split=validation",
    "rewritesum": f"sample/rewritesum {BART} coref.same_copy=true iur.epochs=1 iur.threshold=0 "
    "iur.network.embedding=8 iur.network.hidden=8 iur.network.channels=4",
}
STOPPED = f"sample/bart {BART} name=stopped"
SWEEP = {"method": "grid", "parameters": {"rac.lambda": {"values": [0.2, 0.5, 0.8]}}}
TRIALS = f"""recipe=sample/bart {COMMON} name=pgn model.backbone=pgn model.pretrained=null
pgn.vocabulary=60 pgn.embedding=8 pgn.hidden=8 output_dir=sweep"""


def build_bart() -> None:
    """Its pieces are those of the sample alone, so that even its summaries are text."""
    dialogues, bpe = dialsumm.read(SAMPLE / "en/train.jsonl")[:12], Tokenizer(models.BPE())
    bpe.pre_tokenizer = pre_tokenizers.ByteLevel()
    specials = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    trainer = trainers.BpeTrainer(vocab_size=320, special_tokens=specials, show_progress=False)
    texts = (f"[User Summary] {each} {each.references}" for each in dialogues)
    bpe.train_from_iterator(texts, trainer)
    learnt = json.loads(bpe.to_str())["model"]
    tokenizer = RobertaTokenizer(vocab=learnt["vocab"], merges=list(map(tuple, learnt["merges"])))
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 16}
    config = BartConfig(
        vocab_size=len(tokenizer),
        d_model=8,
        max_position_embeddings=96,
        init_std=0.7,  # so that every input matters
        **{f"{side}_{key}": n for side in ("encoder", "decoder") for key, n in sizes.items()},
    )
    torch.manual_seed(0)
    BartForConditionalGeneration(config).save_pretrained("bart")
    tokenizer.save_pretrained("bart")


def train(arguments: str, name: str) -> None:
    main(["train", *arguments.split(), f"output_dir={name}"])


def stop_at(step: int, arguments: str, name: str) -> None:
    forward, steps = Backbone.forward, count(1)

    def signalling(*given):
        if next(steps) == step:
            signal.raise_signal(signal.SIGUSR1)
        return forward(*given)

    with patch.object(Backbone, "forward", signalling), suppress(SystemExit):
        train(arguments, name)


def summaries(run: str) -> dict[str, list[str]]:
    model, dialogues = dialsumm.load(run), dialsumm.read(SAMPLE / "en/test.jsonl")[:4]
    return {role: model.summarize(dialogues, role) for role in model.roles}


def write() -> None:
    build_bart()
    for name, arguments in RUNS.items():
        train(arguments, name)
    train(STOPPED, "unbroken")
    stop_at(3, STOPPED, "stopped")
    Path("sweep.yaml").write_text(json.dumps(SWEEP) + "\n")
    main(["sweep", "sweep.yaml", *TRIALS.split(), "run_cap=2"])

    unbroken = json.loads(Path("unbroken/metrics.json").read_bytes())
    expected = {
        "summaries": {run: summaries(run) for run in (*RUNS, "sweep/trial-000")},
        "unbroken": {"losses": unbroken["training"][0]["losses"], "test": unbroken["test"]},
        "commands": {
            name: [*arguments.split(), f"output_dir={name}"]
            for name, arguments in (RUNS | {"stopped": STOPPED}).items()
        }
        | {"sweep": ["sweep.yaml", *TRIALS.split()]},
    }
    Path("expected.json").write_text(json.dumps(expected, indent=1) + "\n")
    for spare in ("unbroken", "both/checkpoints", *Path().glob("rewritesum/**/checkpoints")):
        shutil.rmtree(spare)
    for spare in (*Path().rglob("*.lock"), Path("sweep/scores.png")):
        spare.unlink()


if __name__ == "__main__":
    (folder := Path(sys.argv[1])).mkdir()
    with tempfile.TemporaryDirectory() as cache, chdir(folder):
        os.environ["DIALSUMM_CACHE"] = cache
        write()
