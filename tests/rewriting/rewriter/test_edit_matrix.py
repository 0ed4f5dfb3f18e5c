"""From a rewrite to its matrix, and back to text."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialsumm.config.rewriting import RewriterSettings
from dialsumm.dialogue import Turn
from dialsumm.rewriting.edits import splice, without_clashes
from dialsumm.rewriting.english.names import names_by_key
from dialsumm.rewriting.rewriter import matrix
from dialsumm.rewriting.rewriter.agreement import agreeing
from dialsumm.rewriting.rewriter.choosing import choose
from dialsumm.rewriting.rewriter.grid import Grid
from dialsumm.rewriting.words import keys_of, words_of


def grid_of(context, turn, **settings):
    earlier = [Turn("Ann", "Ann", text) for text in context]
    return Grid.of(earlier, Turn("Bob", "Bob", turn), RewriterSettings(**settings))


def applied(grid, labels):
    return splice(grid.turn.text, map(grid.edit, matrix.patches(np.eye(3)[labels])))


@pytest.mark.parametrize(
    ("context", "turn", "rewrite"),
    [
        ("Is the laptop free?", "OK,  I'll take it!", "OK,  I'll take the laptop!"),
        ("The laptop is free", "I'll take it", "I'll take the laptop"),
        ("I sell a laptop", "It’s GREAT :)", "The laptop’s GREAT :)"),
        ("Ask McCoy", "is his car here?", "is McCoy's car here?"),
        ("Are you at Joe's (the bar)?", "Yes.", "Yes, at Joe's."),
        ("#Person1# left at 10:30", "Why did he?", "Why did #Person1# left at 10:30?"),
        ("Ask Tom", "I like *him*…", "I like *Tom*…"),
        ("西安今天多云", "明天有雨吗", "西安明天有雨吗"),
        ("iPhone X不好用", "为什么不好用", "iPhone X为什么不好用"),
        ("b c", "a b", "b c b"),  # a plain diff would delete "a", which no class can
    ],
)
def test_case_and_spacing_survive(context, turn, rewrite):
    grid = grid_of([context], turn)
    assert applied(grid, matrix.derive(grid, keys_of(rewrite))) == rewrite


def test_added_text_comes_from_its_last_occurrence():
    grid = grid_of(["red car", "red car now"], "buy it", connectives=[])
    rows, columns = matrix.derive(grid, ["buy", "red", "car"]).nonzero()
    assert [grid.rows[row].distance for row in rows] == [1, 1]
    assert list(columns) == [1, 1]


@pytest.mark.parametrize("rewrite", ["buy", "buy bread", "buy car red"])
def test_what_copying_cannot_give_is_unreachable(rewrite):
    assert matrix.derive(grid_of(["red car"], "buy it"), keys_of(rewrite)) is None


WORDS = st.lists(st.sampled_from(["a", "b", "c", "d", "the", "天", "?"]), min_size=1, max_size=7)


@given(st.lists(WORDS, min_size=1, max_size=3), WORDS, st.data())
def test_a_derived_matrix_gives_back_every_reachable_rewrite(context, turn, data):
    """The rewrite is built by copying, with a kept word between any two patches."""
    source, rewrite, rest = [word for each in context for word in each], [], list(turn)
    while True:
        rows = data.draw(st.sets(st.integers(0, len(source) - 1), max_size=4))
        replaced = data.draw(st.integers(0, 2)) if rows else 0
        rewrite += [source[row] for row in sorted(rows)] + rest[replaced : replaced + 1]
        if len(rest) <= replaced:
            break
        rest = rest[replaced + 1 :]
    grid = grid_of(list(map(" ".join, context)), " ".join(turn))
    assert keys_of(applied(grid, matrix.derive(grid, rewrite))) == rewrite


@given(st.text(max_size=30), st.text(min_size=1, max_size=30), st.integers(0, 2**32 - 1))
def test_text_outside_an_edit_never_changes(context, turn, seed):
    """Whatever the network predicts."""
    grid = grid_of([context], turn)
    shape = len(grid.rows), len(grid.columns)
    probabilities = np.random.default_rng(seed).dirichlet([4, 1, 1], shape)
    chosen = filter(None, (choose(grid, patch, 2) for patch in matrix.patches(probabilities)))
    edits = without_clashes(map(grid.edit, chosen))

    result, shift = splice(turn, edits), 0
    bounds = {0, *(at for word in words_of(turn) for at in (word.start, word.end))}
    for edit in edits:
        assert {edit.start, edit.end} <= bounds
        at = edit.start + shift
        assert result[at : at + len(edit.text)] == edit.text
        result = result[:at] + turn[edit.start : edit.end] + result[at + len(edit.text) :]
    assert result == turn


def marked(grid, column, confidences):
    probabilities = np.tile([1.0, 0, 0], (len(grid.rows), len(grid.columns), 1))
    for row, line in enumerate(grid.rows):
        if sure := confidences.get(line.word.text):
            probabilities[row, column] = 1 - sure, sure, 0
    return matrix.patches(probabilities)


def test_of_two_marked_names_the_surer_wins_and_the_rival_costs_confidence():
    grid = grid_of(["Lisa saw Mary and Lisa"], "she left")
    [patch] = marked(grid, 0, {"Lisa": 0.9, "Mary": 0.6})
    edit = grid.edit(choose(grid, patch, 1))
    assert (edit.text, edit.confidence) == ("Lisa", pytest.approx(0.9 * 0.4))


def test_a_connective_alone_is_no_edit():
    grid = grid_of(["hello"], "take it")
    [patch] = marked(grid, 1, {"the": 0.9})
    assert choose(grid, patch, 1) is None


@pytest.mark.parametrize(
    ("context", "copied", "turn", "expected"),
    [
        ("ask Tom", "Tom", "his car is here", "Tom's car is here"),
        ("it is Susan's", "Susan 's", "her I like", "Susan I like"),
        ("ask my sister", "my sister", "he left", None),
        ("the price is high", "the price", "them I like", None),
        ("the new season is out", "the new", "it is good", None),
        ("the new season is out", "the new season", "it is good", "the new season is good"),
    ],
)
def test_an_edit_must_agree_with_its_pronoun(context, copied, turn, expected):
    grid = grid_of([context], turn, connectives=[])
    [patch] = marked(grid, 0, dict.fromkeys(copied.split(), 0.9))
    edit = agreeing(grid, patch, names_by_key())
    assert (edit and splice(turn, [edit])) == expected
