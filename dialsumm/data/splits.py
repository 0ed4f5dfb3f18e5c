"""Named data sets, and their training, validation and test splits."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path

from dialsumm.config.data import DataSettings
from dialsumm.dialogue import Dialogue
from dialsumm.errors import UserError, listed
from dialsumm.io.formats import dialogsum, hub
from dialsumm.io.holdout import Splits
from dialsumm.io.reader import Reader

log = logging.getLogger(__name__)

SAMPLE = Path(__file__).parent / "sample"
BUNDLED = {"sample": SAMPLE / "en", "sample-zh": SAMPLE / "zh"}
ON_THE_HUB = {"samsum": "knkarthick/samsum", "dialogsum": "knkarthick/dialogsum"}
PUBLISHERS = {
    "csds": "Download train.json, val.json and test.json by way of "
    "https://github.com/xiaolinAndy/CSDS",
    "mc": "Clone https://github.com/cuhksz-nlp/HET-MC and run get_data.py in its "
    "data_preprocessing, which is then the FOLDER",
    "tweetsumm": "Build train.jsonl, val.jsonl and test.jsonl, with user_summary, agent_summary "
    "and final_summary, from https://github.com/guyfe/Tweetsumm",
}
NAMED = {*BUNDLED, *ON_THE_HUB, *PUBLISHERS}


def load_splits(settings: DataSettings) -> Splits:
    return _as_used(Reader(settings.options).splits(source_of(settings), settings.files), settings)


def load_given(settings: DataSettings, wanted: Iterable[str]) -> Splits:
    """None is drawn: a source that has no splits of its own is taken whole."""
    rest = settings.model_copy(update={"train": None})
    named = {split: settings.files.get(split) or str(source_of(rest)) for split in wanted}
    return _as_used(Reader(settings.options).as_splits(named), settings)


def is_local(settings: DataSettings) -> bool:
    """Whether the splits can be read with no download."""
    sources = list(filter(None, [settings.path, *settings.files.values()]))
    rest = settings.path or settings.train or settings.name in BUNDLED
    return bool(rest) and all(Path(source).expanduser().exists() for source in sources)


def _as_used(splits: Splits, settings: DataSettings) -> Splits:
    def used(split: str, dialogues: list[Dialogue]) -> list[Dialogue]:
        if split == "train":
            return _without_empty(dialogues)[: settings.max_train]
        joined = dialogsum.join_references(dialogues) if split == "test" else dialogues
        return joined[: settings.max_eval]

    return {split: used(split, dialogues) for split, dialogues in splits.items()}


def source_of(settings: DataSettings) -> str | Path | None:
    """Of the splits that have no file of their own."""
    if settings.path or settings.train:
        return settings.path
    if settings.name in BUNDLED:
        return BUNDLED[settings.name]
    if settings.name in ON_THE_HUB:
        return hub.PREFIX + ON_THE_HUB[settings.name]
    if how := PUBLISHERS.get(settings.name):
        raise UserError(f"The {settings.name} data is not bundled. {how}; set data.path=FOLDER.")
    raise UserError(
        f"Set data.path to the file or the folder of the {settings.name} data, or data.train to "
        "its training file."
    )


def _without_empty(dialogues: Sequence[Dialogue]) -> list[Dialogue]:
    empty = [dialogue.id for dialogue in dialogues if not (dialogue.turns and dialogue.summaries)]
    if empty:
        log.warning("Skipped in training, for want of turns or a summary: %s", listed(empty, 10))
    return [dialogue for dialogue in dialogues if dialogue.turns and dialogue.summaries]
