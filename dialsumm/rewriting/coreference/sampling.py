"""Training windows for the network, drawn afresh each time from a small corpus.

Names and genders are redrawn, and some pronouns become names: the corpus has too few of them
for the network to learn anything but its characters otherwise.
"""

import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate, chain, count, pairwise
from typing import Any, NamedTuple

import numpy as np

from dialsumm.rewriting.coreference.corpora import Document
from dialsumm.rewriting.coreference.tokenizing import LABEL, DialogueWord, dialogue_words, pieces_of
from dialsumm.rewriting.english.dictionary import is_common_word, is_function_word
from dialsumm.rewriting.english.names import is_given_name, names_for
from dialsumm.rewriting.english.pronouns import BASES, THIRD

STEP_TOKENS = 768
MAX_SPAN = 20  # the tokens of a mention
AT_HE_OR_SHE = 0.85  # the share of windows that are placed round such a pronoun
SWAPPED = 0.4  # of people, whose gender changes
NAMED = 0.6  # of people without a name, who get one
PRESENT = 0.25  # of passages, in which one who is spoken of also speaks
UNCAPITALISED = 0.1  # of names, which are typed in lower case as in chat

_OPPOSITES = {"he": "she", "him": "her", "his": "her", "himself": "herself"}
_OPPOSITES |= {"she": "he", "herself": "himself", "hers": "his"}
_GENDERED = re.compile(
    r"\b(?:mr|mrs|ms|miss|sir|m[ou]m|mommy|mother|dad|daddy|father|\w*m[ae]n|guy|lady|boy\w*|girl\w*"
    r"|son|daughter|brother|sister|husband|hubby|wife|aunt|uncle|grand\w+|niece|nephew)\b",
    re.IGNORECASE,
)


class Span(NamedTuple):
    first: int
    last: int
    entity: str


class Passage(NamedTuple):
    words: list[str]
    spans: list[Span]  # over words; a speaker's label is a mention of the speaker


class Window(NamedTuple):
    ids: np.ndarray
    mentions: np.ndarray  # [n, 4]: first and last token, entity from 1, whether it is `he` or `she`

    @property
    def size(self) -> int:
        return len(self.ids)

    @property
    def loss_terms(self) -> int:
        return max(1, len(self.mentions))


def draw_batches(
    corpora: Sequence[Sequence[Document]], tokenizer: Any, sizes: Sequence[int], seed: int
) -> Iterator[list[Window]]:
    """Without end. Each corpus gives an equal share. A batch has one size, and so no padding."""
    samplers, generator = list(map(WindowSampler, corpora)), random.Random(seed)
    for step in count():
        size = generator.choice(sizes)
        rows = range(step, step + STEP_TOKENS // size)
        yield [samplers[row % len(samplers)].draw(tokenizer, size, generator) for row in rows]


class WindowSampler:
    def __init__(self, documents: Sequence[Document]) -> None:
        self.passages = [_passage(document) for document in documents]
        self._mentions = [(each, span) for each in self.passages for span in each.spans]
        self._pronouns = [pair for pair in self._mentions if _gender(pair[0].words, pair[1])]

    def draw(self, tokenizer: Any, size: int, generator: random.Random) -> Window:
        """Exactly `size` tokens. Short dialogues follow one another, as topics do in a long one."""
        ids, mentions, entities = [tokenizer.cls_token_id], [], dict[tuple[int, str], int]()
        while len(ids) < size - 1:
            at_pronoun = self._pronouns and generator.random() < AT_HE_OR_SHE
            passage, span = generator.choice(self._pronouns if at_pronoun else self._mentions)
            start = max(0, span.first - int(size * generator.uniform(0.25, 0.75)))
            words, spans = _vary(_cut(passage, start, start + size), generator)
            pieces = pieces_of(tokenizer, words)
            starts = list(accumulate(map(len, pieces), initial=len(ids)))
            ids += chain.from_iterable(pieces)
            for span in spans:
                first, last = starts[span.first], starts[span.last + 1] - 1
                if last < min(size - 1, first + MAX_SPAN):
                    entity = entities.setdefault((starts[0], span.entity), len(entities) + 1)
                    mentions.append((first, last, entity, bool(_gender(words, span))))
        ids[size - 1 :] = [tokenizer.sep_token_id]
        return Window(np.array(ids, np.int32), np.array(mentions, np.int32).reshape(-1, 4))


def _passage(document: Document) -> Passage:
    words = dialogue_words(document.dialogue)
    firsts = {(word.turn, word.start): index for index, word in reversed(list(enumerate(words)))}
    lasts = {(word.turn, word.end): index for index, word in enumerate(words)}
    spans = [
        Span(firsts[turn, start], lasts.get((turn, end), -1), entity)
        for turn, start, end, entity in document.mentions
        if (turn, start) in firsts
    ]
    # Where a corpus has `he's` as one token, the mention is still `he`.
    spans = [span._replace(last=span.first) if _contracted(words, span) else span for span in spans]
    entities = document.speaker_entities()
    for number, turn in enumerate(document.dialogue.turns):
        if turn.speaker:
            entity = entities.get(turn.speaker, f"speaker {turn.speaker}")
            spans.append(Span(firsts[number, LABEL], lasts[number, LABEL] - 1, entity))
    distinct = {span[:2]: span for span in spans if span.first <= span.last}
    return Passage([word.text for word in words], sorted(distinct.values()))


def _contracted(words: Sequence[DialogueWord], span: Span) -> bool:
    first, last = words[span.first].text, words[span.last].text
    return span.last == span.first + 1 and first.lower() in BASES and last.startswith("'")


def _cut(passage: Passage, start: int, end: int) -> Passage:
    spans = [
        Span(first - start, last - start, entity)
        for first, last, entity in passage.spans
        if start <= first and last < end
    ]
    return Passage(passage.words[start:end], spans)


def _vary(passage: Passage, generator: random.Random) -> Passage:
    if generator.random() < PRESENT:
        passage = _give_a_turn(passage, generator)
    old, words = passage.words, list(passage.words)
    chains = defaultdict(list)
    for span in passage.spans:
        chains[span.entity].append(span)
    for spans in chains.values():
        pronouns = [span.first for span in spans if _gender(old, span)]
        labels = [span.first for span in spans if _is_label(old, span)]
        names = [span.first for span in spans if _is_name(old[span.first])]
        text = " ".join(" ".join(old[first : last + 1]) for first, last, _ in spans)
        gendered = _GENDERED.search(text)
        if not (pronouns or labels or (names and not gendered)):
            continue
        gender = BASES[old[pronouns[0]].lower()] if pronouns else generator.choice(THIRD)
        keeps_name = not names and not all(is_common_word(old[span.first]) for span in spans)
        if pronouns and not (gendered or keeps_name) and generator.random() < SWAPPED:
            gender = _OPPOSITES[gender]
            for span in spans:
                words[span.first] = _opposite(old, span.first)
        name = generator.choice(_names(gender))
        if not (names or labels or keeps_name) and generator.random() < NAMED:
            names = [index for index in pronouns if words[index].lower() in (*THIRD, "him")][:1]
        typed = name.lower() if generator.random() < UNCAPITALISED else name
        for index in names + labels:
            words[index] = name if index in labels else typed
    return Passage(words, passage.spans)


def _give_a_turn(passage: Passage, generator: random.Random) -> Passage:
    """Someone who is spoken of becomes the speaker of a turn in which no pronoun would change."""
    words, spans = passage
    people = [span.entity for span in spans if _gender(words, span)]
    labels = [span for span in spans if _is_label(words, span)]
    free = [
        label
        for label, following in pairwise(labels)
        if not any(word.lower() in BASES for word in words[label.first : following.first])
    ]
    if not (people and free):
        return passage
    chosen = generator.choice(free)
    label = chosen._replace(entity=generator.choice(people))
    return Passage(words, [label if span == chosen else span for span in spans])


@cache
def _names(gender: str) -> list[str]:
    """The names of one gender alone, with the frequent ones about as likely as all the rest."""
    names, frequent = names_for(gender), names_for(gender, frequent=True)
    return names + frequent * (len(names) // len(frequent))


def _gender(words: Sequence[str], span: Span) -> str:
    """`he` or `she` for a mention that is such a pronoun, and else nothing."""
    base = BASES.get(words[span.first].lower(), "") if span.first == span.last else ""
    return base if base in THIRD else ""


def _is_name(word: str) -> bool:
    is_ordinary = is_function_word if word.istitle() else is_common_word
    return is_given_name(word) and not is_ordinary(word)


def _is_label(words: Sequence[str], span: Span) -> bool:
    return words[span.last + 1 : span.last + 2] == [":"] and not words[span.last].isdigit()


def _opposite(words: Sequence[str], index: int) -> str:
    word, following = words[index], "".join(words[index + 1 : index + 2])
    if word.lower() == "her":
        owns = following.isalpha() and not is_function_word(following)
        other = "his" if owns else "him"
    else:
        other = _OPPOSITES.get(word.lower(), word)
    return other.capitalize() if word.istitle() else other
