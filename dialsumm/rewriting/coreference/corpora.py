"""Dialogues with gold coreference: CoNLL-U as GUM has it, and JSON lines as MuDoCo has them."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from dialsumm.dialogue import Dialogue, Turn
from dialsumm.errors import UserError, first_line
from dialsumm.rewriting.english.pronouns import BASES, FIRST
from dialsumm.text import read_lines, read_text

_BRACKET = re.compile(r"\((?P<opens>[^-()]+)[^()]*(?P<closed>\))?|(?P<closes>[^()]+)\)")


class GoldMention(NamedTuple):
    turn: int
    start: int
    end: int
    entity: str


class Document(NamedTuple):
    dialogue: Dialogue
    mentions: list[GoldMention]

    def text(self, mention: GoldMention) -> str:
        return self.dialogue.turns[mention.turn].text[mention.start : mention.end]

    def speaker_entities(self) -> dict[str, str]:
        """For each speaker, the entity that they most often call `I`."""
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for mention in self.mentions:
            if BASES.get(self.text(mention).lower()) in FIRST:
                counts[self.dialogue.turns[mention.turn].speaker][mention.entity] += 1
        return {speaker: each.most_common(1)[0][0] for speaker, each in counts.items()}


class _Token(NamedTuple):
    speaker: str
    text: str
    space: str = " "


def read_corpus(path: Path) -> list[Document]:
    """The documents of a file, or of all such files in a folder."""
    if not path.exists():
        raise UserError(f"{path} does not exist.")
    documents: list[Document] = []
    for file in sorted(path.iterdir()) if path.is_dir() else [path]:
        try:
            documents += _READERS[file.suffix](file) if file.suffix in _READERS else []
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise UserError(
                f"Cannot read coreference from {file} ({first_line(error)}). {_FORMATS}"
            ) from error
    if not any(document.mentions for document in documents):
        raise UserError(f"{path} holds no coreference annotation. {_FORMATS}")
    return documents


def _read_conllu(path: Path) -> Iterator[Document]:
    for text in re.split(r"(?m)^(?=# newdoc)", read_text(path)):
        if text.strip():
            yield _conllu_document(path.stem, text)


def _conllu_document(name: str, text: str) -> Document:
    import conllu
    from conllu.exceptions import ParseException

    try:
        sentences = conllu.parse(text)
    except ParseException as error:
        raise ValueError(error) from error
    tokens: list[_Token] = []
    spans, opened = [], defaultdict(list)
    for sentence in sentences:
        speaker = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", sentence.metadata.get("speaker", ""))
        joined: dict[int, bool] = {}  # the parts of a word such as `he's`
        for token in sentence:
            number, misc = token["id"], token["misc"] or {}
            tight = misc.get("SpaceAfter") == "No"
            if not isinstance(number, int):
                first, kind, last = number
                if kind == "-":
                    joined = {each: each < last or tight for each in range(first, last + 1)}
                continue
            for bracket in _BRACKET.finditer(misc.get("Entity") or ""):
                entity = bracket["opens"] or bracket["closes"]
                if bracket["opens"]:
                    opened[entity].append(len(tokens))
                if (bracket["closed"] or bracket["closes"]) and opened[entity]:
                    spans.append((opened[entity].pop(), len(tokens), entity))
            tokens.append(_Token(speaker, token["form"], "" if joined.get(number, tight) else " "))
    return _document(name, tokens, spans)


def _read_jsonlines(path: Path) -> Iterator[Document]:
    for record in map(json.loads, filter(str.strip, read_lines(path))):
        words = [word for sentence in record["sentences"] for word in sentence]
        speakers = [speaker for sentence in record.get("speakers", ()) for speaker in sentence]
        tokens = [_Token(*each) for each in zip(speakers or [""] * len(words), words, strict=True)]
        spans = [
            (first, last, str(entity))
            for entity, cluster in enumerate(record["clusters"])
            for first, last in cluster
        ]
        yield _document(str(record.get("doc_key", path.stem)), tokens, spans)


def _document(name: str, tokens: list[_Token], spans: Iterable[tuple[int, int, str]]) -> Document:
    """A speaker's consecutive tokens form a turn. A span has its first and its last token."""
    turns: list[tuple[str, list[str]]] = []
    places, at = [], 0
    for speaker, text, space in tokens:
        if not turns or turns[-1][0] != speaker:
            turns.append((speaker, []))
            at = 0
        places.append((len(turns) - 1, at, at + len(text)))
        turns[-1][1].append(text + space)
        at += len(text + space)
    mentions = [
        GoldMention(places[first][0], places[first][1], places[last][2], entity)
        for first, last, entity in spans
        if places[first][0] == places[last][0]
    ]
    joined = (Turn(speaker, speaker, "".join(parts).rstrip()) for speaker, parts in turns)
    return Document(Dialogue(name, tuple(joined)), sorted(mentions))


_READERS: dict[str, Callable[[Path], Iterator[Document]]] = {
    ".conllu": _read_conllu,
    ".jsonlines": _read_jsonlines,
    ".jsonl": _read_jsonlines,
}
_FORMATS = (
    "Give .conllu files with Entity= marks, or .jsonlines files with sentences, speakers and "
    "clusters."
)
