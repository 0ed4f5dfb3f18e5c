"""The default checker against a plain batched `transformers` loop, on the same sentences."""

import argparse
from functools import partial
from itertools import batched
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import dialsumm
from contest import Lap, clock, compete, lap
from dialsumm import hardware
from dialsumm_eval.faithfulness.checker import Checker
from dialsumm_eval.faithfulness.verdicts import sentences
from dialsumm_eval.metrics.faithfulness import CHECKER


def examples(args: argparse.Namespace) -> tuple[list[str], list[dialsumm.Dialogue]]:
    hardware.use_huge_pages()
    hardware.keep_freed_memory()
    summaries = Path(args.predictions).read_text("utf-8").splitlines()
    return summaries[: args.count], dialsumm.read(args.data)[: args.count]


@torch.inference_mode()
def plain(args: argparse.Namespace) -> Lap:
    """In the file's order, 16 sentences a batch. It cuts long dialogues, which we read whole."""
    summaries, dialogues = examples(args)
    tokenizer, device = AutoTokenizer.from_pretrained(CHECKER), hardware.default_device()
    model = AutoModelForSequenceClassification.from_pretrained(CHECKER, dtype=torch.float32)
    labels = [model.to(device).config.label2id[each] for each in ("entailment", "contradiction")]
    started, found = clock(), []
    pairs = [(str(x), s) for x, y in zip(dialogues, summaries, strict=True) for s in sentences(y)]
    for batch in batched(pairs, 16):
        inputs = tokenizer(list(batch), padding=True, truncation=True, return_tensors="pt")
        found += model(**inputs.to(device)).logits[:, labels].softmax(-1)[:, 0].tolist()
    return lap(len(summaries), started, found)


def ours(args: argparse.Namespace) -> Lap:
    summaries, dialogues = examples(args)
    checker, started = Checker(CHECKER), clock()
    turns = [each.pairs for each in dialogues]
    found = [claim.support for each in checker.check(summaries, turns) for claim in each.claims]
    return lap(len(summaries), started, found)


if __name__ == "__main__":
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("data", help="a file of dialogues")
    options.add_argument("predictions", help="a summary a line")
    options.add_argument("--count", type=int, default=48)
    options.add_argument("--rounds", type=int, default=1)
    args = options.parse_args()
    contestants = {"A plain loop": partial(plain, args), "dialsumm": partial(ours, args)}
    theirs, own = (x.output for x in compete(contestants, args.rounds, "summaries/s").values())
    print(
        f"{np.isclose(theirs, own, atol=1e-3).sum()} of {len(own)} sentences get the same support"
    )
