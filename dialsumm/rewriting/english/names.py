"""What a word tells of the person whom it names."""

from functools import cache

from dialsumm_eval.common.names import Gender, given_names

LOCALES = "en", "en_GB", "en_US"
TITLES = {  # and words that serve as names in a family
    **dict.fromkeys(["mr", "sir", "uncle", "dad", "daddy", "grandpa"], "he"),
    **dict.fromkeys(["mrs", "ms", "aunt", "mom", "mum", "grandma", "granny"], "she"),
    **dict.fromkeys(["dr", "doctor", "prof", "professor"], ""),
}


def is_given_name(word: str) -> bool:
    return word.capitalize() in given_names(*LOCALES)


def gender_of(name: str) -> str:
    """`he` or `she` where a name's first word allows only one, and else nothing."""
    first = name.partition(" ")[0]
    gender = TITLES.get(first.lower().rstrip(".")) or given_names(*LOCALES).get(first, "")
    return "" if gender == Gender.EITHER else gender


@cache
def names_for(gender: str, frequent: bool = False) -> list[str]:
    """Those of that gender alone, in order."""
    known = given_names(*LOCALES)
    return sorted(x for x in (given_names("en_US") if frequent else known) if known[x] == gender)


@cache
def names_by_key() -> dict[str, Gender]:
    """In lower case, for a new rewriter, which is saved with them."""
    return {name.lower(): gender for name, gender in given_names("en").items()}
