"""What a short answer leaves out of its question: "Are you at home?" "Yes[, at home]."."""

import re

from dialsumm.rewriting.edits import Edit
from dialsumm.rewriting.english.lexicon import SPEAKER_AND_LISTENER, word_set
from dialsumm.rewriting.words import keys_of

_ANY = re.IGNORECASE | re.VERBOSE
_LAST = r"(?:^|[.,!?:)]\ *|\b(?:so|and|but|hey|btw|oh)\ )"  # the start of a clause
_REST = r"(?P<rest>\w[\w '’]{1,60}?)\ *\?\W*$"
_POLAR = re.compile(
    rf"""{_LAST} (?: (?:(?P<request>can|could|will|would)|are|r|were|do|did|have)\ (?:you|u)
    | (?:is|was)\ (?:it|he|she|that) )\ {_REST}""",
    _ANY,
)
_OPEN = re.compile(rf"{_LAST}(?=(?:what|who|where|when|why|how)\b){_REST}", _ANY)

_ENDS = r"(?=\ *(?:[.,!:;]|$))"
_WITH_A_VERB = re.compile(
    rf"""(?:\w+[,!.]?\ )? (?:i|it|he|she)
    \ (?:am|is|was|do|did|have|can|could|will|would|won)(?:n?['’]t)?{_ENDS}""",
    _ANY,
)
_YES = re.compile(rf"(?:oh,?\ )?(?:yes|yeah|yea|yep|yup){_ENDS}", _ANY)
_UNKNOWN = re.compile(
    rf"(?:(?:i\ )?(?:don['’]?t\ know|dunno)|idk|(?:i\ have\ )?no\ idea){_ENDS}", _ANY
)
# In the mouth of the other speaker, these would mean something else.
_SHIFTY = SPEAKER_AND_LISTENER | word_set("or what sure ever mind know")


def left_out(question: str, answer: str) -> Edit | None:
    """The insertion that completes the answer, if it is of a kind that leaves no doubt."""
    polar, joint = _POLAR.search(question := question[-200:]), " "
    if asked := polar:
        said = _WITH_A_VERB.match(answer)
        if not (said or polar["request"]):
            said, joint = _YES.match(answer), ", "
    else:
        asked, said = _OPEN.search(question), _UNKNOWN.match(answer)
    if not (asked and said):
        return None
    keys = keys_of(asked["rest"])
    repeated = keys[-1] in keys_of(answer) and len(keys[-1]) > 3
    if repeated or _SHIFTY.intersection(keys[not polar :]):
        return None
    return Edit(said.end(), said.end(), joint + asked["rest"])
