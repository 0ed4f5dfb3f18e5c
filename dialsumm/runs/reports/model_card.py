"""An exported model's README.md, with the Hub's metadata. It holds no path and no dialogue."""

import json
import logging
import os
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from huggingface_hub import EvalResult, ModelCardData

from dialsumm import storage
from dialsumm.config.data import DataSettings
from dialsumm.config.recipe import Recipe
from dialsumm.data.splits import source_of
from dialsumm.dialogue import SPEAKERS
from dialsumm.errors import LoadError
from dialsumm.io.formats import hub
from dialsumm.runs.folder import RunFolder
from dialsumm.runs.records import Metrics
from dialsumm.systems import learns
from dialsumm.systems.summarizer import ALL
from dialsumm.training.curves import Scores
from dialsumm_eval.common.hub import locate

log = logging.getLogger(__name__)

SEAL = b"<!-- Written by dialsumm, which never replaces it once it is edited. "
SIGNED = "rouge", "bleu"  # another metric's signature may name a folder

REWRITING = """```sh
dialsumm rewrite chats.jsonl --model OWNER/MODEL
```"""
SUMMARIZING = """```python
import dialsumm

model = dialsumm.load("OWNER/MODEL")
for result in model.stream(dialsumm.read("chats.jsonl"), role={role}):
    print(result.summary)
```"""


def write_model_card(run: RunFolder, recipe: Recipe, roles: list[str], metrics: Metrics) -> None:
    if not learns(recipe.system):
        return
    path = run.model(recipe, roles) / "README.md"
    if os.path.lexists(path) and not _is_untouched(path):
        log.warning("%s is your own, and was left as it is. Check any scores in it.", path)
    else:
        text = "".join(f"{block}\n\n" for block in _blocks(recipe, roles, metrics))
        storage.write_text(path, _sealed(text.encode()).decode())


def _sealed(text: bytes) -> bytes:
    return b"%s%s%s -->\n" % (text, SEAL, sha256(text).hexdigest()[:16].encode())


def _is_untouched(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    content = path.read_bytes()
    return content == _sealed(content.rpartition(SEAL)[0])


def _blocks(recipe: Recipe, roles: list[str], metrics: Metrics) -> Iterator[str]:
    details = {role: each for role, each in metrics.details.items() if role in roles}
    # A run's own scores may be a mean over checkpoints, of which only the best is exported.
    scores = {role: each.checkpoint_scores[0] for role, each in details.items()} or metrics.scores
    metadata = _metadata(recipe, metrics.split, scores)
    yield f"---\n{metadata.to_yaml()}\n---"
    yield f"# {recipe.name}"

    kind = "An utterance rewriter" if recipe.rewriter else "A dialogue summarizer"
    base = f" from {metadata.base_model}" if metadata.base_model else ""
    data = metadata.datasets[0] if metadata.datasets else f"local data ({recipe.data.name})"
    training = metrics.training_of(roles[0])
    yield (
        f"{kind}, trained with dialsumm{base} on {training.examples} examples of {data}, "
        f"for {sum(stage.step for stage in training.stages)} steps with seed {recipe.seed}."
    )

    yield "## Use\n\n`OWNER/MODEL` is this model's name on the Hub, or its folder."
    role = json.dumps(ALL if roles[0] == SPEAKERS else roles[0], ensure_ascii=False)
    yield REWRITING if recipe.rewriter else SUMMARIZING.format(role=role)

    yield f"## Scores on the {metrics.split} set"
    for name, each in scores.items():
        title = f"{name}, {details[name].count} examples" if details else name
        rows = (f"| {metric} | {score:.2f} |" for metric, score in each.items())
        yield "\n".join([f"| {title} | Score |", "|---|---:|", *rows])
        if details:
            signatures = details[name].signatures
            yield "\n".join(f"- {key}: `{signatures[key]}`" for key in SIGNED if key in signatures)


def _metadata(recipe: Recipe, split: str, scores: dict[str, Scores]) -> ModelCardData:
    data, dataset = recipe.data, _hub_dataset(recipe.data)
    results = [
        EvalResult(
            task_type="summarization",
            dataset_type=dataset or data.name,
            dataset_name=data.name,
            dataset_split=f"{split}[:{data.max_eval}]" if data.max_eval else split,
            metric_type=metric,
            metric_name=f"{metric} ({role})",
            metric_value=round(score, 2),
        )
        for role, each in scores.items()
        for metric, score in each.items()
    ]
    return ModelCardData(
        model_name=None if recipe.rewriter else recipe.name,
        library_name="dialsumm",
        pipeline_tag=None if recipe.rewriter else "summarization",
        tags=["dialogue"],
        language=data.language,
        base_model=_hub_model(recipe.model.pretrained),
        datasets=[dataset] if dataset else None,
        eval_results=None if recipe.rewriter else results,
    )


def _hub_model(name: str | None) -> str | None:
    with suppress(LoadError):  # a folder that has gone
        if name and not Path(locate(name)).is_dir():
            return name
    return None


def _hub_dataset(data: DataSettings) -> str | None:
    """If every split came from there."""
    if data.files or not (source := str(source_of(data))).startswith(hub.PREFIX):
        return None
    return hub.parse(source)[0]
