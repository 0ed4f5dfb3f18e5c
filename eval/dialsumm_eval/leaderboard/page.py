"""Boards as one page that needs no network."""

import base64
import hashlib
from collections import defaultdict
from collections.abc import Sequence
from importlib.resources import files

from dialsumm_eval.leaderboard import doubts, examples, papers, plots, wording
from dialsumm_eval.leaderboard.boards import Board
from dialsumm_eval.leaderboard.entries import Sweep
from dialsumm_eval.leaderboard.rows import LEVEL

EXAMPLES = 5


def render_page(
    boards: Sequence[Board],
    sweeps: Sequence[Sweep] = (),
    problems: Sequence[str] = (),
    count: int = EXAMPLES,
) -> str:
    """`count` limits a system's wins, losses and least supported summaries. 0 shows no text.

    `problems` say what was left out, and why. They are read last, after all texts are.
    """
    from jinja2 import Environment, PackageLoader, StrictUndefined

    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"duration": wording.duration}
    templates.globals |= {"level": LEVEL}
    datasets: dict[str, dict[str, list[Board]]] = defaultdict(lambda: defaultdict(list))
    for board in boards:
        datasets[board.first.dataset][board.first.role].append(board)
    script = (files(__package__) / "templates" / "page.js").read_text("utf-8")
    return templates.get_template("page.html").render(
        datasets=datasets,
        rankings={board: plots.ranking(board) for board in boards},
        plots={board: plots.board_plots(board) for board in boards},
        contests={board: examples.contests(board, count) for board in boards},
        doubts={board: doubts.least_supported(board, count) for board in boards},
        sweeps=[(sweep, plots.sweep_plots(sweep)) for sweep in sweeps],
        papers=papers,
        problems=problems,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
