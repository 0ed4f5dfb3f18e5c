"""A data set on the Hugging Face Hub: `hf://OWNER/NAME`, or `hf://OWNER/NAME#CONFIGURATION`."""

from functools import partial
from typing import Any

from dialsumm.errors import UserError, first_line
from dialsumm.io.context import Read
from dialsumm.io.tables.table import Table, TableRow

PREFIX = "hf://"  # without it, a mistyped path would wait for the network


def parse(source: str) -> tuple[str, str | None]:
    """The name and the configuration."""
    name, _, configuration = source.removeprefix(PREFIX).removeprefix("datasets/").partition("#")
    return name, configuration or None


def splits(source: str) -> dict[str, Read]:
    """The files are cached, and mapped into memory. `datasets` runs no code of a data set's."""
    import datasets
    from datasets.exceptions import DatasetsError
    from huggingface_hub.errors import HTTPError, XetDownloadError

    name, configuration = parse(source)
    try:
        loaded = datasets.load_dataset(name, configuration)
    except (
        *(OSError, HTTPError, XetDownloadError),  # the disk and the network
        *(DatasetsError, ValueError, RuntimeError),  # its files, its configuration, or a script
    ) as error:
        raise UserError(
            f"Could not load {name} from the Hugging Face Hub ({first_line(error)}). "
            "Download the data set and give its folder, as data.path=FOLDER in a recipe."
        ) from error
    return {str(name): partial(_table, split) for name, split in loaded.items()}


def _table(split: Any) -> Table:
    return Table(TableRow(f"row {n}", row) for n, row in enumerate(split.with_format(None), 1))
