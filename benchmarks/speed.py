"""Training and search against their peers, side by side, with the same threads."""

import argparse
import os
import tempfile
from functools import partial
from pathlib import Path

PARTS = ("training", "generate", "ctranslate2", "single", "rouge")


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("data", help="a data set with train and test splits, such as SAMSum's folder")
    add("--model", help="a plain BART run's model folder; without it, a random BART-large")
    add("--device", choices=["cpu", "cuda"], default="cpu")
    add("--parts", nargs="+", choices=PARTS, help="default: all that the device and model allow")
    add("--rounds", type=int, default=3)
    add("--steps", type=int, help="of training (default: 10, or 200 on a GPU)")
    add("--count", type=int, help="test dialogues to search (default: 192, or 819 on a GPU)")
    add("--compile", action="store_true", help="also time the Trainer with torch.compile")
    add("--batch-size", type=int, default=16, help="in training")
    args = parser.parse_args()
    on_gpu = args.device == "cuda"
    args.steps = args.steps or (200 if on_gpu else 10)
    args.warm_up = 50 if on_gpu else 4  # steps before the clock starts
    args.count = args.count or (819 if on_gpu else 192)
    args.parts = args.parts or (PARTS[:2] if on_gpu or not args.model else PARTS)
    return args


def main(args: argparse.Namespace, scratch: Path) -> None:
    import decoding
    import limits
    import training
    from contest import compete
    from dialsumm import hardware
    from random_bart import save_random_bart

    if hardware.default_device().type != args.device:
        raise SystemExit("There is no GPU here.")
    print(f"{hardware.describe(hardware.default_device())}; medians of {args.rounds} rounds")
    args.model = args.model or save_random_bart(args.data, scratch / "random")
    race, ours = partial(compete, rounds=args.rounds), partial(decoding.ours, args, args.model)

    if "training" in args.parts:
        trainer = partial(training.trainer, args)
        contestants = {"Seq2SeqTrainer, grouped by length": partial(trainer, grouped=True)}
        if args.compile:
            contestants["The same, with torch.compile"] = partial(trainer, True, compiled=True)
        if args.device == "cpu":
            contestants["Seq2SeqTrainer, default batches"] = partial(trainer, grouped=False)
        contestants["dialsumm, bf16"] = partial(training.ours, args)
        if args.device == "cuda":
            contestants["dialsumm, in a group of one, bf16"] = partial(training.ours, args, True)
        limits.report(race(contestants, unit="examples/s"))

    if "generate" in args.parts:
        precision, count = (
            ("bf16", args.count) if args.device == "cuda" else ("fp32", args.count // 4)
        )
        contestants = {
            f"generate, {precision}": partial(decoding.generate, args, precision, count),
            f"dialsumm, {precision}": partial(ours, precision, count),
        }
        decoding.compare(race(contestants, unit="summaries/s"))

    if {"ctranslate2", "single"} & set(args.parts):
        peer = partial(decoding.ctranslate2, args, decoding.convert(args.model, scratch / "peer"))
        alike = partial(decoding.ours, args, decoding.stopping_early(args.model, scratch / "alike"))
    for precision in ("fp32", "int8") if "ctranslate2" in args.parts else ():
        best = decoding.tune(partial(peer, precision))
        name = f"CTranslate2, {precision}, {best.workers} x {best.size}"
        contestants = {name: partial(peer, precision, args.count, best)}
        contestants[f"dialsumm, {precision}"] = partial(alike, precision, args.count)
        limits.report(race(contestants, unit="summaries/s"))

    for precision in ("fp32", "int8") if "single" in args.parts else ():
        count, alone = args.count // 12, decoding.Batching(1, 1)
        contestants = {
            f"CTranslate2, {precision}, one at a time": partial(peer, precision, count, alone),
            f"dialsumm, {precision}, one at a time": partial(alike, precision, count, singly=True),
        }
        race(contestants, unit="summaries/s")

    if "rouge" in args.parts:
        contestants = {f"dialsumm, {x}": partial(ours, x, None) for x in ("fp32", "bf16", "int8")}
        decoding.score(args, compete(contestants, rounds=1, unit="summaries/s"))


if __name__ == "__main__":
    arguments = parse()
    if arguments.device == "cpu":
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    with tempfile.TemporaryDirectory() as folder:
        main(arguments, Path(folder))
