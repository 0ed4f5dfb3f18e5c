"""The rewriter: its pairs, its network, its scores and its runs."""

import json
import random

import pytest
import torch

import tiny
from dialsumm import Dialogue, UserError
from dialsumm.config.rewriting import RewriterSettings
from dialsumm.io.transcripts.turns import parse_turns
from dialsumm.rewriting.edits import Edit
from dialsumm.rewriting.english.usage import Usage
from dialsumm.rewriting.pairs.published import load_pairs
from dialsumm.rewriting.pairs.reductions import make_pairs
from dialsumm.rewriting.rewriter import scores
from dialsumm.rewriting.rewriter.grid import Pair
from dialsumm.rewriting.rewriter.model import Rewriter
from dialsumm.rewriting.words import keys_of
from dialsumm.runs.recipes import load_recipe

SMALL = {"embedding": 16, "hidden": 16, "channels": 8}
THINGS = ["laptop", "bike", "sofa", "lamp", "piano", "kettle", "chair", "phone"]


def pairs_from(text):
    dialogues = [Dialogue("1", parse_turns(text))]
    return make_pairs(dialogues, Usage.of([*tiny.ENGLISH, *dialogues]), RewriterSettings())


@pytest.mark.parametrize(
    ("dialogue", "expected"),
    [
        ("A: I sold the laptop\nB: Who took the laptop?", {"Who took it?": "Who took the laptop?"}),
        ("A: I met Tom\nB: I owe Tom money", {"I owe him money": "I owe Tom money"}),
        ("A: Will you be cooking?\nB: I will be cooking!", {"I will!": "I will be cooking!"}),
        ("A: How is your dad?\nB: his leg hurts", {"his leg hurts": "my dad's leg hurts"}),
        ("A: Are you at home?\nB: Yes.", {"Yes.": "Yes, at home."}),
        ("A: I met Tom and Jack\nB: Is he well?", {}),
        ("A: I met Susan\nB: Is he well?", {}),
        ("Susan: Hi, Tom\nTom: Is he well?", {}),
        ("A: Are you at my place?\nB: Yes.", {}),
        ("A: I sold the laptop\nB: got it", {}),
    ],
)
def test_pairs_are_made_only_where_the_context_leaves_no_doubt(dialogue, expected):
    found = {pair.turn.text: pair.rewrite for pair in pairs_from(dialogue)}
    assert {short: full for short, full in found.items() if short != full} == expected


@pytest.mark.parametrize(
    ("name", "sizes", "unchanged"),
    [("task", [4008, 410, 1070], 48.2), ("rewrite-zh", [17000, 1000, 2000], 0)],
)
def test_the_public_sets_have_their_published_splits(real_data, name, sizes, unchanged):
    path = real_data / "rewriting" / name
    splits = load_pairs(load_recipe(f"{name}/rewriter", [f"data.path={path}"]).data)
    assert list(map(len, splits.values())) == sizes
    idle = scores.score(splits["test"], [pair.turn.text for pair in splits["test"]])
    assert idle["exact_match"] == pytest.approx(unchanged, abs=0.1)


def test_canard_is_read_as_json_and_as_tsv(real_data):
    path = real_data / "rewriting" / "canard"
    splits = load_pairs(load_recipe("canard/rewriter", [f"data.path={path}"]).data)
    assert (len(splits["train"]) + len(splits["validation"]), len(splits["test"])) == (3430, 5571)
    assert splits["test"][0].turn.text == "Did they have any clues?"


def pair(turn, rewrite):
    return Pair([], parse_turns(f"A: {turn}")[0], rewrite)


def test_scores():
    pairs = [pair("take it", "take the red car"), pair("ok", "OK"), pair("no", "no")]
    found = scores.score(pairs, ["take the car", "ok", "no car"])
    expected = {
        "exact_match": 100 / 3,
        "restoration_f1": 200 / 3,
        "edited": 200 / 3,
        "needless": 50,
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_the_threshold_is_the_lowest_that_keeps_the_precision():
    def threshold(*judged):
        edits = [[Edit(5, 7, text, sure)] for text, sure in judged]
        return scores.lowest_threshold([pair("take it", "take tea")] * len(edits), edits, 0.8)

    right = [("tea", sure) for sure in (0.9, 0.8, 0.7, 0.6, 0.5)]
    assert threshold(*right, ("rum", 0.4), ("tea", 0.3)) == 0.49
    assert threshold(*right[:3]) == scores.NEVER


@pytest.mark.parametrize("encoder", ["lstm", "bert"])
def test_the_gradient_does_not_depend_on_the_batch(encoder, bert, device):
    torch.manual_seed(0)
    settings = RewriterSettings(**SMALL)
    pairs = make_pairs(tiny.ENGLISH[:40], Usage.of(tiny.ENGLISH), settings)
    rewriter = Rewriter.create(settings, pairs, bert if encoder == "bert" else None, 0.0)
    network, examples = rewriter.network.to(device), list(rewriter.examples(pairs))[:10]
    assert len({example.width_class for example in examples}) > 1

    def gradient(examples):  # of every weight, as DDP requires
        each = torch.autograd.grad(network(examples), list(network.parameters()))
        return torch.cat([x.flatten() for x in each])

    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        together, apart = gradient(examples), sum(gradient([each]) for each in examples)
    assert (together - apart).norm() < 1e-3 * together.norm()


def write_pairs(folder):
    generator = random.Random(0)
    folder.mkdir()
    for split, count in {"train": 160, "val": 24, "test": 24}.items():
        lines = []
        for _ in range(count):
            thing, opening = generator.choice(THINGS), "well " * generator.randrange(4)
            turns = generator.choice([("I want it", f"I want the {thing}"), ("I got it",) * 2])
            lines.append(
                "\t".join([f"{opening}I sell a {thing} today", *(opening + x for x in turns)])
            )
        (folder / f"{split}.tsv").write_text("\n".join(lines))
    return folder


@pytest.mark.parametrize("encoder", ["lstm", "bert"])
def test_a_run_learns_to_restore_and_to_leave_alone(cli, encoder, bert, tmp_path):
    options = [f"data.path={write_pairs(tmp_path / 'pairs')}", "data.name=pairs", "model.dropout=0"]
    options += [f"rewriter.{key}={size}" for key, size in SMALL.items()]
    options += ["train.epochs=12", "train.batch_size=8", "train.lr=4e-3", "data.max_eval=null"]
    tiny.train("custom/rewriter", bert if encoder == "bert" else None, tmp_path / "run", *options)

    metrics = tiny.metrics(tmp_path / "run")
    assert (
        metrics["test"]["all"]["exact_match"] > 90 > 70 > metrics["unchanged"]["all"]["exact_match"]
    )
    assert metrics["test"]["all"]["needless"] == 0

    (tmp_path / "chat.json").write_text(json.dumps({"turns": ["I sell a lamp today", "I want it"]}))
    shown = cli("rewrite", tmp_path / "chat.json", "--model", tmp_path / "run", "--threshold", 0)
    assert "- I want [it]\n+ I want [the lamp]\n" in shown


@pytest.mark.parametrize(
    ("name", "file", "content", "message"),
    [
        ("pairs", "test.tsv", "a\tb\tc\nonly\ttwo", "line 2"),
        ("pairs", "test.tsv", "a\tb\tc", '"train"'),
        ("canard", "test.json", '[{"Question": "a"}]', "CANARD's schema"),
        ("task", "all.json", "[1]", "Task's schema"),
        ("rewrite-zh", "corpus.txt", "a\tb\tc", "too few"),
    ],
)
def test_bad_pairs_are_refused(tmp_path, name, file, content, message):
    (tmp_path / file).write_text(content)
    with pytest.raises(UserError, match=message):
        load_pairs(
            load_recipe("task/rewriter", [f"data.name={name}", f"data.path={tmp_path}"]).data
        )


def test_a_split_is_named_by_a_whole_word(tmp_path):
    (tmp_path / "train_latest.tsv").write_text("a\tb\tc\n" * 20)
    (tmp_path / "test.tsv").write_text("d\te\tf")
    recipe = load_recipe("custom/rewriter", ["data.name=pairs", f"data.path={tmp_path}"])
    assert [each.rewrite for each in load_pairs(recipe.data)["test"]] == ["f"]


def test_addresses_are_whole_words_and_stay_out_of_the_vocabulary():
    private = "her@x.com www.x.com/his https://x.com/a 4111111111111111"
    assert keys_of(private) == private.split()
    pairs = [pair(f"{opening} mail {private}", "") for opening in ("so", "well")]
    assert Rewriter.create(RewriterSettings(connectives=[]), pairs).vocabulary[2:] == ["mail"]
