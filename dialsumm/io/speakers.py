"""The roles that a user gives to speakers."""

import logging
import re
from collections.abc import Mapping
from dataclasses import replace

from dialsumm.dialogue import Turn
from dialsumm.errors import UserError

log = logging.getLogger(__name__)


class SpeakerRoles:
    """A name matches a turn's speaker or its role, in any case. `*` stands for any text."""

    def __init__(self, names: Mapping[str, list[str]]) -> None:
        pairs = [(name, role) for role, given in names.items() for name in given]
        pairs.sort(key=lambda pair: (pair[0] == "*", "*" in pair[0]))  # the most exact first
        self._rules = [
            (name, re.compile(re.escape(name).replace(r"\*", ".*"), re.IGNORECASE), role)
            for name, role in pairs
        ]
        self._unmatched = dict.fromkeys(name for name, _ in pairs)
        self._seen: dict[str, None] = {}

    def assign(self, turn: Turn) -> Turn:
        if len(self._seen) < 10:
            self._seen[turn.speaker] = None
        for name, pattern, role in self._rules:
            if turn.speaker and (pattern.fullmatch(turn.speaker) or pattern.fullmatch(turn.role)):
                self._unmatched.pop(name, None)
                return replace(turn, role=role)
        return turn

    def check(self, source: object) -> None:
        """After the last turn."""
        names = ", ".join(self._unmatched)
        if self._rules and len(self._unmatched) == len(self._rules):
            raise UserError(
                f"No speaker in {source} is {names}. Map speakers as ROLE=NAME, "
                f"with names such as {', '.join(filter(None, self._seen)) or 'Ann'}."
            )
        if names:
            log.warning("No speaker in %s is %s.", source, names)
