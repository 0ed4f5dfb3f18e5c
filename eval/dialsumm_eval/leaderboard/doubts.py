"""A system's least supported summaries, from the verdicts that its report keeps."""

from heapq import nsmallest
from typing import NamedTuple

from dialsumm_eval.faithfulness.verdicts import Verdict
from dialsumm_eval.leaderboard.boards import Board
from dialsumm_eval.leaderboard.entries import ShownExample
from dialsumm_eval.leaderboard.rows import Row


class Doubt(NamedTuple):
    example: ShownExample
    verdict: Verdict


def least_supported(board: Board, count: int) -> dict[Row, list[Doubt]]:
    """Of each featured row's first seed. An empty summary scores 0, but has nothing to show."""
    found = {}
    for row in board.featured:
        verdicts = row.first.report.verdicts if row.first.report else ()
        said = (index for index, verdict in enumerate(verdicts) if verdict.claims)
        if chosen := nsmallest(count, said, key=lambda index: verdicts[index].faithfulness):
            kept = row.first.texts().examples
            found[row] = [
                Doubt(kept[n] if kept else ShownExample(str(n + 1), ()), verdicts[n])
                for n in chosen
            ]
    return found
