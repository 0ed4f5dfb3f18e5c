"""JSON records as dialogues: SAMSum, DialogSum, CSDS, and summaries by role."""

import re
from collections.abc import Mapping
from typing import Any

from dialsumm.data.text import close_up_chinese
from dialsumm.data.turns import parse_turns
from dialsumm.dialogue import AGENT, FINAL, USER, Dialogue, Turn
from dialsumm.errors import UserError

_SUMMARY_KEY = re.compile(r"(?:(?P<role>.+)_)?summary\d*", re.IGNORECASE)
_SURROGATE = re.compile("[\ud800-\udfff]")
_CSDS_SUMMARIES = {FINAL: "FinalSumm", USER: "UserSumm", AGENT: "AgentSumm"}


def from_record(record: Any, default_id: str) -> Dialogue:
    if not isinstance(record, Mapping):
        raise UserError('expected an object such as {"dialogue": "Ann: hi", "summary": "..."}.')
    record = _mended(record)
    if "QRole" in record:
        return _from_csds(record, default_id)

    fields = {key.lower(): value for key, value in record.items()}
    if "dialogue" not in fields:
        raise UserError(f'no "dialogue" among its keys ({", ".join(record)}).')
    if not isinstance(fields["dialogue"], str | None):
        raise UserError('"dialogue" must be text, with a line of "Speaker: text" for each turn.')
    name = fields.get("id", fields.get("fname"))
    turns = parse_turns(fields["dialogue"] or "")
    return Dialogue(default_id if name is None else str(name), turns, _summaries(record))


def _mended(value: Any) -> Any:
    """JSON can spell half an emoji, as in a truncated tweet. No tokenizer or file accepts one."""
    if isinstance(value, Mapping):
        return {_mended(key): _mended(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_mended, value))
    return _SURROGATE.sub("\ufffd", value) if isinstance(value, str) else value


def _summaries(record: Mapping[str, Any]) -> dict[str, tuple[str, ...]]:
    """From `summary`, `summary1`, ..., from `ROLE_summary`, and from `summaries` by role."""
    by_role = record.get("summaries") or {}
    given = list(by_role.items()) if isinstance(by_role, Mapping) else [(FINAL, by_role)]
    for key, value in record.items():
        if match := _SUMMARY_KEY.fullmatch(key):
            given.append((match["role"] or FINAL, value))

    summaries: dict[str, tuple[str, ...]] = {}
    for role, value in given:
        texts = value if isinstance(value, list) else [value]
        if not all(isinstance(text, str | None) for text in texts):
            raise UserError(f"the {role} summary must be text, or a list of texts.")
        if references := tuple(text.strip() for text in texts if text and text.strip()):
            summaries[role] = summaries.get(role, ()) + references
    return summaries


def _from_csds(record: Mapping[str, Any], default_id: str) -> Dialogue:
    """Turns come word-segmented, and a summary is a list of its sentences."""
    speakers = {"Q": (record["QRole"], USER), "A": ("客服", AGENT)}
    try:
        turns = tuple(
            Turn(*speakers[turn["speaker"]], close_up_chinese(turn["utterance"]).strip())
            for turn in record["Dialogue"]
        )
        joined = {role: "".join(record.get(key, ())) for role, key in _CSDS_SUMMARIES.items()}
    except (KeyError, TypeError) as error:
        raise UserError(f"it has a QRole but does not follow CSDS's schema ({error}).") from error
    summaries = {role: (text.strip(),) for role, text in joined.items() if text.strip()}
    return Dialogue(str(record.get("DialogueID", default_id)), turns, summaries)
