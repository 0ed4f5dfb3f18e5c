"""How well a rewriter does on pairs. Texts are compared as words, in lower case."""

from collections import Counter
from collections.abc import Sequence
from math import ceil

from sacrebleu import BLEU

from dialsumm.rewriting.edits import Edit, splice
from dialsumm.rewriting.rewriter.grid import Pair
from dialsumm.rewriting.words import keys_of

NEVER = 1.0  # a threshold that no edit passes


def score(pairs: Sequence[Pair], outputs: Sequence[str]) -> dict[str, float]:
    """Each 0 to 100. Restoration F is over the words that an output adds to its turn."""
    turns, wanted = zip(*((keys_of(p.turn.text), keys_of(p.rewrite)) for p in pairs), strict=True)
    written = list(map(keys_of, outputs))
    rows = list(zip(turns, wanted, written, strict=True))

    added = [(Counter(b) - Counter(a), Counter(c) - Counter(a)) for a, b, c in rows]
    right = sum((expected & found).total() for expected, found in added)
    both = sum(expected.total() + found.total() for expected, found in added)
    bleu = BLEU(tokenize="none", force=True).corpus_score(
        list(map(" ".join, written)), [list(map(" ".join, wanted))]
    )
    return {
        "exact_match": _percent([found == rewrite for _, rewrite, found in rows]),
        "bleu": bleu.score,
        "restoration_f1": 200 * right / max(both, 1),
        "edited": _percent([found != turn for turn, _, found in rows]),
        "needless": _percent([found != turn for turn, rewrite, found in rows if rewrite == turn]),
    }


def lowest_threshold(
    pairs: Sequence[Pair], edits: Sequence[Sequence[Edit]], precision: float
) -> float:
    """At which that share of the edits is right: they add only words that the rewrite adds.

    One wrong edit is counted beforehand, so that a lucky few prove nothing.
    """
    judged = []
    for pair, changes in zip(pairs, edits, strict=True):
        turn = Counter(keys_of(pair.turn.text))
        wanted = Counter(keys_of(pair.rewrite)) - turn
        for edit in changes:
            added = Counter(keys_of(splice(pair.turn.text, [edit]))) - turn
            judged.append((edit.confidence, bool(added) and added <= wanted))
    threshold, right = NEVER if precision else 0.0, 0
    for count, (confidence, is_right) in enumerate(sorted(judged, reverse=True), 1):
        right += is_right
        if precision and right >= precision * (count + 1):
            threshold = ceil(100 * confidence - 1) / 100  # just below it
    return threshold


def _percent(cases: Sequence[bool]) -> float:
    return 100 * sum(cases) / max(len(cases), 1)
