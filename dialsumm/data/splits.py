"""Named data sets, and their training, validation and test splits."""

import logging
from collections.abc import Sequence
from pathlib import Path

from dialsumm.config.data import DataSettings
from dialsumm.dialogue import Dialogue
from dialsumm.errors import UserError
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


def load_splits(settings: DataSettings) -> Splits:
    splits = Reader(settings.options).splits(source_of(settings), settings.files)
    splits["test"] = dialogsum.join_references(splits["test"])
    return {
        "train": _without_empty(splits["train"])[: settings.max_train],
        "validation": splits["validation"][: settings.max_eval],
        "test": splits["test"][: settings.max_eval],
    }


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
        names = ", ".join(empty[:10]) + (", ..." if len(empty) > 10 else "")
        log.warning("Skipped in training, for want of turns or a summary: %s", names)
    return [dialogue for dialogue in dialogues if dialogue.turns and dialogue.summaries]
