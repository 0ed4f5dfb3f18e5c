"""The edit that puts a name in a pronoun's place, and keeps the sentence grammatical."""

import re

from dialsumm.rewriting.edits import Edit
from dialsumm.rewriting.english.dictionary import (
    is_common_word,
    is_function_word,
    lemmas,
    verb_forms,
)
from dialsumm.rewriting.english.lexicon import word_set
from dialsumm.rewriting.english.names import is_given_name
from dialsumm.rewriting.english.pronouns import THIRD, Pronoun

# Where a name would be silly. `_` stands where the pronoun begins.
_FIXED = re.compile(
    r"""\b(?:thanks?|bless|mind|fuck|screw|damn|hey|hi|lucky|poor|silly)\ _(?:you|u)\b
    | (?<!to\ )(?<!ll\ )\b(?:see|c)\ _(?:you|u)\b
    | \b(?:excuse|pardon|dear|lucky|poor|silly|it's|its)\ _me\b
    | (?<!do\ )(?<!did\ )(?<!n't\ )(?<!let\ )_(?:you|u)\ (?:know|see|bet)\b(?:\ what)?(?!\ ?\w)
    | _i\ (?:mean|see)\b(?!\ ?\w) | (?:^|[,.!?]\ )_i\ mean\b
    | _(?:you|u|your|ur)(?:'re|\ are|\ r)?\ (?:very\ |most\ )?welcome\b(?!\ to)
    | \bt?here\ _(?:you|u)\ (?:go|are)\b | \bbeg\ _your | _yours\ (?:truly|sincerely)
    | don't\ _(?:you|u)\ (?:dare|worry) | \b(?:what|how|where|who)'(?:re|ve)\ _
    | \boh,?\ _my\b(?!\ \w)
    | _my\ (?:god|gosh|goodness|lord|pleasure|bad(?!\ \w)|dear|love(?!\ \w)|darling|name\b)
    | ,\ _my\ (?:friend|man|boy|girl)\b(?!\ ?\w)
    | _(?:i|you|u|he|she)\b(?:(?!\b(?:i|you|u|he|she)\b)[^,.!?])*
      (?: sel(?:f|ves)\b | \b(?:and|but)\ (?:am|have|haven't|don't)\b )  # these would not agree
    """,
    re.VERBOSE,
)
_MISSPELT = re.compile(r"_your (?:an?|the|not|so|too|gonna|going|around|in|at|on|still)(?![\w-])")

_CLITICS = {"m": "is", "re": "is", "ve": "has", "ll": "will"}
_SINGULARS = {
    **dict.fromkeys(["am", "m", "are", "r"], "is"),
    **dict.fromkeys(["aren't", "arent", "ain't"], "isn't"),
    **dict.fromkeys(["weren't", "werent"], "wasn't"),
    **dict.fromkeys(["don't", "dont"], "doesn't"),
    **dict.fromkeys(["haven't", "havent"], "hasn't"),
    **{"were": "was", "do": "does", "have": "has"},
}
_SLANG = {"wanna": "wants to", "dunno": "doesn't know", "luv": "loves", "bet": "bets"}
_MODALS = word_set(
    "can can't cant cannot could couldn't will won't wont would wouldn't shall should shouldn't "
    "may might must did didn't didnt was wasn't had ought what'd how'd where'd why'd"
)
_SUBJECTS = word_set("i you u he she it we they")
_ADVERBS = word_set(
    "just still also never always even only already really sure often sometimes ever almost "
    "too so now then rather kinda"
)
_NOT_VERBS = word_set("back home last next well right better best up down out off round man")
_PREPOSITIONS = word_set(
    "to for with of at on in about from by without over near behind between around into against"
)
# Verbs that a clause follows, and verbs with an object that other words then follow.
_REPORTING = word_set(
    "think hope know guess say suppose assume believe wish mean bet swear seem understand realize "
    "realise remember forget suggest admit be"
)
_CAUSING = word_set("let make help watch hear see")
_GIVING = word_set("give send show buy owe offer lend bring pay cost teach")
_TAKING = word_set("call text tell ask miss love need want meet get take keep leave visit drive")
_NOT_OWNED = word_set(
    "today tomorrow tonight yesterday home later soon right tho lol haha asap please pls ok "
    "anymore cause coz cuz till like u"
)
_DETERMINERS = word_set("a an the my your his her our their it me you him us them some this that")
_PERFECTS = word_set("been got gotten had become come done seen said told gone left begun decided")

_NEXT = re.compile(r" +([a-z]+(?:'[a-z]+)?)(?![\w-])")
_PREVIOUS = re.compile(r"(?:([\w']+) +)?([\w']+) +$")
_ASIDE = re.compile(
    r"""\ ?(?: ,[^,.!?]+(?=,) | \([^()]+\) | (?:[–—]|\ -+\ )[^–—.!?]+?(?:[–—]|\ -+(?=\ )) )
    | \ (?:for\ (?:one|example|instance)|of\ course|at\ least|in\ fact|however|therefore)\b""",
    re.VERBOSE,
)
_JOINT_SUBJECT = re.compile(
    r"(?:^|[,.!?] |\b(?:that|when|if|but|so|because) )(?:my \w+|(\w+)) (?:and|&) $"
)


def name_edit(text: str, pronoun: Pronoun, name: str) -> Edit | None:
    """One edit for the pronoun and the verb that agrees with it. None where it had best stay."""
    words = _next_words(pronoun)
    introduces = name.lower() in [word for word, _ in words[: 1 if pronoun.clitic else 2]]
    if pronoun.stands_in(_FIXED) or introduces:
        return None
    start, end = pronoun.start, pronoun.end
    if pronoun.clitic:
        return Edit(start, end, f"{name} {_expand(pronoun)}")
    if (pronoun.word == "ur" and not _owns(pronoun)) or pronoun.stands_in(_MISSPELT):
        return Edit(start, end, f"{name} is")
    if pronoun.word in ("my", "mine", "your", "ur", "yours", "his", "hers") or (
        pronoun.word == "her" and _owns(pronoun)
    ):
        return Edit(start, end, f"{name}'s")
    if pronoun.word == "me" or pronoun.base in THIRD:
        return Edit(start, end, name)
    return None if _is_parted_from_verb(pronoun) else _with_agreement(text, pronoun, name)


def _is_parted_from_verb(pronoun: Pronoun) -> bool:
    """As in `I, for one, am`. Without a parser, it is not sure enough whose verb that is."""
    if _previous_words(pronoun)[1] in _MODALS | _SINGULARS.keys():  # can I at least go
        return False
    reach = 0
    while aside := _ASIDE.match(pronoun.after, reach):
        reach = aside.end()
        joined = pronoun._replace(after=f" {pronoun.after[reach:].lstrip(', ')}")
        if _singular(joined, _verb_after(joined)[0]):
            return True
    return False


def _with_agreement(text: str, pronoun: Pronoun, name: str) -> Edit:
    start, end = pronoun.start, pronoun.end
    earlier, previous = _previous_words(pronoun)
    inverted = earlier not in _SUBJECTS | _MODALS | {"to"} and "'" not in earlier
    joint = _JOINT_SUBJECT.search(pronoun.before)
    if pronoun.after.startswith(" and ") or (joint and _is_person(joint[1])):
        return Edit(start, end, name)
    if inverted and previous in _SINGULARS:  # do you
        verb_start = start - len(pronoun.before) + pronoun.before.rindex(previous)
        return Edit(verb_start, end, f"{_cased(_SINGULARS[previous], text[verb_start])} {name}")
    verb, reach = _verb_after(pronoun)
    if not (inverted and previous in _MODALS) and (singular := _singular(pronoun, verb)):
        return Edit(start, end + reach, name + text[end : end + reach - len(verb)] + singular)
    return Edit(start, end, name)


def _singular(pronoun: Pronoun, verb: str) -> str | None:
    """The third person of the word after a pronoun, if it is that pronoun's verb and has one."""
    previous = _previous_words(pronoun)[1]
    governors = set(lemmas(previous).get("VERB", ()))
    if pronoun.base == "you":
        takes_object = governors & (_GIVING | _TAKING) or "NOUN" not in lemmas(previous)
        if previous in _PREPOSITIONS or governors & _CAUSING - {"see", "hear"}:
            return None
        is_object = governors and takes_object and not governors & _REPORTING
        if is_object and verb not in _SINGULARS and previous not in _ADVERBS | _NOT_VERBS:
            return None
    if verb in _SINGULARS or verb in _SLANG:
        return (_SINGULARS | _SLANG)[verb]
    if verb in _MODALS | _NOT_VERBS or lemmas(verb).get("VERB") != (verb,):
        return None
    forms = verb_forms(verb)
    may_be_past = verb in forms.get("VBD", ())[:1]  # I put
    return None if may_be_past else next(iter(forms.get("VBZ", ())), None)


def _expand(pronoun: Pronoun) -> str:
    """The verb that a clitic stands for. The next verb's form tells `had` and `has`."""
    if pronoun.clitic in _CLITICS:
        return _CLITICS[pronoun.clitic]
    verb, reach = _verb_after(pronoun)
    bases = lemmas(verb).get("VERB", ())
    past = bool(bases) and verb not in bases and not verb.endswith(("ing", "s"))
    if pronoun.clitic == "d":
        return "had" if past or verb == "better" else "would"
    following = _NEXT.match(pronoun.after, reach)
    has_object = following and following[1] in _DETERMINERS
    return "has" if verb in _PERFECTS or (past and has_object) else "is"


def _owns(pronoun: Pronoun) -> bool:
    """Whether `her` or `ur` is a possessive: `her cat`, but `tell her that` and `ur right`."""
    words = [word for word, _ in _next_words(pronoun)]
    if not words:
        return bool(re.match(r" +\w", pronoun.after))  # her 30th, her ex-husband
    word, parts = words[0], lemmas(words[0])
    if word in ("own", "name", "side", "first", "last", "whole", "part", "other", "call"):
        return True
    if (
        is_function_word(word)
        or word in _NOT_OWNED | _ADVERBS
        or word.partition("'")[0] in _SUBJECTS
    ):
        return False
    governors = set(lemmas(_previous_words(pronoun)[1]).get("VERB", ()))
    if "VERB" in parts and (governors & _CAUSING or word.endswith("ing")) and "NOUN" not in parts:
        return False
    if governors & {"let", "give", "owe"} and words[1:2] not in (["a"], ["the"]):
        return False
    before_noun = any("NOUN" in lemmas(each) and not is_function_word(each) for each in words[1:2])
    if pronoun.word == "ur" and ("ADJ" in parts or word.endswith("ing") or word == "gonna"):
        return before_noun
    return not parts or "NOUN" in parts or ("ADJ" in parts and before_noun)


def _next_words(pronoun: Pronoun) -> list[tuple[str, int]]:
    """Up to the next punctuation, each with the distance of its end from the pronoun."""
    words = [("", 0)]
    while match := _NEXT.match(pronoun.after, words[-1][1]):
        words.append((match[1], match.end()))
    return words[1:]


def _verb_after(pronoun: Pronoun) -> tuple[str, int]:
    """The next word that is no adverb."""
    for word, reach in _next_words(pronoun):
        if word not in _ADVERBS and not (word.endswith("ly") and "VERB" not in lemmas(word)):
            return word, reach
    return "", 0


def _previous_words(pronoun: Pronoun) -> tuple[str, str]:
    match = _PREVIOUS.search(pronoun.before)
    return (match[1] or "", match[2]) if match else ("", "")


def _is_person(word: str | None) -> bool:
    return not word or word in _SUBJECTS or is_given_name(word) or not is_common_word(word)


def _cased(word: str, model: str) -> str:
    return word.capitalize() if model.isupper() else word
