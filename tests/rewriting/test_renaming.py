"""Speakers under other names."""

import re

import numpy as np
import pytest
from faker.providers.person.en_US import Provider
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import permutation_test

import tiny
from dialsumm.dialogue import Dialogue
from dialsumm.io.transcripts.turns import parse_turns
from dialsumm.rewriting.renaming import renamed
from dialsumm_eval import Report

NAMES = ["Amanda", "Kenneth", "Melissa", "Gregory", "Olivia", "Nicholas"]


def chat(text, **summaries):
    return Dialogue("1", parse_turns(text), {role: (each,) for role, each in summaries.items()})


def test_a_name_changes_everywhere_and_keeps_its_gender():
    text = "{0}: Hi {1}, is this Kevin's?\n{1} Smith: No, it's {0}'s."
    summary = "{1} gives it back to {0}."
    old = "Amanda", "Gregory"
    dialogue = renamed(chat(text.format(*old), final=summary.format(*old), Amanda="She asks."))
    new = [speaker.removesuffix(" Smith") for speaker in dialogue.speakers]
    assert not set(new) & set(old)
    assert new[0] in Provider.first_names_female and new[1] in Provider.first_names_male
    assert dialogue == chat(text.format(*new), final=summary.format(*new), **{new[0]: "She asks."})


@pytest.mark.parametrize(
    "text",
    [
        "Gregory: Call me Greg.",
        "Amanda: amanda here",
        "Will: Will you come?",
        "Mark: Mark the date.",
        "Doctor: What hurts?",
        "Alex: Here.",
        "Mom: Dinner!\nCustomer: Where?",
        "#Person1#: Hello, Amanda.",
        "用户: 你好",
    ],
)
def test_what_cannot_be_changed_cleanly_stays(text):
    assert renamed(chat(text)) == chat(text)


def test_a_speaker_who_is_one_of_the_models_roles_keeps_her_name():
    speakers = renamed(chat("Amanda Lee: Hi\nGregory: Hi"), keep=["Amanda Lee"]).speakers
    assert speakers[0] == "Amanda Lee" and speakers[1] != "Gregory"


@given(st.lists(st.tuples(*[st.sampled_from(NAMES)] * 2), min_size=1, max_size=8))
def test_people_stay_distinct(turns):
    text = "\n".join(f"{speaker}: ask {other}" for speaker, other in turns)
    before = chat(text, final="Sarah and Michael listen.")
    after = renamed(before)
    words = (re.findall(r"\w+", f"{each} {each.references}") for each in (before, after))
    pairs = set(zip(*words, strict=True))
    assert len(pairs) == len(dict(pairs)) == len({new for _, new in pairs})
    assert {old for old, new in pairs if old != new} == set(before.speakers)


def test_a_run_reports_what_other_names_do(trained, tmp_path, cli):
    """The same scores come from runs on the changed dialogues alone, before and after."""
    names = zip(NAMES, NAMES[::-1], strict=True)
    chats = [chat(f"{a}: Hi {b}!\n{b}: Lunch?", final=f"{a} and {b} are at 1.") for a, b in names]
    fixed = chat("Mom: Dinner!", final="The dinner is ready.")

    def run(name, dialogues):
        records = [{"dialogue": str(each), "summary": each.references[0]} for each in dialogues]
        (data := tmp_path / f"{name}-data").mkdir()
        options = [f"data.path={tiny.write_data(data, records)}", "data.max_eval=null"]
        options += ["train.max_steps=1", "train.lr=1e-12", "decode.max_tokens=40"]
        command = tiny.overrides(trained / "model", tmp_path / name, *options, "eval.renamed=true")
        return cli("train", "sample/bart", *command)

    printed = run("ours", [fixed, *chats])
    run("before", chats), run("after", map(renamed, chats))
    before, after = (
        np.array(Report.load(path / "predictions/test.final.report.json").per_example["rouge1"])
        for path in (tmp_path / "before", tmp_path / "after")
    )
    found, moves = tiny.metrics(tmp_path / "ours")["details"]["final"]["renamed"], after - before
    assert moves.any() and found["change"]["rouge1"] == pytest.approx(moves.mean())
    assert found["mean_absolute_change"]["rouge1"] == pytest.approx(abs(moves).mean())
    exact = permutation_test([moves], np.mean, permutation_type="samples").pvalue
    assert found["p_value"]["rouge1"] == pytest.approx(exact, abs=0.05)
    assert f"ROUGE-1 {moves.mean():+.2f}" in printed and "on 6 examples" in printed
    assert "no speaker has a name that can be changed" in run("none", [fixed])
