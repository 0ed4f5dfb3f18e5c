"""The CSDS corpus's records. Turns come word-segmented, and a summary is a list of sentences."""

from collections.abc import Iterable, Iterator

from dialsumm.dialogue import AGENT, FINAL, USER, Dialogue, Turn
from dialsumm.io.context import Context, SplitDialogue
from dialsumm.io.tables.table import Table, TableRow
from dialsumm.text import close_up_chinese, mended

SUMMARIES = {FINAL: "FinalSumm", USER: "UserSumm", AGENT: "AgentSumm"}


def fits(table: Table) -> bool:
    return "QRole" in table.names


def from_rows(rows: Iterable[TableRow], context: Context) -> Iterator[SplitDialogue]:
    for number, (place, record) in enumerate(rows, 1):
        try:
            speakers = {"Q": (_kept(record["QRole"]), USER), "A": ("客服", AGENT)}
            turns = tuple(
                Turn(*speakers[turn["speaker"]], _kept(close_up_chinese(turn["utterance"])))
                for turn in record["Dialogue"]
            )
            joined = {role: _kept("".join(record.get(key, ()))) for role, key in SUMMARIES.items()}
        except (KeyError, TypeError, AttributeError) as error:
            problem = f"the file has a QRole but does not follow CSDS's schema ({error})."
            raise context.error(problem, place) from error
        name = str(record.get("DialogueID", context.numbered(number)))
        summaries = {role: (text,) for role, text in joined.items() if text}
        yield SplitDialogue(Dialogue(name, turns, summaries))


def _kept(text: str) -> str:
    """As published, so that scores compare with the papers'."""
    return mended(text).strip()
