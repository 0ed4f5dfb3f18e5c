"""English grammar, as a check on a small network's edits."""

from collections.abc import Mapping

from dialsumm.rewriting.edits import Edit
from dialsumm.rewriting.english import lexicon
from dialsumm.rewriting.english.mentions import (
    GENDERS,
    HE,
    SHE,
    THERE,
    THEY,
    forms_of,
    is_content,
    is_plural,
    is_possessive,
)
from dialsumm.rewriting.rewriter.grid import Grid, Origin, Patch
from dialsumm.rewriting.words import BREAK, words_of
from dialsumm_eval.common.names import Gender


def agreeing(grid: Grid, patch: Patch, names: Mapping[str, Gender]) -> Edit | None:
    """The patch's edit, with the right possessive; or none, if it cannot be meant."""
    rows = [
        row for x in patch.pieces for row in x.rows if grid.rows[row].origin != Origin.CONNECTIVE
    ]
    phrase = [grid.rows[row].word for row in rows]
    if not all(word.key.lstrip("#")[:1].isalnum() or word.key in ("'s", ".") for word in phrase):
        return None
    edit, words = grid.edit(patch), [*words_of(grid.turn.text), BREAK]
    if not patch.columns:
        shifty = any(word.key in lexicon.SPEAKER_AND_LISTENER for word in phrase)
        return edit if any(map(is_content, phrase)) and not shifty else None

    index, following = patch.columns.start, grid.rows[rows[-1] + 1].word
    forms = forms_of(words[index].key)
    phrase = phrase[:-1] if phrase[-1].key == "'s" else phrase
    ends_a_sentence = any(x.key == "." for x in phrase) and phrase[0].key not in lexicon.TITLES
    if (
        not (forms and phrase and is_content(phrase[-1]))
        or ends_a_sentence
        or len(patch.columns) > 1
    ):
        return None

    genders = (lexicon.PEOPLE.get(x.key) or (x.text.istitle() and names.get(x.key)) for x in phrase)
    gender = next(filter(None, genders), None)
    if forms in (HE, SHE):
        fits = forms in GENDERS[gender] if gender else phrase[-1].text[0].isupper()
    else:
        whole = not is_content(following)
        fits = whole and not gender and (forms == THERE or is_plural(phrase[-1]) == (forms == THEY))
    fits &= "/" not in (words[index - 1].key, words[index + 1].key)  # "s/he", or a path
    name = edit.text.removesuffix("'s").removesuffix("’s")
    return edit._replace(text=name + "'s" * is_possessive(words, index)) if fits else None
