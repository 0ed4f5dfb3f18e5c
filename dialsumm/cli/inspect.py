"""Show how a file of dialogues is read."""

import argparse
import json
from collections import Counter
from pathlib import Path
from statistics import median

from dialsumm.data import read
from dialsumm.dialogue import Dialogue


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path)
    parser.add_argument("--json", action="store_true", help="print each dialogue as understood")


def run(args: argparse.Namespace) -> None:
    dialogues = read(args.file)
    if not args.json:
        print(_overview(dialogues))
        return
    for dialogue in dialogues:
        turns = [{"speaker": turn.speaker, "text": turn.text} for turn in dialogue.turns]
        record = {"id": dialogue.id, "turns": turns, "summaries": dialogue.summaries}
        print(json.dumps(record, ensure_ascii=False))


def _overview(dialogues: list[Dialogue]) -> str:
    def spread(counts: list[int]) -> str:
        return f"{min(counts)} to {max(counts)}, median {median(counts):g}"

    def commonest(names: Counter[str]) -> str:
        shown = [f"{name} ({count})" for name, count in names.most_common(6)]
        return ", ".join(shown + ["..."] * (len(names) > 6)) or "none"

    facts = {
        "dialogues": f"{len(dialogues)}, {sum(not each.turns for each in dialogues)} of them empty",
        "turns": spread([len(each.turns) for each in dialogues]),
        "characters": spread([len(str(each)) for each in dialogues]),
        "speakers": commonest(Counter(name for each in dialogues for name in each.speakers)),
        "summaries": commonest(Counter(role for each in dialogues for role in each.summaries)),
    }
    return "\n".join(f"{name:<12}{fact}" for name, fact in facts.items())
