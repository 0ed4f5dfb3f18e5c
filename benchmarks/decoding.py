"""Search speed against `generate`, from dialogues to summaries, with a fine-tuned BART."""

import argparse
from functools import partial

import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

import dialsumm
from contest import Lap, clock, compete, lap, parser
from dialsumm import hardware

BATCH = 16


def dialogues(args: argparse.Namespace) -> list[str]:
    return [str(dialogue) for dialogue in dialsumm.read(args.file)[: args.count]]


def ours(args: argparse.Namespace, precision: str) -> Lap:
    summarizer, texts = dialsumm.load(args.model, precision), dialogues(args)
    hardware.keep_freed_memory()
    summarizer.summarize(texts[:2])
    started = clock()
    return lap(len(texts), started, summarizer.summarize(texts))


def generate(args: argparse.Namespace, sort: bool) -> Lap:
    """With the search settings that the run stored in its model."""
    device, texts = hardware.default_device(), dialogues(args)
    tokenizer = AutoTokenizer.from_pretrained(args.model)
    model = AutoModelForSeq2SeqLM.from_pretrained(args.model, dtype=torch.float32).to(device)

    def summarize(batch: list[str]) -> list[str]:
        inputs = tokenizer(batch, padding=True, return_tensors="pt").to(device)
        written = tokenizer.batch_decode(model.generate(**inputs), skip_special_tokens=True)
        return [" ".join(summary.split()) for summary in written]

    summarize(texts[:2])
    started, summaries = clock(), {}
    ordered = sorted(texts, key=len) if sort else texts
    for start in range(0, len(texts), BATCH):
        batch = ordered[start : start + BATCH]
        summaries.update(zip(batch, summarize(batch), strict=True))
    return lap(len(texts), started, [summaries[text] for text in texts])


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("model", help="the model folder of a plain BART run")
    options.add_argument("--count", type=int, default=96)
    args = options.parse_args()
    contestants = {
        "generate, fp32": partial(generate, args, sort=False),
        "generate, fp32, sorted by length": partial(generate, args, sort=True),
        "dialsumm, fp32": partial(ours, args, "fp32"),
        "dialsumm, bf16": partial(ours, args, "bf16"),
    }
    outputs = compete(contestants, args.rounds, "summaries/s")
    expected = outputs.pop("generate, fp32")
    for name, summaries in outputs.items():
        same = sum(map(str.__eq__, summaries, expected))
        print(f"{name}: {same} of {len(expected)} summaries are the same as generate's")
