"""From files to dialogues."""

from dialsumm.io.files import is_dataset
from dialsumm.io.reader import read

__all__ = ["is_dataset", "read"]
