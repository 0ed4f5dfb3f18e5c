"""Summarize a split on all processes, score the summaries, and store both."""

import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from accelerate import Accelerator

from dialsumm import storage
from dialsumm.data.tasks import Task, tasks_for
from dialsumm.dialogue import Dialogue
from dialsumm.progress import progress_bar
from dialsumm.runs.fingerprints import TrainingSet, fingerprint
from dialsumm.runs.objective import SUMMARIZER_SCORES
from dialsumm.runs.records import Details
from dialsumm.systems.base import Summary, System
from dialsumm.training.distributed.processes import map_shared
from dialsumm_eval import Report, Scorer

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Predictions:
    """One system's summaries for one entry of `data.roles`."""

    tasks: list[Task]
    summaries: list[Summary]

    def score(self, scorer: Scorer) -> Report:
        return scorer.score(
            [summary.text for summary in self.summaries],
            [task.references for task in self.tasks],
            [task.dialogue.pairs for task in self.tasks],
        )


def predict(
    accelerator: Accelerator,
    system: System,
    roles: Sequence[str],
    dialogues: Sequence[Dialogue],
    inputs: Sequence[Dialogue],
    title: str,
) -> dict[str, Predictions]:
    """For each of the roles. It reads `inputs`: the dialogues, after any rewriting."""
    frozen = system.frozen(accelerator.device)

    def summarize(share: Sequence[Dialogue]) -> list[dict[str, Summary]]:
        """For each dialogue, its summaries by role."""
        asked = [{t.role: t for entry in roles for t in tasks_for([each], entry)} for each in share]
        tasks = [task for each in asked for task in each.values()]
        with progress_bar(title, len(tasks)) as bar:
            summaries = iter(frozen.summarize(tasks, split=False, advance=bar.update))
        return [{role: next(summaries) for role in each} for each in asked]

    found = dict(zip(map(id, dialogues), map_shared(accelerator, summarize, inputs), strict=True))
    by_entry = {entry: tasks_for(dialogues, entry) for entry in roles}
    return {
        entry: Predictions(tasks, [found[id(dialogue)][role] for dialogue, role in tasks])
        for entry, tasks in by_entry.items()
    }


def validation_scores(predictions: Mapping[str, Predictions]) -> dict[str, float]:
    """ROUGE, as the mean over roles."""
    scores = mean_scores([each.score(Scorer(["rouge"])) for each in predictions.values()])
    return {name: scores[name] for name in SUMMARIZER_SCORES}


def mean_scores(reports: Sequence[Report]) -> dict[str, float]:
    return {name: fmean(each.scores[name] for each in reports) for name in reports[0].scores}


def store_predictions(folder: Path, split: str, predictions: Mapping[str, Predictions]) -> None:
    for entry, each in predictions.items():
        lines = (f"{summary.text}\n" for summary in each.summaries)
        storage.write_text(folder / f"{split}.{entry}.txt", "".join(lines))
    records = (
        {"id": task.dialogue.id, "role": task.role, "summary": summary.text}
        for each in predictions.values()
        for task, summary in zip(each.tasks, each.summaries, strict=True)
    )
    lines = (json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    storage.write_text(folder / f"{split}.jsonl", "".join(lines))


def describe(
    entry: str, predictions: Predictions, reports: Sequence[Report], seen: TrainingSet | None
) -> Details:
    cut = sum(summary.cut for summary in predictions.summaries)
    too_long = sum(summary.too_long for summary in predictions.summaries)
    if too_long or cut:
        log.warning(
            "Of %d %s examples, %d dialogues were cut at data.max_source_tokens and "
            "%d summaries at decode.max_tokens.",
            *(len(predictions.tasks), entry, too_long, cut),
        )
    dialogues = [task.dialogue for task in predictions.tasks]
    return Details(
        **reports[0].to_dict(),
        dialogues=fingerprint(dialogues),
        overlap=seen.overlap(dialogues) if seen else None,
        checkpoint_scores=[report.scores for report in reports],
        cut_dialogues=too_long,
        cut_summaries=cut,
    )
