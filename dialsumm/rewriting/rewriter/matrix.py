"""From a rewrite to its word-level edit matrix (Liu et al., 2020), and from a matrix to patches."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
from scipy import ndimage

from dialsumm.rewriting.rewriter.grid import Grid, Patch, Piece

NONE, SUBSTITUTE, INSERT = range(3)  # INSERT is before the column's word
_DOWNWARDS = np.array([[0, 1, 0]] * 3)  # an insertion is one column wide


def derive(grid: Grid, rewrite: Sequence[str]) -> np.ndarray | None:
    """The matrix that keeps most of the turn's words, or none if no matrix gives the rewrite."""
    context = _Rows(grid)
    turn = [line.word.key for line in grid.columns]
    kept = _align(turn, [*rewrite, turn[-1]], context)
    if kept is None:
        return None
    matrix = np.zeros((len(grid.rows), len(turn)), np.int8)
    for (column, word), (next_column, next_word) in zip([(-1, -1), *kept], kept, strict=False):
        for piece in context.locate(rewrite[word + 1 : next_word]):
            if next_column > column + 1:
                matrix[piece, column + 1 : next_column] = SUBSTITUTE
            else:
                matrix[piece, next_column] = INSERT
    return matrix


def patches(probabilities: np.ndarray) -> list[Patch]:
    """From [rows, columns, classes]. Each region of a class counts as its bounding box.

    Boxes that share columns are the pieces of one patch.
    """
    classes = probabilities.argmax(-1)
    classes[:, -1] *= classes[:, -1] != SUBSTITUTE  # the end mark is no word
    if not classes.any():
        return []
    found = []
    for kind, neighbours in ((SUBSTITUTE, None), (INSERT, _DOWNWARDS)):
        boxes = ndimage.find_objects(ndimage.label(classes == kind, neighbours)[0])
        for columns, group in _sharing_columns(boxes):
            pieces = tuple(_pieces(group, probabilities[..., kind]))
            found.append(Patch(columns if kind == SUBSTITUTE else columns[:0], pieces))
    return found


Box = tuple[slice, slice]


def _sharing_columns(boxes: list[Box]) -> list[tuple[range, list[Box]]]:
    groups: list[tuple[range, list[Box]]] = []
    for box in sorted(boxes, key=lambda box: box[1].start):
        start, stop, members = box[1].start, box[1].stop, [box]
        if groups and start < groups[-1][0].stop:
            columns, earlier = groups.pop()
            start, stop, members = columns.start, max(stop, columns.stop), [*earlier, box]
        groups.append((range(start, stop), members))
    return groups


def _pieces(boxes: list[Box], probabilities: np.ndarray) -> Iterator[Piece]:
    """From the top down, with no row twice."""
    stop = 0
    for box in sorted(boxes, key=lambda box: box[0].start):
        if rows := range(max(box[0].start, stop), box[0].stop):
            yield Piece(rows, float(probabilities[box].mean()))
            stop = rows.stop


def _align(turn: list[str], rewrite: list[str], context: "_Rows") -> list[tuple[int, int]] | None:
    """The places of the kept words in both, the end mark last.

    It is a longest common subsequence under two rules: words go only where others come, and those
    must stand in the context, in order. Of equals, the one with the fewest patches wins.
    """
    reach = [start + len(list(context.earliest(rewrite[start:]))) for start in range(len(rewrite))]
    best: dict[tuple[int, int], tuple[tuple[int, int], list[tuple[int, int]]]] = {
        (-1, -1): ((0, 0), [])
    }
    for column, word in product(range(len(turn)), range(len(rewrite))):
        if turn[column] != rewrite[word]:
            continue
        ways = [
            ((length + 1, tidiness - (j + 1 < word)), path)
            for (i, j), ((length, tidiness), path) in best.items()
            if (i + 1, j + 1) == (column, word) or (i < column and j + 1 < word <= reach[j + 1])
        ]
        if ways:
            score, path = max(ways)
            best[column, word] = score, [*path, (column, word)]
    return best.get((len(turn) - 1, len(rewrite) - 1), (None, None))[1]


class _Rows:
    def __init__(self, grid: Grid) -> None:
        self.keys = [line.word.key for line in grid.rows]
        self.connectives = self.keys.index("")

    def earliest(self, words: Sequence[str]) -> Iterator[int]:
        """The first rows that spell the words in order, as far as any do."""
        row = -1
        for word in words:
            if not word or word not in self.keys[row + 1 :]:
                return
            yield (row := self.keys.index(word, row + 1))

    def locate(self, words: Sequence[str]) -> Iterator[slice]:
        """Long and late pieces, the last one first. An opening connective is its own row's."""
        floors = [0, *(row + 1 for row in self.earliest(words))]
        stop, ceiling = len(words), len(self.keys)
        while stop:
            if stop == 1 < len(words) and floors[1] <= self.connectives:
                yield slice(floors[1] - 1, floors[1])
                return
            start, row = next(
                (start, row)
                for start in range(stop)
                for row in range(ceiling - (stop - start), floors[start] - 1, -1)
                if self.keys[row : row + stop - start] == list(words[start:stop])
            )
            yield slice(row, row + stop - start)
            stop, ceiling = start, row
