"""From a predicted patch to a sensible one.

Each cell is classified on its own, so a network that wavers between two phrases marks both.
"""

from collections.abc import Iterable

from dialsumm.rewriting.rewriter.grid import Grid, Origin, Patch, Piece


def choose(grid: Grid, patch: Patch, limit: int) -> Patch | None:
    """Its `limit` surest phrases, with a connective on either side. Rivals cost it confidence."""

    def keys(piece: Piece) -> list[str]:
        return [key for row in piece.rows if (key := grid.rows[row].word.key)]

    def connects(piece: Piece) -> bool:
        return all(grid.rows[row].origin == Origin.CONNECTIVE for row in piece.rows)

    ranked = sorted(filter(keys, patch.pieces), key=lambda piece: -piece.confidence)
    phrases: list[Piece] = []
    for piece in ranked:  # a repeated phrase counts once
        if not connects(piece) and not any(_nested(keys(piece), keys(each)) for each in phrases):
            phrases.append(piece)
    if not phrases:
        return None
    kept, rivals = sorted(phrases[:limit], key=lambda piece: piece.rows.start), phrases[limit:]
    if [key for piece in kept for key in keys(piece)] == [
        grid.columns[column].word.key for column in patch.columns
    ]:
        return None

    connectives = {line.word.key for line in grid.rows if line.origin == Origin.CONNECTIVE}
    spare = list(filter(connects, ranked))
    before = [piece for piece in spare if piece.rows.start < kept[0].rows.start]
    after = [piece for piece in spare if piece not in before]
    before *= keys(kept[0])[0] not in connectives
    after *= keys(kept[-1])[-1] not in connectives
    confidence = min(piece.confidence for piece in kept) * (1 - _surest(rivals))
    return Patch(patch.columns, (*before[:1], *kept, *after[:1]), confidence)


def _nested(first: list[str], second: list[str]) -> bool:
    short, long = (f" {' '.join(keys)} " for keys in sorted((first, second), key=len))
    return short in long


def _surest(pieces: Iterable[Piece]) -> float:
    return max((piece.confidence for piece in pieces), default=0.0)
