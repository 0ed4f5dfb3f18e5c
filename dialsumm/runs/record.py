"""A run's run.json: the data that it read, and where it ran."""

from pathlib import Path

from pydantic import BaseModel, Field

from dialsumm import storage
from dialsumm.errors import UserError

RECORD = "run.json"


class Start(BaseModel):
    versions: dict[str, str | None]
    hardware: str
    processes: int
    strategy: str
    train_precision: str
    decode_precision: str


class RunRecord(storage.Record):
    data: dict[str, str]  # by split, a hash of the text
    roles: dict[str, str] = Field(default={})  # and one of the turns' roles, which format 1 lacks
    starts: list[Start]


def is_run(folder: Path) -> bool:
    """Other programs write a run.json too. One of a later format is refused."""
    try:
        RunRecord.read(folder / RECORD)
    except storage.LaterFormatError:
        raise
    except UserError:
        return False
    return True
