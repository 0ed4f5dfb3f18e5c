"""Runs and sweeps, gathered into a leaderboard."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path

from dialsumm import storage
from dialsumm.errors import UserError
from dialsumm.runs.folder import RunFolder
from dialsumm.runs.reports.finished import FinishedRun, tell_roles_apart
from dialsumm.runs.reports.trials import read_sweep, sweeps_among
from dialsumm.runs.sweep_record import LEDGER
from dialsumm_eval import leaderboard
from dialsumm_eval.common.tables import table
from dialsumm_eval.leaderboard import Board, Entry, Sweep, files
from dialsumm_eval.leaderboard.page import EXAMPLES

log = logging.getLogger(__name__)


def write_leaderboard(
    paths: Sequence[Path],
    out: Path,
    outside: Sequence[Entry] = (),
    baseline: str | None = None,
    examples: int = EXAMPLES,
) -> tuple[list[Board], Path]:
    """From every run and sweep at or below `paths`. What cannot be shown is named, and left out."""
    check_out(out)
    found = _find(paths)
    root = Path(os.path.commonpath([path.parent for path in found] or [Path.cwd()]))
    problems: list[str] = []

    def note(problem: str) -> None:
        log.warning("Left out: %s", problem)
        problems.append(problem.replace(f"{root}{os.sep}", ""))  # a page is for others to see

    runs: list[FinishedRun] = []
    sweeps: list[Sweep] = []
    for path in found:
        try:
            if (path / LEDGER).exists():
                sweeps.append(read_sweep(path / LEDGER, note))
            else:
                runs.append(FinishedRun(RunFolder(path), path.relative_to(root).as_posix(), note))
        except (UserError, OSError) as error:
            note(str(error))
    tell_roles_apart(runs)
    entries = [*(entry for run in runs for entry in run.entries), *outside]
    sweeps = [sweep for sweep in (*sweeps, *sweeps_among(runs)) if sweep.parameters]
    if not (entries or sweeps):
        raise UserError("There is no finished run to show. Let a summarizer's run end first.")

    boards = leaderboard.arrange(entries, baseline)
    written = {
        files.PAGE: leaderboard.render_page(boards, sweeps, problems, examples),
        files.CSV: leaderboard.render_csv(boards),
        files.MARKDOWN: leaderboard.render_markdown(boards),
        files.LATEX: leaderboard.render_latex(boards),
    }
    for name, text in written.items():
        storage.write_text(out / name, text)
    return boards, out / files.PAGE


def check_out(out: Path) -> None:
    """A leaderboard replaces only an earlier one."""
    if foreign := files.foreign_files(out):
        raise UserError(
            f"{out} holds {', '.join(foreign)}, which no leaderboard wrote. Give another --out."
        )


def describe_run(folder: RunFolder) -> str:
    """A finished run's scores, for a terminal."""
    recipe = folder.stored_recipe()
    if not recipe.rewriter:
        run = FinishedRun(folder, recipe.name)
        return "\n".join(
            [leaderboard.render_text(leaderboard.arrange(run.entries)), *run.remarks()]
        )
    metrics, rows = folder.read_metrics(), []
    for kind, scores in metrics.scores.items():
        for system, each in (("rewriter", scores), ("unchanged", metrics.unchanged[kind])):
            rows.append([f"{system} ({kind})", *(f"{score:.2f}" for score in each.values())])
    return table([["", *scores], *rows])


def _find(paths: Sequence[Path]) -> list[Path]:
    """The folders of runs and of sweeps, each once."""
    found: list[Path] = []
    for path in paths:
        below = [Path(home).resolve() for home, _, names in os.walk(path) if _is_ours(set(names))]
        if not below:
            raise UserError(
                f"There is no run in {path}. Give a run's folder or one above it, "
                "and files of summaries after --predictions."
            )
        found += sorted(below)
    return list(dict.fromkeys(found))


def _is_ours(names: set[str]) -> bool:
    return bool(names & {"run.json", LEDGER}) or names >= {"recipe.yaml", "metrics.json"}
