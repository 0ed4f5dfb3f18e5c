"""People, things and places in a turn of English, found by closed classes of words."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from dialsumm.rewriting.english import lexicon
from dialsumm.rewriting.english.usage import Usage
from dialsumm.rewriting.words import BREAK, Word
from dialsumm_eval.common.names import Gender

Forms = tuple[str, str, str]  # a pronoun as subject, object and possessive
HE, SHE = ("he", "him", "his"), ("she", "her", "her")
IT, THEY, THERE = ("it", "it", "its"), ("they", "them", "their"), ("there", "there", "there")
GENDERS = {Gender.MALE: [HE], Gender.FEMALE: [SHE], Gender.EITHER: [HE, SHE]}


class Mention(NamedTuple):
    start: int  # in words
    stop: int
    head: str
    pronouns: list[Forms]  # that could stand for it
    likely: bool = True  # or else it is only a rival to others: a name of unknown kind, say


def mentions(words: Sequence[Word], usage: Usage) -> Iterator[Mention]:
    padded, index = [*words, BREAK, BREAK], 0  # the breaks also stand before the first word
    while index < len(words):
        find = _noun_phrase if words[index].key in lexicon.ARTICLES else _name
        mention = find(padded, index, usage)
        if mention and mention.pronouns:
            yield mention
            if _is_a_place(padded, mention):
                yield Mention(index - 1, mention.stop, mention.head, [THERE])
        index = mention.stop if mention else index + 1


def forms_of(key: str) -> Forms | None:
    """Of a pronoun."""
    return next((forms for forms in (HE, SHE, IT, THEY, THERE) if key in forms), None)


def is_content(word: Word) -> bool:
    return word.key[:1].isalpha() and word.key not in lexicon.FUNCTION_WORDS


def is_plural(word: Word) -> bool:
    return word.key.endswith("s") and not word.key.endswith(("ss", "us"))


def is_possessive(words: Sequence[Word], index: int) -> bool:
    """Of a pronoun. `words` end with a break."""
    if words[index].key == "her":
        return is_content(words[index + 1]) and words[index - 1].key not in lexicon.GIVING
    return words[index].key in ("his", "its", "their")


def _is_a_place(words: Sequence[Word], mention: Mention) -> bool:
    verb, preposition = words[mention.start - 2].key, words[mention.start - 1].key
    visited = verb in lexicon.BEFORE_A_PLACE or (mention.pronouns == [IT] and preposition == "at")
    return preposition in lexicon.LOCATIVES and IT in mention.pronouns and visited


def _noun_phrase(words: Sequence[Word], start: int, usage: Usage) -> Mention | None:
    def continues(word: Word) -> bool:
        return is_content(word) and word.key not in usage.verbs

    run = list(takewhile(continues, words[start + 1 : start + 5]))
    if not run or any(usage.gender(word) for word in run):  # "my friend Ann" is found as Ann
        return None
    person = next((n for n, word in enumerate(run) if word.key in lexicon.PEOPLE), None)
    if person is not None:
        head = run[person].key
        genders, definite = GENDERS[lexicon.PEOPLE[head]], words[start].key not in ("a", "an")
        described = words[start - 1].key in lexicon.COPULAS and (  # "he is a teacher"
            not definite or words[start - 2].key in (*HE, *SHE)
        )
        return Mention(start, start + person + 2, head, [] if described else genders)

    stop, head = start + 1 + len(run), run[-1].key
    if head in lexicon.VAGUE or words[stop].key in ("one", "'s"):
        return Mention(start, stop, head, [])
    before, indefinite = words[start - 1].key, words[start].key in ("a", "an")
    if indefinite and before in lexicon.COPULAS:  # "it is a gift"
        return Mention(start, stop, head, [])
    likely = before not in lexicon.OBLIQUE and len(run) < 4
    return Mention(
        start, stop, head, [THEY if is_plural(run[-1]) else IT], likely and words[stop].key != "of"
    )


def _name(words: Sequence[Word], start: int, usage: Usage) -> Mention | None:
    before, word = words[start - 1], words[start]
    gender = usage.gender(word) or (
        lexicon.PEOPLE[word.key] if word.key in lexicon.PARENTS else None
    )
    if word.key in lexicon.TITLES and word.text.istitle():
        name = start + 1 + (words[start + 1].key == ".")
        genders = GENDERS[lexicon.TITLES[word.key]] * words[name].text.istitle()
        return Mention(start, name + 1, words[name].key, genders)
    if not (gender or usage.is_proper(word)):
        return None
    more = takewhile(lambda x: usage.is_proper(x) or usage.gender(x), words[start + 1 : start + 3])
    stop = start + 1 + len(list(more))
    if not gender:
        if before.key in lexicon.LOCATIVES or word.key in usage.places:
            return Mention(start, stop, word.key, [IT], likely=False)
        gender = Gender.EITHER
    listed = before.key == "," and usage.gender(words[start - 2])
    opens = not (before.key[:1].isalpha() or listed) or before.key in lexicon.GREETINGS
    addressed = (
        opens
        and words[stop].key != "?"
        and not words[stop].key[:1].isalpha()
        and words[stop].key != "'s"
    )
    asks = words[stop].key in ("i", "you", "u", "please") and opens
    likely = not usage.is_proper(word) or bool(usage.gender(word))
    return Mention(start, stop, word.key, [] if addressed or asks else GENDERS[gender], likely)
