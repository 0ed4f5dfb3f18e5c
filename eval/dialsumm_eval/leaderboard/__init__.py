"""Systems side by side, ranked only where their scores compare."""

from dialsumm_eval.leaderboard.boards import Board, arrange
from dialsumm_eval.leaderboard.entries import Entry, ShownExample, Sweep, Texts, Training
from dialsumm_eval.leaderboard.exports import render_csv, render_latex, render_markdown, render_text
from dialsumm_eval.leaderboard.page import render_page

__all__ = [
    "Board",
    "Entry",
    "ShownExample",
    "Sweep",
    "Texts",
    "Training",
    "arrange",
    "render_csv",
    "render_latex",
    "render_markdown",
    "render_page",
    "render_text",
]
