"""A run's folder. It belongs to one recipe on one set of data, and to one command at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from dialsumm import locks, storage
from dialsumm.errors import UserError
from dialsumm.experiment.recipe import Recipe, load_recipe

PACKAGES = ("dialsumm", "torch", "transformers", "accelerate")

# These may change between the starts of one run. The data's hashes stand in for its path.
INCIDENTAL = {
    "output_dir",
    "wandb",
    *(f"data.{key}" for key in ("path", "summaries", "format", "encoding", "sheet")),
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
        return self.path / "run.json"

    @property
    def metrics(self) -> Path:
        """Written last: a run that has it is finished."""
        return self.path / "metrics.json"

    @property
    def predictions(self) -> Path:
        return self.path / "predictions"

    @property
    def rewriter(self) -> Path:
        """Of a ReWriteSum run: its rewriter's model and checkpoints."""
        return self.path / "rewriter"

    def model(self, recipe: Recipe, roles: list[str]) -> Path:
        return self._for_roles("model", recipe, roles)

    def checkpoints(self, recipe: Recipe, roles: list[str]) -> Path:
        return self._for_roles("checkpoints", recipe, roles)

    def curves(self, recipe: Recipe, roles: list[str]) -> Path:
        name = f"curves.{roles[0]}" if len(recipe.role_groups) > 1 else "curves"
        return self.path / f"{name}.jsonl"

    def stored_recipe(self) -> Recipe:
        storage.read_record(self.record)  # refuses a later format
        return load_recipe(str(self.recipe))

    def is_finished(self, recipe: Recipe) -> bool:
        """A run that was scored on the validation set may still go on to the test set."""
        if not self.metrics.exists():
            return False
        splits = self.stored_recipe().eval.split, recipe.eval.split
        return splits != ("validation", "test") or not (self.path / "checkpoints").exists()

    def check_recipe(self, recipe: Recipe) -> None:
        """Refuse a folder that holds anything but this run, or a start that saved nothing."""
        if self._has_work():
            before, now = self.stored_recipe().flat(), recipe.flat()
            free = INCIDENTAL if self.is_finished(recipe) else INCIDENTAL | MENDABLE
            changes = [
                f"{key} ({before.get(key)} there, {now.get(key)} here)"
                for key in before | now
                if before.get(key) != now.get(key) and not {key, key.partition(".")[0]} & free
            ]
            if changes:
                raise self._taken(f"a run of another recipe. They differ in {', '.join(changes)}")
        elif not self.record.exists():
            ours = (self.recipe, self.metrics, self.predictions, self.rewriter, self.path / "model")
            more = (self.path / "checkpoints", *self.path.glob("curves*.jsonl"))
            if found := [path.name for path in (*ours, *more) if path.exists()]:
                raise self._taken(f"{', '.join(found)}, which no dialsumm run wrote")

    def check_data(self, recipe: Recipe, hashes: dict[str, str]) -> None:
        if self._has_work():
            before = storage.read_record(self.record)["data"]
            fixed = [split for split in hashes if split != "test" or self.is_finished(recipe)]
            if changed := [split for split in fixed if before[split] != hashes[split]]:
                raise self._taken(f"a run on other data: data.path gives another {changed[0]} set")

    @contextmanager
    def claimed(self, recipe: Recipe, hashes: dict[str, str], **setting: Any) -> Iterator[None]:
        """Hold the folder, and note what runs in it."""
        self.path.mkdir(parents=True, exist_ok=True)
        with locks.first_free([self.path / ".lock"]) as free:
            if not free:
                raise self._taken("a run that is going on now")
            self.check_recipe(recipe)
            self.check_data(recipe, hashes)
            starts = storage.read_record(self.record)["starts"] if self._has_work() else []
            if not self.is_finished(recipe):
                storage.remove(self.metrics)
            starts.append({"versions": _versions(), **setting})
            storage.write_record(self.record, {"data": hashes, "starts": starts})
            storage.write_text(self.recipe, recipe.to_yaml())
            yield

    def _has_work(self) -> bool:
        saved = ("metrics.json", "model", "rewriter/model", "*/step-*", "*/*/step-*")
        return self.record.exists() and any(any(self.path.glob(pattern)) for pattern in saved)

    def _for_roles(self, name: str, recipe: Recipe, roles: list[str]) -> Path:
        return self.path / name / roles[0] if len(recipe.role_groups) > 1 else self.path / name

    def _taken(self, by: str) -> UserError:
        return UserError(f"{self.path} holds {by}. Set another output_dir.")


def _versions() -> dict[str, str | None]:
    def installed(package: str) -> str | None:
        try:
            return version(package)
        except PackageNotFoundError:  # run from a source tree
            return None

    return {package: installed(package) for package in PACKAGES}
