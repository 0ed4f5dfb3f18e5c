"""A data set on the Hugging Face Hub: `hf://OWNER/NAME`, or `hf://OWNER/NAME#CONFIGURATION`."""

from collections.abc import Iterator

from dialsumm.errors import UserError
from dialsumm.io.context import Row

PREFIX = "hf://"  # without it, a mistyped path would wait for the network


def splits(source: str) -> dict[str, Iterator[Row]]:
    """The files are cached, and mapped into memory. `datasets` runs no code of a data set's."""
    import datasets
    from datasets.exceptions import DatasetsError
    from huggingface_hub.errors import HTTPError, XetDownloadError

    from dialsumm_eval.common.errors import first_line

    name, _, configuration = source.removeprefix(PREFIX).removeprefix("datasets/").partition("#")
    try:
        loaded = datasets.load_dataset(name, configuration or None)
    except (
        *(OSError, HTTPError, XetDownloadError),  # the disk and the network
        *(DatasetsError, ValueError, RuntimeError),  # its files, its configuration, or a script
    ) as error:
        raise UserError(
            f"Could not load {name} from the Hugging Face Hub ({first_line(error)}). "
            "Download the data set and give its folder, as data.path=FOLDER in a recipe."
        ) from error
    return {
        str(split): (Row(f"row {n}", row) for n, row in enumerate(rows.with_format(None), 1))
        for split, rows in loaded.items()
    }
