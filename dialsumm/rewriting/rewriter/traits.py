"""What the network is told of a word besides its spelling, which for names is often new to it."""

from collections.abc import Mapping
from enum import IntEnum

import numpy as np

from dialsumm.rewriting.rewriter.grid import Grid, Origin
from dialsumm.rewriting.words import Word
from dialsumm_eval.common.names import Gender

FARTHEST = 6  # turns further back are all alike
# A word's shape. A given name's is its gender. A saved rewriter lists its names by these places.
SHAPES = ("plain", "capitalised", *Gender)


class Echo(IntEnum):
    NOTHING, SHARED, SPEAKER = range(3)  # SHARED words stand in both context and turn


_OFFSETS = np.cumsum([0, len(Origin), FARTHEST + 1, len(SHAPES), len(Echo)])
TRAITS = int(_OFFSETS[-1])


def traits_of(grid: Grid, names: Mapping[str, Gender]) -> np.ndarray:
    """[rows + columns, 4], as indices into one table."""
    rows, columns = grid.rows, grid.columns
    said = {line.word.key for line in rows if line.origin != Origin.CONNECTIVE}
    echoes = dict.fromkeys(said.intersection(line.word.key for line in columns), Echo.SHARED)
    echoes |= dict.fromkeys(grid.speakers, Echo.SPEAKER)

    def shape(word: Word) -> int:
        is_capitalised = word.text[:1].isupper()
        return SHAPES.index(names.get(word.key, "capitalised") if is_capitalised else "plain")

    traits = [
        (origin, min(distance, FARTHEST), shape(word), echoes.get(word.key, Echo.NOTHING))
        for word, origin, distance in (*rows, *columns)
    ]
    return (np.array(traits) + _OFFSETS[:-1]).astype(np.int32)
