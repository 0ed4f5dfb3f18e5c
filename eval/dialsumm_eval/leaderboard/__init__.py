"""Systems side by side, ranked only where their scores compare."""

from dialsumm_eval.leaderboard.boards import Entry
from dialsumm_eval.leaderboard.rendering import render_page, render_text

__all__ = ["Entry", "render_page", "render_text"]
