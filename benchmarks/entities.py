"""How often the exact checks fire on labelled summaries, and how often people found an error too.

python benchmarks/entities.py FILE...  # JSON Lines of dialogue, summary and label (1: no error)
"""

import json
import sys
from pathlib import Path

import dialsumm
from dialsumm_eval import score

for path in map(Path, sys.argv[1:]):
    false = [not json.loads(line)["label"] for line in path.read_bytes().splitlines()]
    dialogues = dialsumm.read(path)
    summaries = [each.summaries["final"][0] for each in dialogues]
    turns = [each.pairs for each in dialogues]
    shares = score(summaries, None, "entities", dialogues=turns).per_example["entity_invented"]
    flagged = [wrong for wrong, share in zip(false, shares, strict=True) if share]
    print(
        f"{path.name}: {len(false)} summaries, {sum(false)} false; "
        f"{len(flagged)} flagged, {sum(flagged)} of them false"
    )
