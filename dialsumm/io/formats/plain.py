"""Text that is one dialogue: in a fixed layout, or else in free text."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice

from dialsumm.dialogue import Dialogue, Turn
from dialsumm.io.context import Content, Context, SplitDialogue
from dialsumm.io.formats import Format
from dialsumm.io.sources import File
from dialsumm.io.transcripts.layouts import Layout, find_layout
from dialsumm.io.transcripts.turns import free_turns, tidy_lines, turns_by
from dialsumm.limits import MAX_LINES, check_length

_FENCED = re.compile(r"\A(\s*)```\w*(\n.*\n)```\s*\Z", re.DOTALL)  # as copied from Markdown
_ADVICE = 'Write each turn as "Ann: hi", or give --format text to take such lines for speech.'


def one_dialogue(
    turns_in: Callable[[str, Context], Iterable[Turn]],
) -> Callable[[File, Context], Content]:
    """A format's `read`, from a function that splits the file's text into turns."""

    def read(file: File, context: Context) -> Content:
        lines = list(islice(file.lines(context.encoding), MAX_LINES + 1))
        check_length(file.origin, lines=len(lines))
        turns = tuple(turns_in(_FENCED.sub(r"\1\2", "".join(lines)), context))
        return [SplitDialogue(Dialogue(context.name, turns))] if turns else []

    return read


def transcript_turns(text: str, context: Context, forced: bool = False) -> Iterable[Turn]:
    """Free text is refused where it shows a layout that is not known, unless it is `forced`."""

    def refusal(index: int) -> Exception:
        number, line = [each for each in enumerate(text.splitlines(), 1) if each[1].strip()][index]
        problem = f'the layout of "{line[:60]}" is not supported. {_ADVICE}'
        return context.error(problem, f"line {number}")

    if layout := find_layout(text := tidy_lines(text)):
        return spoken(layout, text, context)
    return free_turns(text, None if forced else refusal)


def spoken(layout: Layout, text: str, context: Context) -> Iterator[Turn]:
    """What nobody said is reported."""
    for line, turn in turns_by(layout, text):
        if turn.speaker:
            yield turn
        else:
            context.skip(f"line {line}", f'nobody says "{turn.text.splitlines()[0][:40]}"')


TEXT = Format(
    one_dialogue(transcript_turns),
    (".txt", ".md", ".log", ".docx"),
    lambda head, _: any(map(find_layout, head[:1])),  # `["Ann"] 10:30:05` is no JSON
)
FORCED_TEXT = Format(one_dialogue(partial(transcript_turns, forced=True)))
