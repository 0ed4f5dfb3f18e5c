import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import mannwhitneyu

import tiny
from dialsumm_eval import auc, auc_interval, balanced_accuracy, best_threshold, check

VALUES = st.lists(st.integers(0, 5), min_size=1, max_size=12)


@given(VALUES, VALUES)
def test_auc_is_the_mann_whitney_statistic(true, false):
    labels = [1] * len(true) + [0] * len(false)
    expected = mannwhitneyu(true, false).statistic / len(true) / len(false)
    assert auc(true + false, labels) == pytest.approx(expected)


def test_copies_of_a_summary_do_not_narrow_the_interval():
    signal, labels = np.random.default_rng(0).normal(size=40), np.arange(40) % 2
    once = auc_interval(signal, labels, np.arange(40), 200)
    assert once[1] - once[0] > 0.2
    copied = (each.repeat(5) for each in (signal, labels, np.arange(40)))
    assert auc_interval(*copied, 200) == pytest.approx(once)


def test_the_threshold_weighs_both_labels_alike():
    signal, labels = [1, 2, 3, 4, 5, 6], [1, 0, 1, 1, 1, 1]
    assert best_threshold(signal, labels) == 2.5
    assert balanced_accuracy(signal, labels, 2.5) == 90


@pytest.fixture
def labelled(checker, tmp_path):
    """Labels that follow the checker, but for those of the system `contrary`."""
    dialogues = tiny.ENGLISH[:12]
    summaries = [each.summaries["final"][0] for each in dialogues]
    turns = [[(turn.speaker, turn.text) for turn in each.turns] for each in dialogues]
    found = [each.faithfulness for each in check(summaries, turns, checker=checker)]
    rows = []
    for place, n in enumerate(np.argsort(found).tolist()):
        row = {"dialogue": str(dialogues[n]), "summary": summaries[n], "label": int(place >= 6)}
        row |= {"split": "test" if place in (0, 1, 10) else "evaluation"}
        row |= {"dialogue_id": dialogues[n].id, "system": "good" if place >= 4 else "bad"}
        rows += row, row | {"system": "contrary", "label": 1 - row["label"]}
    (tmp_path / "labels.jsonl").write_text("\n\n".join(map(json.dumps, rows)))
    return tmp_path / "labels.jsonl", "--checker", checker


def test_a_checker_is_measured_beside_its_baselines(labelled, cli):
    references = "--references", tiny.SAMPLE / "en" / "train.jsonl"
    printed = cli("agreement", *labelled, "--without", "system=contrary", *references)
    lines = {line.split()[0]: line.split() for line in printed.splitlines() if line}
    assert printed.startswith("12 summaries, 6 without error.")
    assert (lines["Checker"][1], lines["Checker"][-1]) == ("1.000", "100.0")
    assert lines["ROUGE-1"][1] == "0.500"  # each summary is its own reference
    assert (lines["good"][1], lines["bad"][1], lines["Kendall's"][2]) == ("75.0", "0.0", "1.00")

    printed = cli("agreement", *labelled, "--only", "system=contrary")
    assert printed.split("Checker")[1].split()[0] == "0.000" and "Kendall" not in printed


@pytest.mark.parametrize(
    ("text", "option", "error"),
    [
        ("", "--only=system=bad", "label 1, and some with 0"),
        ("", "--only=sytem=bad", "has sytem=bad"),
        ('\n{"dialogue": "A: hi", "summary": "Hi.", "label": "yes"}', "--device=cpu", "line 48"),
        ("\n{", "--device=cpu", "line 48"),
    ],
)
def test_what_cannot_be_measured_is_refused(labelled, cli, text, option, error):
    labelled[0].write_text(labelled[0].read_text() + text)
    with pytest.raises(SystemExit, match=error):
        cli("agreement", *labelled, option)
