"""Show how dialogues are read, and their statistics."""

import argparse
import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from hashlib import blake2b
from itertools import combinations

from dialsumm.cli import reading
from dialsumm.dialogue import Dialogue
from dialsumm.errors import listed
from dialsumm.io.context import SplitDialogue
from dialsumm.io.holdout import SPLITS
from dialsumm.io.reader import Reader

SHOWN = 50  # skipped rows


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print each dialogue as understood")
    reading.add_input(parser)


def run(args: argparse.Namespace) -> None:
    if args.json:
        for dialogue in reading.dialogues(args):
            print(as_json(dialogue))
        return
    skipped: list[str] = []
    reader = Reader(reading.options(args), skipped.append)
    if args.split:
        facts = _facts(map(SplitDialogue, reader.dialogues(args.file, args.split)))
    else:
        facts = _facts(reader.with_splits(args.file))
    facts["unused"] = listed(reader.columns.unused, SHOWN) or "none"
    shown = skipped[:SHOWN] + ["..."] * (len(skipped) > SHOWN)
    facts["skipped"] = "\n  ".join([str(len(skipped) or "none"), *shown])
    print("\n".join(f"{name:<12}{fact}" for name, fact in facts.items()))


def as_json(dialogue: Dialogue) -> str:
    turns = [{"speaker": turn.speaker, "text": turn.text} for turn in dialogue.turns]
    record = {"id": dialogue.id, "turns": turns, "summaries": dialogue.summaries}
    return json.dumps(record, ensure_ascii=False)


def _facts(dialogues: Iterable[SplitDialogue]) -> dict[str, str]:
    turns, characters, summary_characters = (list[int]() for _ in range(3))
    ids, speakers, roles, summaries, splits = (Counter[str]() for _ in range(5))
    texts = defaultdict[str, Counter[bytes]](Counter)  # by split
    for dialogue, split in dialogues:
        text = str(dialogue)
        turns.append(len(dialogue.turns))
        characters.append(len(text))
        summary_characters += map(len, dialogue.references)
        ids[f"{split} {dialogue.id}"] += 1
        splits[split or "none"] += 1
        speakers.update(dialogue.speakers)
        roles.update({turn.role for turn in dialogue.turns if turn.role != turn.speaker})
        summaries.update(dialogue.summaries.keys())
        if text:
            texts[split or "none"][blake2b(text.encode(), digest_size=12).digest()] += 1

    repeats = [f"{sum(each.total() - len(each) for each in texts.values())} dialogues"]
    repeats.append(f"{ids.total() - len(ids)} ids")
    for earlier, later in combinations([split for split in SPLITS if split in splits], 2):
        shared = sum(count for text, count in texts[later].items() if text in texts[earlier])
        repeats.append(f"{shared} of {later} in {earlier}")
    lengths = f"; {_spread(summary_characters)} characters" if summaries else ""
    return {
        "dialogues": f"{len(turns)}, {turns.count(0)} of them empty",
        "splits": "none" if list(splits) == ["none"] else _commonest(splits),
        "turns": _spread(turns),
        "characters": _spread(characters),
        "speakers": _commonest(speakers),
        "roles": _commonest(roles),
        "summaries": _commonest(summaries) + lengths,
        "repeats": ", ".join(repeats),
    }


def _spread(counts: Sequence[int]) -> str:
    from statistics import median

    return f"{min(counts)} to {max(counts)}, median {median(counts):.10g}"


def _commonest(names: Counter[str]) -> str:
    """Each with its number of dialogues."""
    ranked = sorted(names.items(), key=lambda item: (-item[1], item[0]))
    shown = [f"{name} ({count})" for name, count in ranked[:6]]
    return ", ".join(shown + [f"{len(names) - 6} more"] * (len(names) > 6)) or "none"
