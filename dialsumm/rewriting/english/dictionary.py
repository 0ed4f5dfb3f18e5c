"""English words' parts of speech and forms. The libraries' lists load at their first use."""

from collections.abc import Mapping
from functools import lru_cache

from dialsumm.dialogue import Dialogue
from dialsumm_eval.common.words import WORD

ENGLISH_SHARE = 0.4  # of a dialogue's words; chat with its slang has about 0.9


@lru_cache(maxsize=2**16)
def lemmas(word: str) -> Mapping[str, tuple[str, ...]]:
    """By part of speech: NOUN, VERB, AUX, ADJ or ADV."""
    from lemminflect import getAllLemmas

    return getAllLemmas(word.lower())


@lru_cache(maxsize=2**12)
def verb_forms(lemma: str) -> Mapping[str, tuple[str, ...]]:
    """By Penn Treebank tag."""
    from lemminflect import getAllInflections

    return getAllInflections(lemma, "VERB")


def is_function_word(word: str) -> bool:
    from spacy.lang.en.stop_words import STOP_WORDS

    return word.lower() in STOP_WORDS


def is_common_word(word: str) -> bool:
    return is_function_word(word) or bool(lemmas(word))


def is_english(dialogue: Dialogue) -> bool:
    """Elsewhere `i`, `me` and `he` are other words."""
    words = [word for turn in dialogue.turns for word in WORD.findall(turn.text)]
    english = [is_common_word(word) for word in words if word.isalpha()]
    return sum(english) >= ENGLISH_SHARE * len(english)
