"""Train a small fastcoref checkpoint, for `coref.model`, on dialogues with gold coreference."""

import argparse
import logging
from pathlib import Path

from dialsumm import hardware
from dialsumm.errors import UserError

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "data",
        nargs="+",
        type=Path,
        help="a .conllu or .jsonlines file, or a folder of them; each gets an equal share",
    )
    add("--out", type=Path, required=True, metavar="DIR", help="a new folder for the checkpoint")
    add("--encoder", default="distilbert/distilroberta-base", help="default: %(default)s")
    add("--steps", type=int, default=900, help="of 768 tokens each (default: %(default)s)")
    add("--seed", type=int, default=0)


def run(args: argparse.Namespace) -> None:
    from dialsumm.rewriting.coreference.corpora import read_corpus

    if args.steps < 1:
        raise UserError("--steps must be at least 1.")
    if args.out.exists() and (args.out.is_file() or any(args.out.iterdir())):
        raise UserError(f"{args.out} is in use. Remove it, or give --out a new folder.")
    hardware.refuse_unusable_gpus()
    out = args.out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    corpora = [read_corpus(path) for path in args.data]

    from dialsumm.runs.resolver import train_resolver

    train_resolver(corpora, args.encoder, out, args.steps, args.seed)
    log.info("Use it with coref.model=%s", args.out)
