"""Which column, or key, holds what: by the usual names, or as the user maps them."""

import re
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache

from dialsumm.dialogue import FINAL
from dialsumm.errors import UserError, listed, suggestion
from dialsumm.io.transcripts.turns import ROLES

NONE = "none"  # mapped to a field, says that no column holds it
NO_SPEAKER = f"no column names a speaker. If it is a monologue, map speaker={NONE}"


def _joined(starts: str, ends: str) -> str:
    return " ".join(start + end for start in starts.split() for end in ends.split())


_TALKS = "conversation conv convo dialogue dialog chat 对话 会话"
_OCCASIONS = "ticket session thread call case meeting interaction transcript encounter 工单"
_NUMBERS = "id no nr num number key ref 编号 号"
_PEOPLE = "speaker author sender participant"

# For each field its names, as `key` spells them. A name in an earlier group wins.
USUAL = {
    field: [set(group.split()) for group in groups]
    for field, groups in {
        "id": [
            _joined(_TALKS, _NUMBERS),
            _joined(_OCCASIONS, _NUMBERS),
            f"{_TALKS} {_OCCASIONS}",
            "id fname 编号",
            "file filename uid uuid key",
        ],
        "dialogue": [
            "dialogue dialog 对话 对话内容",
            "conversation conversations transcript transcription messages turns utterances utt",
            "dialoguetext conversationtext transcripttext chatlog chathistory chat comments",
        ],
        "speaker": [
            "speaker speakers speakername 说话人 发言人",
            "author authorname sender sendername from fromname sentby who character 发送者 发送人",
            "participant speakerlabel person username user name displayname 姓名",
            _joined(f"{_PEOPLE} user", "id email"),
        ],
        "role": [f"role 角色 {_joined(f'{_PEOPLE} user', 'role type')}", "party inbound direction"],
        "text": [
            "text utterance 内容 文本",
            f"message content body 消息 消息内容 {_joined('message msg', 'text body content')}",
            "msg comment commentbody sentence line speech said value",
            "input document",
        ],
        "order": [
            f"turn 轮次 {_joined('turn utterance', 'no num number index idx order')}",
            "seq sequence position order messageindex messagenumber turnid utteranceid",
        ],
        "time": [
            "timestamp timestampms datetime sentat createdat createddatetime 时间 发送时间",
            "time ts created sent start starttime messagetime",
            "date",
        ],
        "split": ["split"],
        "prediction": [
            "prediction predictions predicted predict pred preds hypothesis candidate output "
            f"generated generatedtext {_joined('predicted generated model system', 'summary')}",
        ],
    }.items()
}
_ALL_USUAL = {name for groups in USUAL.values() for group in groups for name in group}
_OTHER_SUMMARIES = {"reference", "references", "target", "abstract", "highlights", "摘要", "总结"}
_WHOLE = {"", FINAL, "gold", "reference", "overall", *_TALKS.split(), *_OCCASIONS.split()}
_SUMMARY = re.compile(
    r"(?P<role>.*?)[ _-]?summary(?:[ _-]?(?:\d+|text))?"
    r"|summary[ _(-]{1,2}(?P<after>user|customer|agent|patient|doctor|final)\)?",
    re.IGNORECASE,
)
_NO_ROLE = {"has", "is", "needs"}


@lru_cache(maxsize=4096)
def key(name: str) -> str:
    """The same for `Ticket ID`, `ticket_id` and `ticketId`. A path's index keeps its sign."""
    return re.sub(r"(?!(?<=\.)-\d)[\W_]", "", name).casefold() or name.strip()


class Columns:
    def __init__(self, mapped: Mapping[str, list[str]]) -> None:
        for field in mapped:
            if field not in USUAL and not _SUMMARY.fullmatch(field):
                known = [*USUAL, "summary", "ROLE_summary"]
                raise UserError(
                    f"Columns are mapped as FIELD=COLUMN, and {field} is no field."
                    f"{suggestion(field, known)} The fields: {', '.join(known)}."
                )
        self._mapped = {field: set(map(key, names)) for field, names in mapped.items()}
        self.given = [(f, name) for f in mapped for name in mapped[f] if key(name) != NONE]
        self.paths = [name for _, name in self.given if "." in name]
        # The predictions' column is sought in their file alone: the references' may have its name.
        sought = [pair for pair in self.given if pair[0] != "prediction"]
        self._taken = {key(name) for _, name in sought}
        self._starts = self._taken | {key(path.partition(".")[0]) for _, path in sought}
        # Those that have yielded nothing so far. Once found, each has the paths that lead on.
        self.idle: dict[tuple[str, str], list[str] | None] = dict.fromkeys(sought)
        self.unused: dict[str, None] = {}  # of the tables of dialogues read so far
        self._summaries = {
            name: role
            for field, names in self._mapped.items()
            if (role := summary_role(field))
            for name in names
        }

    def is_mapped(self, field: str) -> bool:
        return field in self._mapped

    def is_taken(self, name: str) -> bool:
        """Whether the user mapped this column."""
        return key(name) in self._taken or key(name) in self._mapped.get("prediction", ())

    def maps_any(self, names: Iterable[str]) -> bool:
        """Whether the user mapped one of these, or a path into one. No detection overrules that."""
        return not self._starts.isdisjoint(map(key, names))

    def candidates(self, field: str, names: Collection[str]) -> list[str]:
        """The names that have the best claim to hold a field."""
        mapped = self._mapped.get(field, set())
        if NONE in mapped:
            return []
        for group in (mapped, *(group - self._taken for group in USUAL[field])):
            if found := [name for name in names if key(name) in group]:
                return found
        return []

    def find(self, field: str, names: Collection[str]) -> str | None:
        found = self.candidates(field, names)
        if len(found) > 1:
            raise self.unclear(f"{' or '.join(found)} could be the {field}", names, field)
        return found[0] if found else None

    def summaries(self, names: Collection[str]) -> dict[str, str]:
        """The columns of summaries, each with its role."""
        mapped = {name: role for name in names if (role := self._summaries.get(key(name)))}
        free = [name for name in names if key(name) not in self._taken]
        usual = {name: role for name in free if (role := summary_role(name))}
        usual = usual or {name: FINAL for name in free if key(name) in _OTHER_SUMMARIES}
        replaced = {self._summaries[NONE]} if NONE in self._summaries else set()
        replaced.update(mapped.values())
        return mapped | {name: role for name, role in usual.items() if role not in replaced}

    def knows(self, name: str) -> bool:
        known = key(name) in _ALL_USUAL or self.is_taken(name)
        return known or bool(self.summaries([name]))

    def left_out(self, names: Collection[str], fields: Iterable[str] = USUAL) -> list[str]:
        """The columns that hold none of these fields and no summary, and start no path."""
        used = [name for field in fields for name in self.candidates(field, names)]
        used += [*self.summaries(names), *(name for name in names if key(name) == "id")]
        return [name for name in names if name not in used and not self.maps_any([name])]

    def check_found(self, names: Collection[str]) -> None:
        """A mapped column may be in the summaries' file, which is read first."""
        unseen = [name for (_, name), paths in self.idle.items() if paths is None]
        for name in (name for name in unseen if key(name) not in map(key, names)):
            raise UserError(
                f"there is no column {name}.{suggestion(name, names)} {self._listing(names)}"
            )

    def check_yield(self, source: object) -> None:
        """After the last row."""
        for (field, name), paths in self.idle.items():
            others = listed([*(paths or ()), *self.unused], 40)
            advice = f"Map another column: {others}" if others else "Leave it out"
            raise UserError(f"{source}: {field}={name} yields nothing. {advice}.")

    def unclear(self, problem: str, names: Collection[str], *fields: str) -> UserError:
        mapping = ",".join(f"{field}=COLUMN" for field in fields)
        return UserError(
            f"{problem}. {self._listing(names)} Map them with --columns {mapping} "
            "(data.columns in a recipe)."
        )

    def _listing(self, names: Collection[str]) -> str:
        unused = self.left_out(names := [name[:80] for name in names])
        some = f" Unused: {listed(unused, 40)}." if 0 < len(unused) < len(names) else ""
        return f"The columns found: {listed(names, 40) or NONE}.{some}"


@lru_cache(maxsize=4096)
def summary_role(name: str) -> str | None:
    """A role is kept as written, since it may be a speaker's name."""
    match = _SUMMARY.fullmatch(name.strip()) if len(name) < 80 else None
    if match is None:
        return FINAL if key(name) == "summaries" else None
    role = match["role"] or match["after"] or ""
    if role.lower() in _NO_ROLE:
        return None
    return FINAL if role.lower() in _WHOLE else role.lower() if role.lower() in ROLES else role
