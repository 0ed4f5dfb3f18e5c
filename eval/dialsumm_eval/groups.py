"""The kinds of dialogue that scores are broken down by. Bins are fixed, so test sets compare."""

from bisect import bisect_left
from collections.abc import Sequence

from dialsumm_eval.corpus import Turns

Groups = dict[str, dict[str, list[int]]]  # breakdown -> label -> the examples' indices


def group(dialogues: Sequence[Turns]) -> Groups:
    """Group examples by their number of speakers and by their length in turns."""
    speakers = [len({speaker for speaker, _ in turns if speaker}) for turns in dialogues]
    return {
        "speakers": _bin(speakers, (0, 1, 2, 3, 4)),
        "turns": _bin([len(turns) for turns in dialogues], (5, 10, 20, 40)),
    }


def _bin(values: Sequence[int], tops: Sequence[int]) -> dict[str, list[int]]:
    lows = [0, *(top + 1 for top in tops)]
    labels = [
        str(top) if low == top else f"{low}-{top}" for low, top in zip(lows, tops, strict=False)
    ]
    labels.append(f"{lows[-1]}+")
    members: dict[str, list[int]] = {label: [] for label in labels}
    for index, value in enumerate(values):
        members[labels[bisect_left(tops, value)]].append(index)
    return {label: indices for label, indices in members.items() if indices}
