"""Singular personal pronouns in a turn, also as they are typed in chat."""

import re
from bisect import bisect
from collections.abc import Iterator
from typing import NamedTuple

from dialsumm.rewriting.english.dictionary import is_function_word, lemmas
from dialsumm.rewriting.english.names import is_given_name

REACH = 80  # characters that a rule sees on each side of a pronoun

FIRST, SECOND, THIRD = ("I",), ("you",), ("he", "she")
BASES = {
    **dict.fromkeys(["i", "me", "my", "mine"], "I"),
    **dict.fromkeys(["you", "u", "your", "ur", "yours"], "you"),
    **dict.fromkeys(["he", "him", "his"], "he"),
    **dict.fromkeys(["she", "her", "hers"], "she"),
}

_PRONOUN = re.compile(
    r"""(?<!\S)\S*?(?:://|www\.)\S* | <[^<>\s]+>       # links and placeholders are passed over,
    | (?<![\w.+-])[\w.+-]+@[\w-]+\.\w[\w.-]*           # and so are mail addresses,
    | (?<![\w-])[\w-]+\.                               # hosts and files, but not `ok.You` or `ok.i`
      (?!(?:(?-i:[A-Z][a-z]+)|i|i?m)\b(?!\.\w))
      \w[\w-]*(?:\.[\w-]+)*(?:/\S*)?
    | (?<![\w@#/=&*\\])(?<!\w['-])
      (?: (?P<subject>i|you|u|he|she)
          (?: '\ ?(?P<clitic>m|re|ve|ll|d|s)
            | (?P<bare>(?<=i)(?:m|ve) | (?<=you)(?:re|ve|ll|d) | (?<=he)s) )
        | (?P<word>"""
    + "|".join(BASES)
    + r""") )
      (?![\w@*] | ['/\\-]\w)                           # neither `u-turn` nor `he/she`
    """,
    re.VERBOSE | re.IGNORECASE,
)
_QUOTATION = re.compile(r'"[^"\n]*"|“[^“”\n]*”')
_APOSTROPHES = str.maketrans("’‘`´", "''''")

# Plurals, and words that only look like pronouns. `_` stands where the pronoun begins.
_OTHERS = re.compile(
    r"""_(?:you|u)\ (?:guys|two|three|2|all|both|lot|people|folks|girls|boys|ladies|kids)\b
    | \b(?:all|both|any|some|each|one|two|three|none|either|neither|many|most|rest|which)
      \ of\ _(?:you|u)\b
    | \b(?:a|the|coal|gold)\ _mine | \b(?:war|chapter|phase)\ _i\b
    | _i(?:,|\ and|\ or|\ to|\ &)\ (?:ii|iii|iv)\b | (?:^|\s)\(?_i\)
    | _he,?\ he\b | \bhe,?\ _he\b
    """,
    re.VERBOSE,
)

# What may be numbered: `type I diabetes`, but `the type I like`.
_LABEL = re.compile(
    r"""\b(?: type|part|class|stage|grade|level|tier|act|book|volume|vol\.?|section|article|title
      | schedule|annex|appendix|table|figure|group|category|division|series|episode|season|mark
      | unit|block|zone|gate|row|room|algebra|calculus|physics|chemistry|letter )\ $""",
    re.VERBOSE | re.IGNORECASE,
)
_NAME = re.compile(r"(\b(?:King|Queen|Pope|Emperor|Empress|Tsar) )?\b([A-Z][a-z]+) $")
_AFTER_NUMERAL = re.compile(r" *(?:$|[.?!;:)]|(?:is|has|does|of(?! course))\b)")


class Pronoun(NamedTuple):
    start: int
    end: int  # after its clitic
    word: str  # in lower case, as are the rest
    clitic: str  # such as the `ll` of `I'll`
    before: str
    after: str

    @property
    def base(self) -> str:
        return BASES[self.word]

    def stands_in(self, phrase: re.Pattern[str]) -> bool:
        """Whether the phrase, which marks a pronoun's place by `_`, is found at this one."""
        clitic = self.clitic and f"'{self.clitic}"
        before, after = (side.replace("_", "-") for side in (self.before, self.after))
        return bool(phrase.search(f"{before}_{self.word}{clitic}{after}"))


def plain(text: str) -> str:
    """With one kind of apostrophe, and every character in its place."""
    return text.translate(_APOSTROPHES)


def find_pronouns(text: str) -> Iterator[Pronoun]:
    """Those for one person. In a quotation `I` and `you` are other people, and are left out."""
    text = plain(text)
    quotation_ends = [end for match in _QUOTATION.finditer(text) for end in match.span()]
    for match in _PRONOUN.finditer(text):
        word = (match["subject"] or match["word"] or "").lower()
        if word not in BASES:
            continue
        start, end = match.span()
        clitic = (match["clitic"] or match["bare"] or "").lower()
        sides = text[max(0, start - REACH) : start], text[end : end + REACH]
        pronoun = Pronoun(start, end, word, clitic, *map(_lower, sides))
        quoted = bisect(quotation_ends, start) % 2 and pronoun.base not in THIRD
        if not (quoted or pronoun.stands_in(_OTHERS) or _is_numeral(pronoun, sides[0])):
            yield pronoun


def _is_numeral(pronoun: Pronoun, before: str) -> bool:
    """As in `Type I` and `Elizabeth I`. `before` has its capitals."""
    if pronoun.word != "i" or pronoun.clitic not in ("", "s"):
        return False
    if label := _LABEL.search(before):
        return label[0].istitle() or not _may_be_subject(pronoun)
    name = _NAME.search(before)
    if name and is_given_name(name[2]) and not is_function_word(name[2]):
        return bool(name[1] or _AFTER_NUMERAL.match(pronoun.after))
    return False


def _may_be_subject(pronoun: Pronoun) -> bool:
    """Whether a verb that suits `I`, or an adverb, comes next."""
    following = re.match(r" +([a-z]+)('t)?", pronoun.after)
    if not following or _AFTER_NUMERAL.match(pronoun.after):
        return False
    word, parts = following[1], lemmas(following[1])
    third_person = word.endswith("s") and word != "was" and word not in parts.get("VERB", ())
    return bool(following[2] or parts.keys() & {"VERB", "AUX", "ADV"}) and not third_person


def _lower(text: str) -> str:
    return text.replace("İ", "I").lower()  # the one letter that grows longer in lower case
