"""Intervals, paired tests, breakdowns and the names measure."""

import json
import random

import numpy as np
import pytest
from scipy import stats

from dialsumm_eval import InputError, Report, score

VOCABULARY = [f"w{number}" for number in range(30)]
CHAT = [("Ann Lee", "Is Tom coming?"), ("Bob", "No, he is in Paris until May.")]


def noisy(references, noise, seed):
    rng = random.Random(seed)
    return [
        " ".join(rng.choice(VOCABULARY) if rng.random() < noise else word for word in text.split())
        for text in references
    ]


@pytest.fixture(scope="module")
def references():
    return noisy(["w " * 12] * 200, noise=1, seed=0)


def test_intervals_are_seeded_and_agree_with_the_t_interval(references):
    report = score(noisy(references, 0.4, 1), references)
    intervals = report.intervals(resamples=4000)
    assert intervals == report.intervals(resamples=4000) != report.intervals(resamples=4000, seed=1)
    expected = stats.ttest_1samp(report.per_example["rouge2"], 0).confidence_interval()
    assert intervals["rouge2"] == pytest.approx(tuple(expected), abs=0.25)
    assert intervals["bleu"][0] < report.scores["bleu"] < intervals["bleu"][1]


def test_the_paired_test_agrees_with_the_paired_t_test(references):
    system = score(noisy(references, 0.4, 1), references)
    baseline = score(noisy(references, 0.42, 2), references)
    result = system.compare(baseline, resamples=4000)["rouge1"]
    expected = stats.ttest_rel(system.per_example["rouge1"], baseline.per_example["rouge1"])
    assert result.difference == system.scores["rouge1"] - baseline.scores["rouge1"]
    assert result.p_value == pytest.approx(expected.pvalue, abs=0.025)
    assert result.interval == pytest.approx(tuple(expected.confidence_interval()), abs=0.25)


def test_a_clear_gain_is_significant_and_no_gain_is_not(references):
    good, bad = (score(noisy(references, noise, 1), references) for noise in (0.2, 0.6))
    assert all(test.p_value < 0.002 and test.interval[0] > 0 for test in good.compare(bad).values())
    assert {(test.p_value, test.interval) for test in good.compare(good).values()} == {(1, (0, 0))}


def test_three_wins_out_of_three_are_not_significant():
    result = score(["a"] * 3, ["a"] * 3).compare(score(["b"] * 3, ["a"] * 3))
    assert result["rouge1"].p_value == pytest.approx(2 / 2**3, abs=0.04)


def test_one_invented_name_is_not_significant():
    options = {"references": ["Ann"] * 100, "metrics": "names", "dialogues": [CHAT] * 100}
    terse = score(["Carl"] + ["Ann"] * 99, **options)
    wordy = score(["Ann, Bob and Tom"] * 100, **options)
    assert terse.compare(wordy)["name_invented"].p_value > 0.2


def test_reports_that_cannot_be_paired_are_refused():
    report = score(["a", "b"], ["a", "c"])
    with pytest.raises(InputError, match="different references"):
        report.compare(score(["b", "a"], ["c", "a"]))
    with pytest.raises(InputError, match="measure rouge differently"):
        report.compare(score(["a", "b"], ["a", "c"], protocol="py-rouge"))


def test_a_breakdown_equals_scoring_that_group_alone(references):
    predictions = noisy(references, 0.4, 1)
    crowd = [(f"Speaker {number}", "hi") for number in range(11)]
    report = score(predictions, references, dialogues=[CHAT] * 150 + [crowd] * 50)
    small = {"count": 150, "scores": score(predictions[:150], references[:150]).scores}
    large = {"count": 50, "scores": score(predictions[150:], references[150:]).scores}
    assert report.breakdowns == {
        "speakers": {"2": small, "5+": large},
        "turns": {"0-5": small, "11-20": large},
    }


def test_a_saved_report_gives_the_same_results(tmp_path):
    report = score(
        ["Ann left", ""], ["Ann is late", "Bob"], "rouge,bleu,names", dialogues=[CHAT] * 2
    )
    report.save(tmp_path / "report.json")
    loaded = Report.load(tmp_path / "report.json")
    assert loaded.to_dict() == json.loads(json.dumps(report.to_dict(), allow_nan=False))
    assert loaded.per_example == report.per_example
    (tmp_path / "report.json").write_text("{")
    with pytest.raises(InputError, match="saved report"):
        Report.load(tmp_path / "report.json")


@pytest.mark.parametrize(
    ("prediction", "expected"),
    [
        ("Ann hears from Bob that Tom is away.", (2 / 3, 1, 0)),
        ("Ann Lee's friend is away.", (1, 1 / 2, 0)),
        ("ann asks bob.", (1 / 2, 1 / 2, 0)),
        ("Carl asks about Tom.", (1 / 2, 1 / 2, 1 / 2)),
        ("Tom is in London until June. Tom may bob up.", (1, 1 / 2, 0)),
        ("Annual leave.", (np.nan, 0, np.nan)),
    ],
)
def test_names(prediction, expected):
    report = score([prediction], ["Ann asks about Tom."], "names", dialogues=[CHAT])
    found = np.array([values[0] for values in report.per_example.values()], dtype=float)
    np.testing.assert_allclose(found, 100 * np.array(expected))


@pytest.mark.parametrize(
    ("speakers", "prediction", "reference", "expected"),
    [
        (
            ["#Person1#", "#Person2#"],
            "#Person1# calls #Person3#.",
            "#Person1# calls.",
            [50, 100, 50],
        ),
        (["王芳", "李明"], "王芳问李明。", "李明迟到了。", [50, 100, 0]),
        (["Zyx", "Qorl"], "Zyx quits.", ["Zyx tells Qorl.", "Zyx quits."], [100, 200 / 3, 0]),
    ],
)
def test_any_speaker_label_is_a_name(speakers, prediction, reference, expected):
    turns = [(speaker, "hi") for speaker in speakers]
    report = score([prediction], [reference], "names", dialogues=[turns])
    assert list(report.scores.values()) == pytest.approx(expected)
