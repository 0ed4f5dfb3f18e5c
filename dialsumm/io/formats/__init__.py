"""The input formats. Each is a value of `--format`: a `Format` in a module, and a line here."""

from collections.abc import Callable
from typing import NamedTuple

from dialsumm.io.context import Content, Context
from dialsumm.io.sources import File
from dialsumm_eval.common.registry import Registry


class Format(NamedTuple):
    """A suffix belongs to the first format that lists it. Later ones must recognise the file."""

    read: Callable[[File, Context], Content]
    suffixes: tuple[str, ...] = ()
    recognises: Callable[[list[str], Context], bool] = lambda *_: False  # by the first lines
    is_dataset: bool = False  # whether it can hold summaries beside its dialogues


FORMATS = Registry[Format](
    {
        "json": "dialsumm.io.formats.jsons:JSON",
        "csv": "dialsumm.io.formats.delimited:CSV",
        "xlsx": "dialsumm.io.formats.workbook:XLSX",
        "parquet": "dialsumm.io.formats.parquet:PARQUET",
        "vtt": "dialsumm.io.formats.subtitles:VTT",
        "srt": "dialsumm.io.formats.subtitles:SRT",
        "whatsapp": "dialsumm.io.formats.whatsapp:WHATSAPP",
        "transcript": "dialsumm.io.formats.plain:TEXT",
        "text": "dialsumm.io.formats.plain:FORCED_TEXT",
        "mc": "dialsumm.io.formats.mc:MC",
    }
)
