"""From files to dialogues."""

from dialsumm.io.reader import read

__all__ = ["read"]
