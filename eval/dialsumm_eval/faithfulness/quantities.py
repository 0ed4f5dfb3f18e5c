"""Numbers, amounts, times and dates, as what they may mean, however they are written."""

import unicodedata
from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from itertools import permutations

import regex

# One way to understand a phrase: "12.05" is the number, {5 past 12}, or {12, May}.
Reading = set[Hashable]

_UNITS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
fifteen sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = """zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh
twelfth thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"""
_HAN = "零一二三四五六七八九十百千万"
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 1000, "million": 10**6, "billion": 10**9}
_SHORT_SCALES = {"k": 1000, "grand": 1000, "m": 10**6, "mln": 10**6, "bn": 10**9}
_WORDS = {
    **{word: n for n, word in enumerate(_UNITS.split())},
    **{word: 10 * n for n, word in enumerate(_TENS.split(), 2)},
    **{word: n for n, word in enumerate(_ORDINALS.split())},
    **_SCALES,
    "thirtieth": 30,
    **{sign: int(unicodedata.numeric(sign)) for sign in _HAN},
    "两": 2,
}
_COUNTED = {"one", "two", "three", "first", "second", "third"}
_CURRENCIES = {
    sign: names.split()[0]
    for names in (
        "$ usd dollar dollars buck bucks",
        "€ eur euro euros",
        "£ gbp pound pounds quid",
        "¥ rmb yuan yen 元 块",
        "zł pln zloty zlotys zl",
    )
    for sign in names.split()
}
_MONTHS = "january february march april may june july august september october november december"
_DAYS = "monday tuesday wednesday thursday friday saturday sunday"
CALENDAR = {
    short: (kind, number)
    for kind, names in {"month": _MONTHS, "weekday": _DAYS}.items()
    for number, name in enumerate(names.split(), 1)
    for short in (name[:3], name[:4], name[:5], name, f"{name}s")
}
# What a dialogue can say with no number.
_IDIOMS: dict[str, Reading] = {
    r"noon|midday|midnight": {12, ("time", 0), ("time", 720)},
    r"half (?:an? )?h(?:ou)?r?": {30},
    r"quarter": {15},
    r"an hour": {60},
    r"an?|once": {1},
    r"both|couple|pair|twice|fortnight": {2},
}

_WORD = "(?:{})".format("|".join(sorted(filter(str.isascii, _WORDS), key=len, reverse=True)))
_QUANTITY = regex.compile(
    rf"""
    (?: (?P<currency> [$€£¥] ) \s? )?
    (?: \b (?P<minutes> half | quarter ) \s (?P<side> past | to ) \s )?
    (?: (?P<digits> \d{{1,3}} (?: \s 000 ){{1,5}} | \d{{4}} - \d\d - \d\d
                  | \d{{1,20}} (?: [.,:/] \d{{1,20}} ){{0,4}} )
        (?: \s? (?P<scale> \L<scales> ) \b | (?P<scale> [千万] ) | (?: st | nd | rd | th ) \b )?
      | \b (?P<words> {_WORD} )
        (?: (?: (?<= hundred | thousand ) \s and )? [\s-] (?P<words> {_WORD} ) ){{0,9}} \b
      | (?P<words> [{_HAN}两] ){{1,10}} )
    (?: \s? (?P<half> [ap] ) \.? m \b | \s? (?P<currency> \L<currencies> ) (?! [a-z] ) )?
    """,
    regex.VERBOSE | regex.IGNORECASE,
    scales=_SCALES | _SHORT_SCALES,
    currencies=_CURRENCIES,
)
_DATE = regex.compile(r"\d+([./-])\d\d?\1\d+|\d\d?(?:\.\d\d|/\d\d?)")
_CLOCK = regex.compile(r"(\d\d?)(?:[:.,]?([0-5]\d))?(?::00)?")


def stated(sentence: str) -> Iterator[tuple[str, list[Reading]]]:
    """A summary's, but not small numbers in words: writers count those for themselves."""
    for match in _QUANTITY.finditer(sentence):
        words = "".join(match.captures("words")).lower()
        if _is_time(match) or (words.isascii() and words not in _COUNTED):
            readings = [] if _is_time(match) else list(_numbers(match))
            if not (readings and match[0].isdecimal()):  # "15 cats" are not "3 cats"
                readings += ({("time", minutes)} for minutes in _times(match))
            currency = {_CURRENCIES.get(sign.lower()) for sign in match.captures("currency")}
            yield match[0], [reading | currency for reading in readings]


def implied(text: str) -> Reading:
    """All that a dialogue's may mean. Where it names no currency, any will do."""
    text = text.lower()
    words = set(regex.findall(r"zł|[a-z]+|\S", text))
    found: Reading = {CALENDAR[word] for word in words & CALENDAR.keys()}
    found |= {_CURRENCIES[word] for word in words & _CURRENCIES.keys()} or {*_CURRENCIES.values()}
    for idiom, meant in _IDIOMS.items():
        if regex.search(rf"\b(?:{idiom})\b", text):
            found |= meant
    for match in _QUANTITY.finditer(f"{text}\n{text.replace('/', ' ')}"):  # "9/9:30" is two
        found.update(*_numbers(match), map(_WORDS.get, match.captures("words")))
        for minutes in _times(match):
            found.add(("time", minutes))
            if minutes % 60 == 0 and (match["half"] or not match[0].isalnum()):
                found |= {minutes // 60, minutes // 60 % 12 or 12}  # "at 7" for "19:00"
    return found


def _is_time(match: regex.Match[str]) -> bool:
    return bool((match["half"] or match["side"]) and _times(match))


def _numbers(match: regex.Match[str]) -> Iterator[Reading]:
    """As a number, a date, or a few numbers, such as the score "2:1"."""
    if words := match.captures("words"):
        yield {_spelt(_WORDS.get(word.lower(), 0) for word in words)}
        return
    digits = "".join(match["digits"].split())
    scale = (_WORDS | _SHORT_SCALES).get((match["scale"] or "").lower(), 1)
    for point, separator in permutations(".,"):  # "1,500" and "1.500" are each two numbers
        with suppress(InvalidOperation):
            value = Decimal(regex.sub(rf"[{separator}](?=\d{{3}})", "", digits).replace(point, "."))
            yield {value * scale}
            yield {value}  # "5m" may be metres
    parts = list(map(int, regex.split(r"\D", digits)))
    if _DATE.fullmatch(digits):
        for day, month, *year in permutations(parts):
            if month <= 12 and day <= 31:
                yield {day, ("month", month), *year}
    if not _CLOCK.fullmatch(digits) and regex.search(r"[:/-]|\D\d+\D|,\d\d?$", digits):
        yield set(parts)


def _times(match: regex.Match[str]) -> list[int]:
    """In minutes from midnight. A bare "7" is both seven o'clocks."""
    hours, *rest = [_WORDS.get(word.lower(), 0) for word in match.captures("words")] or [0]
    clock = _CLOCK.fullmatch(match["digits"] or f"{hours}:{sum(rest):02}")  # "seven thirty"
    if not clock or (hour := int(clock[1])) > 24:
        return []
    minutes = int(clock[2] or 0)
    if match["side"]:
        minutes = 30 if match["minutes"].lower() == "half" else 15
        minutes *= -1 if match["side"].lower() == "to" else 1
    halves = {"a": [0], "p": [12]}.get((match["half"] or "").lower(), [0, 12])
    meant = [hour] if hour > 12 else [hour % 12 + half for half in halves]
    return [(60 * each + minutes) % 1440 for each in meant]


def _spelt(values: Iterable[int]) -> int:
    """Of "two hundred five", from 2, 100, 5. A word multiplies the smaller ones before it."""
    terms: list[int] = []
    for value in values:
        smaller = 0
        while terms and terms[-1] < value:
            smaller += terms.pop()
        terms.append(value * (smaller or 1))
    return sum(terms)
