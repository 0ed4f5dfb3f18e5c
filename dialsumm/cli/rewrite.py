"""Show each turn before and after ReWriteSum's edits."""

import argparse
from collections.abc import Sequence
from itertools import batched

from dialsumm.cli import reading
from dialsumm.cli.inspect import as_json
from dialsumm.dialogue import Dialogue
from dialsumm.rewriting.edits import Edit, edited, splice

CHUNK = 256  # dialogues edited before they are printed


def add_arguments(parser: argparse.ArgumentParser) -> None:
    reading.add_input(parser)
    add = parser.add_argument
    add("--model", metavar="RUN", help="a ReWriteSum run or model, or a rewriter's run")
    add("--threshold", type=float, help="the confidence that a rewrite needs, from 0 to 1")
    add(
        "--resolver",
        choices=["structure", "fastcoref"],
        help="replace pronouns with names (default: structure, unless there is a --model)",
    )
    add("--coref-model", metavar="MODEL", help="fastcoref's (default: biu-nlp/f-coref)")
    add("--json", action="store_true", help="print each edited dialogue, as `inspect --json` does")


def run(args: argparse.Namespace) -> None:
    dialogues = reading.dialogues(args)

    from dialsumm.runs.loading import load_editor

    editor = load_editor(args.model, args.threshold, args.resolver, args.coref_model)
    for chunk in batched(dialogues, CHUNK):
        for dialogue, edits in zip(chunk, editor.edits(chunk), strict=True):
            if args.json:
                print(as_json(edited(dialogue, edits)))
            else:
                print(_compared(dialogue, edits), end="\n\n")


def _compared(dialogue: Dialogue, edits: Sequence[Sequence[Edit]]) -> str:
    """Like a diff: an edited turn stands twice, with what goes and what comes in brackets."""
    lines = [f"# {dialogue.id}"]
    for turn, changes in zip(dialogue.turns, edits, strict=True):
        label = str(turn).removesuffix(turn.text)
        if changes:
            lines.append(f"- {label}{splice(turn.text, changes, lambda old, _: _marked(old))}")
            lines.append(f"+ {label}{splice(turn.text, changes, lambda _, new: _marked(new))}")
        else:
            lines.append(f"  {turn}")
    return "\n".join(line.replace("\n", "\n    ") for line in lines)


def _marked(text: str) -> str:
    return text.replace(text.strip(), f"[{text.strip()}]", 1) if text.strip() else text
