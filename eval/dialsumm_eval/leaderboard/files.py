"""A leaderboard's files, and how each is told from a user's file of the same name."""

import re
from pathlib import Path

PAGE, CSV, MARKDOWN, LATEX = "index.html", "scores.csv", "scores.md", "scores.tex"

_OPENINGS = {
    PAGE: r"\s*<!doctype html>.*<title>Dialogue summarization leaderboard</title>",
    CSV: r"dataset,role,split,test_set,count,system,variant,seeds,checkpoints,metric,score,",
    MARKDOWN: r"# Leaderboard\n(\Z|\n## [^\n]* summaries \(\d+ \w+ examples[^\n]*\n\n\| System \|)",
    LATEX: r"% !TeX program = \w+\n\\documentclass\{article\}\n.*\n\\begin\{document\}\n\n"
    r"(\n\n\\end\{document\}|[^\n]*\n\\caption\{[^\n]* summaries \(\d+ \w+ examples)",
}


def foreign_files(folder: Path) -> list[str]:
    """Those in `folder` that a leaderboard would replace, and that none wrote."""
    taken = (name for name in _OPENINGS if (folder / name).exists())
    return [name for name in taken if not _is_ours(folder / name)]


def _is_ours(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return bool(re.match(_OPENINGS[path.name], file.read(4096), re.DOTALL))
