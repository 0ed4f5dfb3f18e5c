"""Speakers under other names."""

import re

import pytest
from faker.providers.person.en_US import Provider
from hypothesis import given
from hypothesis import strategies as st

import tiny
from dialsumm.data.renaming import renamed
from dialsumm.data.turns import parse_turns
from dialsumm.dialogue import Dialogue

NAMES = ["Amanda", "Robert", "Laura", "Kevin", "Olivia", "Frank"]


def chat(text, **summaries):
    return Dialogue("1", parse_turns(text), {role: (each,) for role, each in summaries.items()})


def test_a_name_changes_everywhere_and_keeps_its_gender():
    text = "{0}: Hi {1}, is this Kevin's?\n{1} Smith: No, it's {0}'s."
    summary = "{1} gives it back to {0}."
    old = "Amanda", "Robert"
    dialogue = renamed(chat(text.format(*old), final=summary.format(*old), Amanda="She asks."))
    new = [speaker.removesuffix(" Smith") for speaker in dialogue.speakers]
    assert not set(new) & set(old)
    assert new[0] in Provider.first_names_female and new[1] in Provider.first_names_male
    assert dialogue == chat(text.format(*new), final=summary.format(*new), **{new[0]: "She asks."})


@pytest.mark.parametrize(
    "text",
    [
        "Robert: Call me Rob.",
        "Amanda: amanda here",
        "Will: Will you come?",
        "Don: Don't.",
        "Mom: Dinner!\nCustomer: Where?",
        "#Person1#: Hello, Amanda.",
        "用户: 你好",
    ],
)
def test_what_cannot_be_changed_cleanly_stays(text):
    assert renamed(chat(text)) == chat(text)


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
    """The same scores come from a run on a data set that was renamed beforehand."""
    names = zip(NAMES, NAMES[::-1], strict=True)
    chats = [chat(f"{a}: Hi {b}!\n{b}: Lunch?", final=f"{a} and {b} are at 1.") for a, b in names]
    chats.append(chat("Mom: Dinner!", final="The dinner is ready."))

    def run(name, dialogues, *more):
        records = [{"dialogue": str(each), "summary": each.references[0]} for each in dialogues]
        (data := tmp_path / f"{name}-data").mkdir()
        options = [f"data.path={tiny.write_data(data, records)}", "data.max_eval=null", *more]
        options += ["train.max_steps=1", "train.lr=1e-12", "decode.max_tokens=40"]
        command = tiny.overrides(trained / "model", tmp_path / name, *options)
        return cli("train", "sample/bart", *command), tiny.metrics(tmp_path / name)

    printed, ours = run("ours", chats, "eval.renamed=true")
    _, theirs = run("theirs", map(renamed, chats))
    found = ours["details"]["final"]["renamed"]
    before, after = (each["test"]["final"]["rouge1"] for each in (ours, theirs))
    assert found["scores"]["rouge1"] == after != before
    assert found["change"]["rouge1"] == pytest.approx(after - before)
    assert found["mean_absolute_change"]["rouge1"] >= abs(after - before) - 1e-9
    assert f"renamed in 6 of 7 (final): ROUGE-1 {after - before:+.2f}" in printed
