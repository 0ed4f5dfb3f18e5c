"""The metrics beside their reference tools, in one run, and their cost on 100,000 pairs.

    python benchmarks/metrics.py DATA [--parts rouge,command,bertscore,moverscore,scale]

DATA holds samsum/test.json, dialogsum/dialogsum.test.jsonl and published system outputs:
outputs/mc/{pgn,references}.user.txt, outputs/samsum/plm-annotator.txt and
outputs/dialogsum/bart-large.txt. Models are loaded before the clock starts.
"""

import argparse
import multiprocessing
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

import dialsumm_eval
from dialsumm.io import read
from dialsumm.text import read_lines

ROBERTA, DISTILBERT = "FacebookAI/roberta-large", "distilbert/distilbert-base-uncased"
ENGLISH = {
    "samsum": ("outputs/samsum/plm-annotator.txt", "samsum/test.json"),
    "dialogsum": ("outputs/dialogsum/bart-large.txt", "dialogsum/dialogsum.test.jsonl"),
}


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def median_time(work: Callable[[], Any]) -> tuple[Any, float]:
    """For work too short to time once."""
    runs = [timed(work) for _ in range(5)]
    return runs[0][0], statistics.median(seconds for _, seconds in runs)


def show(name: str, pairs: int, ours: float, peer: float, note: str) -> None:
    print(
        f"{name}, {pairs} pairs: {pairs / ours:.1f} pairs/s, peer {pairs / peer:.1f}, "
        f"{peer / ours:.1f}x; {note}",
        flush=True,
    )


def english(args: argparse.Namespace) -> tuple[list[str], list[str]]:
    outputs, test_set = ENGLISH[args.english]
    predictions = read_lines(args.data / outputs)[: args.pairs]
    dialogues = read(args.data / test_set)[: args.pairs]
    return predictions, [dialogue.summaries["final"][0] for dialogue in dialogues]


def rouge(args: argparse.Namespace) -> None:
    from rouge_score.rouge_scorer import RougeScorer

    from dialsumm_eval.metrics.rouge import VARIANTS

    predictions = read_lines(args.data / "outputs/mc/pgn.user.txt")
    references = read_lines(args.data / "outputs/mc/references.user.txt")
    characters = SimpleNamespace(tokenize=lambda text: list("".join(text.split())))
    peer = RougeScorer(VARIANTS, tokenizer=characters)
    report, ours = median_time(lambda: dialsumm_eval.score(predictions, references, ["rouge"]))
    expected, theirs = median_time(
        lambda: [
            peer.score(reference.replace("。", "。\n"), prediction.replace("。", "。\n"))
            for prediction, reference in zip(predictions, references, strict=True)
        ]
    )
    gap = max(
        abs(value / 100 - scores[variant].fmeasure)
        for variant in VARIANTS
        for value, scores in zip(report.per_example[variant], expected, strict=True)
    )
    show("ROUGE against rouge-score", len(predictions), ours, theirs, f"largest gap {gap:.0e}")


def command(args: argparse.Namespace) -> None:
    files = [args.data / name for name in ENGLISH["samsum"]]
    line = [sys.executable, "-m", "dialsumm", "score", *files]
    _, median = median_time(lambda: subprocess.run(line, check=True, capture_output=True))
    print(f"dialsumm score, ROUGE and BLEU, 819 pairs: {median:.2f} s with start-up", flush=True)


def beside_bert_score(
    args: argparse.Namespace, metric: str, model: str, layer: int
) -> tuple[np.ndarray, np.ndarray, float, float]:
    from bert_score import BERTScorer
    from transformers import AutoTokenizer

    predictions, references = english(args)
    peer = BERTScorer(model_type=model, num_layers=layer)
    # On transformers 5, bert-score loses RoBERTa's prefix space without this.
    peer._tokenizer = AutoTokenizer.from_pretrained(model, add_prefix_space=True)
    scorer = dialsumm_eval.Scorer([metric], **{f"{metric}_model": model})
    for warm_up in (peer.score, scorer.score):
        warm_up(["Ann is late."], ["Bob waits."])
    report, ours = timed(lambda: scorer.score(predictions, references))
    (_, _, expected), theirs = timed(lambda: peer.score(predictions, references))
    return np.array(report.per_example[metric]) / 100, expected.numpy(), ours, theirs


def bertscore(args: argparse.Namespace) -> None:
    scores, expected, ours, theirs = beside_bert_score(args, "bertscore", ROBERTA, 17)
    gap = np.abs(scores - expected).max()
    show("BERTScore against bert-score", len(scores), ours, theirs, f"largest gap {gap:.0e}")


def moverscore(args: argparse.Namespace) -> None:
    scores, _, ours, theirs = beside_bert_score(args, "moverscore", DISTILBERT, 5)
    note = "both on DistilBERT, the peer stopping at its usual layer 5 of 6"
    show("MoverScore against bert-score", len(scores), ours, theirs, note)


def scale(args: argparse.Namespace) -> None:
    """Distinct pairs, each size in a new process, and a small random encoder to keep it short."""
    from transformers import AutoTokenizer, BertConfig, BertModel

    words = " ".join(english(args)[1]).split()
    config = BertConfig(
        hidden_size=128, intermediate_size=128, num_hidden_layers=1, num_attention_heads=2
    )
    with tempfile.TemporaryDirectory() as folder:
        BertModel(config).save_pretrained(folder)
        AutoTokenizer.from_pretrained(DISTILBERT).save_pretrained(folder)
        for count in (10_000, 100_000):
            process = multiprocessing.get_context("spawn").Process(
                target=score_many, args=(words, count, folder)
            )
            process.start()
            process.join()


def score_many(words: list[str], count: int, model: str) -> None:
    rng = random.Random(0)
    texts = [" ".join(rng.choices(words, k=rng.randint(8, 32))) for _ in range(2 * count)]
    times = []
    for metric in ("rouge", "bleu", "bertscore", "moverscore"):
        scorer = dialsumm_eval.Scorer([metric], bertscore_model=model, moverscore_model=model)
        scorer.score(texts[:1], texts[1:2])
        _, seconds = timed(lambda scorer=scorer: scorer.score(texts[:count], texts[count:]))
        times.append(f"{metric} {seconds:.1f} s")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{count} pairs: {', '.join(times)}; peak memory {peak:.0f} MB", flush=True)


def main() -> None:
    parts = {part.__name__: part for part in (rouge, command, bertscore, moverscore, scale)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", default=",".join(parts))
    parser.add_argument("--english", choices=ENGLISH, default="samsum", help="for the encoders")
    parser.add_argument("--pairs", type=int, help="how many of its pairs (default: all)")
    args = parser.parse_args()
    for name in args.parts.split(","):
        parts[name](args)


if __name__ == "__main__":
    main()
