"""What `train` ends with: the command prints it, and Python returns it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any, Self

from dialsumm import storage
from dialsumm.config.recipe import Recipe
from dialsumm.errors import UserError
from dialsumm.runs.folder import RunFolder
from dialsumm.runs.reports.finished import FinishedRun
from dialsumm.runs.reports.results import describe_run
from dialsumm_eval import leaderboard


@dataclass(frozen=True, repr=False)
class Outcome:
    """A finished run, or those of several seeds. It shows as their table. One serves as a path."""

    path: Path
    runs: Sequence[Path]  # `path` itself, or a folder in it for each seed

    @classmethod
    def of(cls, home: Path, recipes: Sequence[Recipe]) -> Self:
        runs = [Path(recipe.output_dir).expanduser().absolute() for recipe in recipes]
        return cls(home.absolute(), runs)

    @property
    def metrics(self) -> list[dict[str, Any]]:
        """Each run's metrics.json."""
        return [storage.read_record(RunFolder(run).metrics) for run in self.runs]

    @property
    def scores(self) -> dict[str, dict[str, float]]:
        """By role and then by name, as the mean over the seeds."""
        runs = [RunFolder(run).read_metrics().scores for run in self.runs]
        return {
            role: {name: fmean(run[role][name] for run in runs) for name in scores}
            for role, scores in runs[0].items()
        }

    def __fspath__(self) -> str:
        if self.runs != [self.path]:  # `path` may hold an earlier run of its own, too
            raise UserError(f"{self.path} holds a run for each seed. Take one of `.runs`.")
        return str(self.path)

    def __repr__(self) -> str:
        first, *others = folders = list(map(RunFolder, self.runs))
        if not others:
            return describe_run(first)
        if first.stored_recipe().rewriter:  # which no leaderboard shows
            return "\n\n".join(f"{each.path.name}\n{describe_run(each)}" for each in folders)
        entries = [entry for each in folders for entry in FinishedRun(each, each.path.name).entries]
        return leaderboard.render_text(leaderboard.arrange(entries))
