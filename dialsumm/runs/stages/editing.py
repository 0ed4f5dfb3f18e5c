"""ReWriteSum's stage of a run: get a rewriter, and edit the splits on all processes."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from itertools import batched
from pathlib import Path
from typing import Any

from accelerate import Accelerator

from dialsumm import storage
from dialsumm.config.recipe import Recipe
from dialsumm.data.splits import Splits
from dialsumm.dialogue import Dialogue
from dialsumm.errors import UserError
from dialsumm.progress import progress_bar
from dialsumm.rewriting import cache
from dialsumm.rewriting.coreference.resolver import Resolver
from dialsumm.rewriting.editor import Editor, Rewriting
from dialsumm.rewriting.edits import Edits, edited
from dialsumm.rewriting.rewriter.model import Rewriter, find_rewriter
from dialsumm.runs.folder import RunFolder
from dialsumm.runs.recipes import load_recipe
from dialsumm.runs.stages.rewriter_job import RewriterJob
from dialsumm.training.distributed.processes import from_first, map_shared
from dialsumm_eval.common.sharing import Work

log = logging.getLogger(__name__)

CHUNK = 256  # dialogues in one entry of the cache


def open_editor(accelerator: Accelerator, recipe: Recipe, splits: Splits, home: Path) -> Editor:
    """The run keeps its own copy of the rewriter in `home`, and resumes with that one."""
    editor = Editor(resolver=Resolver(recipe.coref, accelerator.device) if recipe.coref else None)
    if iur := recipe.iur:
        model = home / "model"
        if not from_first(accelerator, lambda: _is_whole(model)):
            if iur.model:
                given = find_rewriter(iur.model)
                from_first(accelerator, lambda: storage.copy_folder(given, model))
            else:
                _train_once(accelerator, recipe, splits, home)
        precision = recipe.decode.precision
        editor.rewriting = Rewriting(model, accelerator.device, precision, iur.threshold)
    return editor


def edit_splits(
    accelerator: Accelerator, editor: Editor, splits: Splits
) -> tuple[Splits, dict[str, Any]]:
    """What the model is to read, and counts of the edits."""
    if not (editor.rewriting or editor.resolver):
        return splits, {}
    run, inputs, counts = partial(_in_chunks, accelerator), {}, {}
    for split, dialogues in splits.items():
        edits = editor.edits(dialogues, run)
        inputs[split], counts[split] = list(map(edited, dialogues, edits)), _count(edits)
    if extra := editor.extra_edits(splits.get("train", []), run):
        copies = zip(splits["train"], extra, strict=True)
        inputs["train"] += [edited(dialogue, edits) for dialogue, edits in copies if any(edits)]
        counts["copies"] = _count(list(filter(any, extra)))
    for name, count in counts.items():
        log.info("%s: %d of %d turns edited.", name.title(), count["edited_turns"], count["turns"])
    return inputs, counts


def edit_dialogues(
    accelerator: Accelerator, editor: Editor, dialogues: Sequence[Dialogue]
) -> list[Dialogue]:
    return editor.prepare(dialogues, partial(_in_chunks, accelerator))


def _train_once(accelerator: Accelerator, recipe: Recipe, splits: Splits, home: Path) -> None:
    """Runs on the same dialogues share a rewriter. One trains it, while any others wait."""
    own, model = _rewriter_recipe(recipe), home / "model"
    dialogues = {split: splits[split] for split in ("train", "validation")}
    texts = [list(map(_content, each)) for each in dialogues.values()]
    settings = cache.deciding_settings(own, accelerator.device)
    key = cache.digest(RewriterJob.__module__, texts, settings)

    with ExitStack() as stack:
        shared = from_first(accelerator, lambda: stack.enter_context(cache.entry("models", key)))
        if from_first(accelerator, lambda: _is_whole(shared)):
            from_first(accelerator, lambda: storage.copy_folder(shared, model))
        else:
            RewriterJob(accelerator, own, RunFolder(home), dialogues).train()
            from_first(accelerator, lambda: storage.copy_folder(model, shared))


def _is_whole(rewriter: Path) -> bool:
    """A copy that a full disk or a purge has damaged is as good as none."""
    try:
        return rewriter.exists() and bool(Rewriter.load(rewriter))
    except UserError as error:
        log.warning("%s It is made again.", error)
        return False


def _rewriter_recipe(recipe: Recipe) -> Recipe:
    assert recipe.iur
    if recipe.data.language != "en":
        raise UserError(
            "Pairs for a rewriter can be made only from English dialogues. Train one on pairs, as "
            "rewrite-zh/rewriter does, and set iur.model to its run."
        )
    changes = [f"train.precision={recipe.train.precision}"]
    changes += [f"train.epochs={recipe.iur.epochs}"] if recipe.iur.epochs else []
    own = load_recipe("custom/rewriter", changes)
    return own.model_copy(update={"rewriter": recipe.iur.network})


def _in_chunks(
    accelerator: Accelerator, name: str, signature: str, work: Work, dialogues: Sequence[Dialogue]
) -> list[Any]:
    """Chunks do not depend on the number of processes, and so neither do results or the cache."""

    def work_on(share: Sequence[Sequence[Dialogue]]) -> list[Any]:
        results = []
        with progress_bar(f"Running the {name}", sum(map(len, share))) as bar:
            for chunk in share:
                key = cache.digest(Editor.__module__, signature, *map(_content, chunk))
                results.append(cache.cached(name, key, partial(work, chunk)))
                bar.update(len(chunk))
        return results

    chunks = list(batched(dialogues, CHUNK))
    return [result for chunk in map_shared(accelerator, work_on, chunks) for result in chunk]


def _content(dialogue: Dialogue) -> list[tuple[str, str, str]]:
    return [(turn.speaker, turn.role, turn.text) for turn in dialogue.turns]


def _count(edits: Sequence[Edits]) -> dict[str, int]:
    turns = [turn for dialogue in edits for turn in dialogue]
    return {"dialogues": len(edits), "turns": len(turns), "edited_turns": sum(map(bool, turns))}
