"""The contestants in search. Each goes from text to text, with the model's own search settings."""

import argparse
import shutil
from collections.abc import Callable, Mapping
from functools import partial
from itertools import batched
from pathlib import Path
from typing import NamedTuple

import torch
from transformers import AutoConfig, AutoModelForSeq2SeqLM, AutoTokenizer

import dialsumm
import dialsumm_eval
from contest import Lap, alone, clock, lap
from dialsumm import hardware
from dialsumm.models.card import Card
from dialsumm.nn.freezing import DTYPES
from limits import operations


class Batching(NamedTuple):
    workers: int  # which share the threads
    size: int


def dialogues(args: argparse.Namespace, count: int | None, split: str = "test") -> list[str]:
    return list(map(str, dialsumm.read(args.data, split=split)[:count]))


def timed(summarize: Callable[[list[str]], list[str]], texts: list[str]) -> Lap:
    """A GPU loads its kernels and takes its memory by shape, so it warms up on all the texts."""
    began = clock()
    summarize(texts if torch.cuda.is_available() else texts[:2])
    started = clock()
    done = lap(len(texts), started, [" ".join(text.split()) for text in summarize(texts)])
    return done._replace(warm_up=started - began)


def ours(
    args: argparse.Namespace, model: str, precision: str, count: int | None, singly: bool = False
) -> Lap:
    summarize, texts = dialsumm.load(model, precision).summarize, dialogues(args, count)
    done = timed((lambda each: [summarize(x)[0] for x in each]) if singly else summarize, texts)
    tokenizer, beams = AutoTokenizer.from_pretrained(args.model), Card.of(args.model).decode.beams
    read, written = (sum(map(len, tokenizer(x)["input_ids"])) for x in (texts, done.output))
    work = operations(AutoConfig.from_pretrained(args.model), read, beams * written)
    return done._replace(operations=work / len(texts))


def generate(args: argparse.Namespace, precision: str, count: int) -> Lap:
    """Sorted by length, at the best of several batch sizes."""
    device, tokenizer = hardware.default_device(), AutoTokenizer.from_pretrained(args.model)
    model = AutoModelForSeq2SeqLM.from_pretrained(args.model, dtype=DTYPES[precision]).to(device)

    def summarize(size: int, texts: list[str]) -> list[str]:
        ids, summaries = tokenizer(texts)["input_ids"], {}
        for batch in batched(sorted(range(len(ids)), key=lambda n: -len(ids[n])), size):
            inputs = tokenizer.pad({"input_ids": [ids[n] for n in batch]}, return_tensors="pt")
            written = model.generate(**inputs.to(device)).tolist()
            found = tokenizer.batch_decode(written, skip_special_tokens=True)
            summaries |= zip(batch, found, strict=True)
        return [summaries[n] for n in range(len(ids))]

    sizes, texts = (64, 128, 256) if device.type == "cuda" else (4, 16), dialogues(args, count)
    laps = {size: timed(partial(summarize, size), texts) for size in sizes}
    print("generate:", ", ".join(f"{size} a batch {x.rate:.2f}/s" for size, x in laps.items()))
    return max(laps.values(), key=lambda done: done.rate)


def stopping_early(model: str, folder: Path) -> str:
    """A copy of the model that searches as CTranslate2 does, which knows no other way to stop."""
    card = Card.of(model)
    decode = card.decode.model_copy(update={"early_stopping": True})
    card.model_copy(update={"decode": decode}).save(shutil.copytree(model, folder))
    return str(folder)


def convert(model: str, folder: Path) -> str:
    from ctranslate2.converters import TransformersConverter

    return TransformersConverter(model).convert(str(folder))


def ctranslate2(
    args: argparse.Namespace,
    converted: str,
    precision: str,
    count: int,
    batching: Batching,
    split: str = "test",
) -> Lap:
    """It sorts by length itself."""
    from ctranslate2 import Translator

    tokenizer, decode = AutoTokenizer.from_pretrained(args.model), Card.of(args.model).decode
    translator = Translator(
        converted,
        compute_type={"fp32": "float32"}.get(precision, precision),
        inter_threads=batching.workers,
        intra_threads=torch.get_num_threads() // batching.workers,
    )
    translate = partial(
        translator.translate_batch,
        beam_size=decode.beams,
        length_penalty=decode.length_penalty,
        no_repeat_ngram_size=decode.no_repeat_ngram,
        min_decoding_length=decode.min_tokens,
        max_decoding_length=decode.max_tokens,
    )

    def summarize(texts: list[str]) -> list[str]:
        sources = [tokenizer.convert_ids_to_tokens(ids) for ids in tokenizer(texts)["input_ids"]]
        if batching.size == 1:
            results = [translate([source])[0] for source in sources]
        else:
            results = translate(sources, max_batch_size=batching.size)
        ids = [tokenizer.convert_tokens_to_ids(result.hypotheses[0]) for result in results]
        return tokenizer.batch_decode(ids, skip_special_tokens=True)

    return timed(summarize, dialogues(args, count, split))


def tune(peer: Callable[..., Lap]) -> Batching:
    """CTranslate2's best way to batch, on validation dialogues."""
    threads = torch.get_num_threads()
    ways = [Batching(1, 16), *(Batching(threads, size) for size in (4, 8, 16, 32))]
    rates = {way: alone(partial(peer, 64, way, "validation")).rate for way in ways}
    print("\nCTranslate2:", ", ".join(f"{w} x {size} {x:.2f}/s" for (w, size), x in rates.items()))
    return max(rates, key=rates.get)


def compare(laps: Mapping[str, Lap]) -> None:
    (first, expected), *others = ((name, done.output) for name, done in laps.items())
    for name, summaries in others:
        same = sum(map(str.__eq__, summaries, expected))
        print(f"{name}: {same} of {len(expected)} summaries are the same as from {first}")


def score(args: argparse.Namespace, laps: Mapping[str, Lap]) -> None:
    references = [each.summaries["final"] for each in dialsumm.read(args.data, split="test")]
    for name, done in laps.items():
        report = dialsumm_eval.score(done.output, references, metrics=["rouge"])
        print(f"{name}: ROUGE-1 {report.scores['rouge1']:.2f}")
    compare(laps)
