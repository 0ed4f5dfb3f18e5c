"""The commands that made the stored runs, and what the release got from them."""

import json

from tiny import STORED

EXPECTED = json.loads((STORED / "expected.json").read_bytes())
COMMANDS = EXPECTED["commands"]
