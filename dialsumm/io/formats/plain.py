"""Text that is one dialogue: in a fixed layout, or else in free text."""

from collections.abc import Callable, Iterable
from itertools import islice

from dialsumm.dialogue import Dialogue, Turn
from dialsumm.io.context import Content, Context, SplitDialogue
from dialsumm.io.formats import Format
from dialsumm.io.sources import File
from dialsumm.io.transcripts.turns import parse_turns
from dialsumm.limits import MAX_LINES, check_length


def one_dialogue(
    turns_in: Callable[[str, Context], Iterable[Turn]],
) -> Callable[[File, Context], Content]:
    """A format's `read`, from a function that splits the file's text into turns."""

    def read(file: File, context: Context) -> Content:
        lines = list(islice(file.lines(context.encoding), MAX_LINES + 1))
        check_length(file.origin, lines=len(lines))
        turns = tuple(turns_in("".join(lines), context))
        return [SplitDialogue(Dialogue(context.name, turns))] if turns else []

    return read


TEXT = Format(one_dialogue(lambda text, _: parse_turns(text)), (".txt", ".md", ".log"))
