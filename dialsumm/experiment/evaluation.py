"""Summarize a split on all processes, score the summaries, and store both."""

import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from accelerate import Accelerator

from dialsumm import storage
from dialsumm.data.splits import fingerprint
from dialsumm.data.tokens import Source
from dialsumm.dialogue import Dialogue
from dialsumm.experiment.tasks import Task, cut_sources, tasks_for
from dialsumm.models.model import Model, Summary
from dialsumm.progress import progress_bar
from dialsumm.training.processes import map_shared
from dialsumm_eval import Report, Scorer

log = logging.getLogger(__name__)

SELECTED_BY = ("rouge1", "rouge2", "rougeL")


@dataclass(frozen=True)
class Outputs:
    """One model's summaries for one entry of `data.roles`."""

    tasks: list[Task]
    summaries: list[Summary]
    cut_dialogues: int

    def score(self, scorer: Scorer) -> Report:
        return scorer.score(
            [summary.text for summary in self.summaries],
            [task.references for task in self.tasks],
            [[(turn.speaker, turn.text) for turn in task.dialogue.turns] for task in self.tasks],
        )


def predict(
    accelerator: Accelerator, model: Model, dialogues: Sequence[Dialogue], title: str
) -> dict[str, Outputs]:
    """With the model's weights as they are now, for each of its roles."""
    frozen = model.frozen()

    def generate(sources: Sequence[Source]) -> list[Summary]:
        with progress_bar(title, len(sources), "summary") as bar:
            return frozen.generate(sources, bar.update)

    outputs = {}
    for entry in model.card.roles:
        tasks = tasks_for(dialogues, entry)
        sources, cut = cut_sources(model, tasks)
        outputs[entry] = Outputs(tasks, map_shared(accelerator, generate, sources), cut)
    return outputs


def validation_scores(outputs: Mapping[str, Outputs]) -> dict[str, float]:
    """ROUGE, as the mean over roles."""
    scores = mean_scores([each.score(Scorer(["rouge"])) for each in outputs.values()])
    return {name: scores[name] for name in SELECTED_BY}


def mean_scores(reports: Sequence[Report]) -> dict[str, float]:
    return {name: fmean(each.scores[name] for each in reports) for name in reports[0].scores}


def store_predictions(folder: Path, outputs: Mapping[str, Outputs]) -> None:
    for entry, each in outputs.items():
        lines = (f"{summary.text}\n" for summary in each.summaries)
        storage.write_text(folder / f"test.{entry}.txt", "".join(lines))
    records = (
        {"id": task.dialogue.id, "role": task.role, "summary": summary.text}
        for each in outputs.values()
        for task, summary in zip(each.tasks, each.summaries, strict=True)
    )
    lines = (json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    storage.write_text(folder / "test.jsonl", "".join(lines))


def describe(entry: str, outputs: Outputs, reports: Sequence[Report]) -> dict[str, Any]:
    """The best checkpoint's report, each kept checkpoint's scores, and what was cut."""
    cut = sum(summary.cut for summary in outputs.summaries)
    if outputs.cut_dialogues or cut:
        log.warning(
            "Of %d %s test examples, %d dialogues were cut at data.max_source_tokens and "
            "%d summaries at decode.max_tokens.",
            *(len(outputs.tasks), entry, outputs.cut_dialogues, cut),
        )
    return reports[0].to_dict() | {
        "dialogues": fingerprint(task.dialogue for task in outputs.tasks),
        "checkpoint_scores": [report.scores for report in reports],
        "cut_dialogues": outputs.cut_dialogues,
        "cut_summaries": cut,
    }
