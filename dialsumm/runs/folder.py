"""A run's folder. It belongs to one recipe on one set of data, and to one command at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from dialsumm import locks, storage
from dialsumm.config.recipe import Recipe, is_among, parse_recipe, read_tree
from dialsumm.errors import UserError
from dialsumm.runs.fingerprints import Fingerprints
from dialsumm.runs.records import RECORD, Metrics, RunRecord, Start, is_run

PACKAGES = ("dialsumm", "torch", "transformers", "accelerate")
WRITTEN = (
    *(RECORD, "recipe.yaml", "metrics.json", "curves*.jsonl", "wandb.json"),
    *("predictions", "model", "rewriter", "checkpoints"),
)

PATHS = {f"data.{key}" for key in ("path", "train", "validation", "test")}
# These may change between the starts of one run. The data's hashes stand in for its paths.
INCIDENTAL = {
    "output_dir",
    "wandb",
    *PATHS,
    *(f"data.{key}" for key in ("summaries", "format", "encoding", "sheet")),
    "train.micro_batch_tokens",
    "train.log_every",
    "train.checkpoint_minutes",
    "decode.batch_tokens",
}
# Until a run is finished these may change too, and so may its test set: they can be what failed.
MENDABLE = {"decode.precision", "tune", "eval"}


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def recipe(self) -> Path:
        return self.path / "recipe.yaml"

    @property
    def record(self) -> Path:
        return self.path / RECORD

    @property
    def metrics(self) -> Path:
        """Written last: a run that has it is finished."""
        return self.path / "metrics.json"

    @property
    def predictions(self) -> Path:
        return self.path / "predictions"

    @property
    def examples(self) -> Path:
        return self.predictions / "examples.json"

    def report(self, split: str, role: str) -> Path:
        return self.predictions / f"{split}.{role}.report.json"

    @property
    def rewriter(self) -> Path:
        """Of a ReWriteSum run: its rewriter's model and checkpoints."""
        return self.path / "rewriter"

    def model(self, recipe: Recipe, roles: Sequence[str]) -> Path:
        return self.path / "model" / stage_label(recipe, roles)

    def checkpoints(self, label: str) -> Path:
        return self.path / "checkpoints" / label

    def curves(self, label: str) -> Path:
        return self.path / ".".join(["curves", *Path(label).parts, "jsonl"])

    def read_metrics(self) -> Metrics:
        return Metrics.read(self.metrics)

    def stored_recipe(self) -> Recipe:
        """Its backbone need not be installed here."""
        if self.record.exists():
            RunRecord.read(self.record)  # refuses a later format
        return parse_recipe(str(self.recipe), read_tree(self.recipe))

    def seed(self) -> int | None:
        """Of the run that was begun here, if any."""
        return self.stored_recipe().seed if is_run(self.path) and self.recipe.exists() else None

    def seed_runs(self) -> list["RunFolder"]:
        """The runs in its seed-1/, seed-2/ and so on."""
        return [RunFolder(path) for path in sorted(self.path.glob("seed-*")) if is_run(path)]

    def is_finished(self, recipe: Recipe) -> bool:
        """A run that was scored on the validation set may still go on to the test set."""
        if not self.metrics.exists():
            return False
        splits = self.read_metrics().split, recipe.eval.split
        resumable = any(self.path.glob("checkpoints/**/progress.json"))
        return splits != ("validation", "test") or not resumable

    def check_recipe(self, recipe: Recipe) -> None:
        """Refuse a folder that holds anything but this run, or a start that saved nothing."""
        if not is_run(self.path):
            if found := [path.name for pattern in WRITTEN for path in self.path.glob(pattern)]:
                damage = ", or whose run.json is damaged" * self.record.exists()
                raise self._taken(f"{', '.join(found)}, which no dialsumm run wrote{damage}")
        elif self.has_work() and (changes := self.differences(recipe, INCIDENTAL)):
            raise self._taken(f"a run of another recipe. They differ in {changes}")

    def differences(self, recipe: Recipe, free: set[str]) -> str:
        """From the stored recipe, but for the `free` keys and what can still be mended."""
        before, now = self.stored_recipe().flat(), recipe.flat()
        free = free if self.is_finished(recipe) else free | MENDABLE
        return ", ".join(
            f"{key} ({before.get(key)} there, {now.get(key)} here)"
            for key in before | now
            if before.get(key) != now.get(key) and not is_among(key, free)
        )

    def check_data(self, recipe: Recipe, hashes: Fingerprints) -> None:
        if not self.has_work():
            return
        before, finished = RunRecord.read(self.record), self.is_finished(recipe)
        if (was := before.evaluated) and not hashes.evaluated:
            raise self._taken(f"an evaluation of {was.model}, which `dialsumm evaluate` repeats")
        if hashes.evaluated and not (was and was.hash == hashes.evaluated.hash):
            raise self._taken("the scores of another model, or of another search")
        for split in (split for split in hashes.roles if split != "test" or finished):
            if before.data.get(split) != hashes.data[split]:
                raise self._taken(f"a run on other data: its {split} set was another")
            if before.roles and before.roles.get(split) != hashes.roles[split]:
                raise self._taken(f"a run on other data: its {split} set's turns had other roles")

    def knows_roles(self) -> bool:
        """Format 1 has no record of them, so `check_data` can compare only the text."""
        return not self.has_work() or bool(RunRecord.read(self.record).roles)

    @contextmanager
    def claimed(self, recipe: Recipe, hashes: Fingerprints) -> Iterator[None]:
        """Hold the folder. It is checked again, as another command may have just let it go."""
        self.path.mkdir(parents=True, exist_ok=True)
        with locks.first_free([self.path / ".lock"]) as free:
            if not free:
                raise self._taken("a run that is going on now")
            self.check_recipe(recipe)
            self.check_data(recipe, hashes)
            yield

    def note_start(self, recipe: Recipe, hashes: Fingerprints, setting: dict[str, Any]) -> None:
        starts = RunRecord.read(self.record).starts if self.has_work() else []
        starts.append(Start(versions=_versions(), **setting))
        RunRecord(**hashes._asdict(), starts=starts).write(self.record)
        storage.write_text(self.recipe, recipe.to_yaml())

    def has_work(self) -> bool:
        steps = ("checkpoints/**/step-*", "rewriter/checkpoints/step-*")
        saved = ("metrics.json", "model", "rewriter/model", *steps)
        return self.record.exists() and any(any(self.path.glob(pattern)) for pattern in saved)

    def _taken(self, by: str) -> UserError:
        return UserError(f"{self.path} holds {by}. Set another output_dir.")


def stage_label(recipe: Recipe, roles: Sequence[str], stage: str = "") -> str:
    """Tells a stage from the run's others: its role, if each has its own model, and its name."""
    return "/".join(filter(None, [roles[0] if len(recipe.role_groups) > 1 else "", stage]))


def _versions() -> dict[str, str | None]:
    def installed(package: str) -> str | None:
        try:
            return version(package)
        except PackageNotFoundError:  # run from a source tree
            return None

    return {package: installed(package) for package in PACKAGES}
