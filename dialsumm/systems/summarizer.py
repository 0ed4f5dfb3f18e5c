"""A loaded model, for users' own dialogues."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence, Sized
from operator import itemgetter
from typing import NamedTuple

from dialsumm.data.batching import fill
from dialsumm.dialogue import FINAL, SPEAKERS, Dialogue
from dialsumm.errors import UserError, listed
from dialsumm.io.transcripts.turns import parse_turns
from dialsumm.limits import check_speakers
from dialsumm.progress import progress_bar
from dialsumm.rewriting.editor import Editor
from dialsumm.systems.base import Advance, Request, Summary, System

log = logging.getLogger(__name__)

ALL = "all"  # as a role, stands for every role
CHUNK = 2**19  # characters of dialogue that are held, and sorted into batches, at once

Dialogues = Iterable[Dialogue | str] | Dialogue | str


class Result(NamedTuple):
    id: str
    role: str
    summary: str


class Summarizer:
    """What `load` returns."""

    def __init__(self, models: Sequence[System], editor: Editor) -> None:
        self._editor = editor
        self._models = {role: model for model in models for role in model.card.roles}

    @property
    def roles(self) -> list[str]:
        """The roles that it was trained for; "speakers" allows any speaker's name."""
        return list(self._models)

    def summarize(
        self, dialogues: Dialogues, role: str | None = None, *, brief: bool = False
    ) -> list[str]:
        """A summary of each dialogue, in order. The role is by default the whole dialogue's.

        A dialogue too long for the model gets a summary of each part, or with `brief` one of those.
        """
        if role == ALL and ALL not in self._models:
            raise UserError('`summarize` gives one role. For all, use `stream(dialogues, "all")`.')
        return [result.summary for result in self.stream(dialogues, role, brief=brief)]

    def stream(
        self, dialogues: Dialogues, role: str | None = None, *, brief: bool = False
    ) -> Iterator[Result]:
        """The same, read and written a few hundred dialogues at a time. The role may be "all"."""
        given = [dialogues] if isinstance(dialogues, Dialogue | str) else dialogues
        if hasattr(given, "keys") or not isinstance(given, Iterable):  # a record, a table, a path
            raise UserError(
                f"Give dialogues as text or as Dialogue, not as {type(given).__name__}. "
                "`dialsumm.read` gets them from a file."
            )
        parsed = (_as_dialogue(dialogue, number) for number, dialogue in enumerate(given, 1))
        total = len(given) if isinstance(given, Sized) and role != ALL else None
        counts = Counter[str]()
        with progress_bar("Summarizing", total) as bar:
            for requests in self._requests(parsed, role):
                summaries = self._write(requests, brief, bar.update)
                bar.clear()
                for (dialogue, each), summary in zip(requests, summaries, strict=True):
                    counts.update(long=summary.too_long, cut=summary.cut)
                    yield Result(dialogue.id, each, summary.text)
        if counts["long"]:
            log.info("%d summaries are of long dialogues, read in parts.", counts["long"])
        if counts["cut"]:
            limit = next(iter(self._models.values())).card.decode.max_tokens
            log.warning("%d summaries were cut at decode.max_tokens=%d.", counts["cut"], limit)

    def _requests(self, dialogues: Iterable[Dialogue], role: str | None) -> Iterator[list[Request]]:
        """In chunks. A dialogue is tokenized again for each speaker, and so counts again."""
        for chunk in fill(dialogues, _size, CHUNK):
            roles = [self._roles_of(dialogue, role) for dialogue in chunk]
            edited = self._editor.prepare(chunk)
            sized = (
                ((dialogue, each), 0 if each in self._models else size)
                for dialogue, size, own in zip(edited, map(_size, edited), roles, strict=True)
                for each in own
            )
            for batch in fill(sized, itemgetter(1), CHUNK):
                yield [request for request, _ in batch]

    def _roles_of(self, dialogue: Dialogue, role: str | None) -> list[str]:
        known = list(dict.fromkeys(each for entry in self.roles for each in dialogue.expand(entry)))
        role = role or (FINAL if FINAL in self._models else self.roles[0])
        if role in known:
            return [role]
        if role == ALL:
            check_speakers(dialogue.id, sum(each not in self._models for each in known))
            return known
        if role == SPEAKERS:
            raise UserError("The model summarizes by speaker. As the role give a name, or all.")
        owner = f"Dialogue {dialogue.id}" if SPEAKERS in self._models else "The model"
        raise UserError(f"{owner} has no role {role}. Its roles: {listed(known, 20)}.")

    def _write(self, requests: Sequence[Request], brief: bool, advance: Advance) -> list[Summary]:
        models = [self._models.get(role) or self._models[SPEAKERS] for _, role in requests]
        shares = defaultdict(list)
        for index, model in enumerate(models):
            shares[id(model)].append(index)
        found: dict[int, Summary] = {}
        for share in shares.values():
            asked = [requests[index] for index in share]
            written = models[share[0]].summarize(asked, split=True, advance=advance, brief=brief)
            found |= zip(share, written, strict=True)
        return [found[index] for index in range(len(requests))]


def _size(dialogue: Dialogue) -> int:
    return len(str(dialogue)) + 256


def _as_dialogue(dialogue: Dialogue | str, number: int) -> Dialogue:
    if isinstance(dialogue, str):
        return Dialogue(str(number), parse_turns(dialogue))
    if not isinstance(dialogue, Dialogue):
        raise UserError(f"Give dialogues as text or as Dialogue, not as {type(dialogue).__name__}.")
    return dialogue
