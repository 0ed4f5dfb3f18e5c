"""`dialsumm score` on tables that hold both predictions and references."""

import csv
import json

import pytest

GOLD = ["Ida buys red apples.", "Tom fixes the gate."]
HALF = ["Ida buys two boats.", "Tom fixes his car."]  # ROUGE-1 50
OTHER = ["Nothing was said.", "It rains today."]
TALKS = ["Ida: Apples?\nTom: Yes.", "Ida: The gate?\nTom: On it."]
IDS = ["a", "b"]


@pytest.fixture
def table(tmp_path):
    def table(file="results.csv", /, **columns):
        with (tmp_path / file).open("w", newline="") as stream:
            csv.writer(stream).writerows([list(columns), *zip(*columns.values(), strict=True)])
        return tmp_path / file

    return table


@pytest.fixture
def gold(tmp_path):
    (tmp_path / "gold.txt").write_text("\n".join(GOLD))
    return tmp_path / "gold.txt"


@pytest.fixture
def score(cli):
    def score(*arguments, name="rouge1"):
        return json.loads(cli("score", *arguments, "--json"))["scores"][name]

    return score


@pytest.mark.parametrize("name", ["mine", "bart_summary", "summary2", "text", "T5 prediction"])
def test_a_second_column_of_text_is_refused_and_the_advice_works(table, gold, score, name):
    path = table(id=IDS, dialogue=TALKS, summary=GOLD, **{name: HALF})
    for references in (gold, path, table("data.csv", id=IDS, dialogue=TALKS, summary=GOLD)):
        with pytest.raises(SystemExit, match=f"summary or {name} could be.*prediction=COLUMN"):
            score(path, references)
        assert score(path, references, "--columns", f"prediction={name}") == 50


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ({"prediction": HALF, "generated_summary": OTHER}, []),
        ({"model_summary": HALF, "bart_summary": OTHER}, []),
        ({"pred": HALF, "pred_t5": OTHER}, []),
        ({"output": GOLD, "response": HALF}, []),
        ({"summary": GOLD, "mine": ["", ""]}, []),
        ({"summary": GOLD, "pred": OTHER, "mine": HALF}, ["--columns", "prediction=mien"]),
    ],
)
def test_other_doubts_are_refused(table, gold, score, columns, options):
    with pytest.raises(SystemExit, match="could be the prediction"):
        score(table(id=IDS, **columns), gold, *options)


@pytest.mark.parametrize(
    "columns",
    [
        {"id": IDS, "dialogue": TALKS, "summary": GOLD, "predicted": HALF},
        {"dialogue": TALKS, "summary": GOLD, "prediction": HALF},
        {"prompt": TALKS, "predict": HALF, "label": GOLD},
        {"id": IDS, "gold_summary": GOLD, "summary": HALF},
        {"id": IDS, "summary": GOLD, "generated_summary": HALF},
        {"id": IDS, "reference": GOLD, "summary": HALF, "seconds": [1.5, 2], "run": ["x1", "x1"]},
    ],
)
def test_one_table_holds_both_sides(table, gold, score, columns):
    path = table(**columns)
    assert score(path, path) == score(path, gold) == score(path, table("b.csv", **columns)) == 50


@pytest.mark.parametrize(
    ("name", "texts", "expected"),
    [("short", ["ok", "ok"], 0), ("name", HALF, 50), ("label", HALF, 50), ("n", ["1", "2"], 0)],
)
def test_the_references_are_not_taken_beside_any_column(table, gold, score, name, texts, expected):
    path = table(id=IDS, summary=GOLD, **{name: texts})
    data = table("data.csv", id=IDS, dialogue=TALKS, summary=GOLD)
    for arguments in ([path, gold], [path, data], [gold, data, "--baseline", path]):
        with pytest.raises(SystemExit, match=f"prediction=COLUMN. The other columns: {name}"):
            score(*arguments)
    assert score(path, data, "--columns", f"prediction={name}") == expected
    assert score(path, data, "--columns", "prediction=summary") == score(data, gold) == 100


def test_a_column_is_never_scored_against_itself(table, score, cli, tmp_path):
    path = table("test.csv", id=IDS, dialogue=TALKS, summary=GOLD)
    (link := tmp_path / "link.csv").symlink_to(path)
    for rest in ([path], [link], [tmp_path], [path, "--columns", "prediction=summary"]):
        with pytest.raises(SystemExit, match="not scored against itself"):
            score(path, *rest)
    with pytest.raises(SystemExit, match="not scored against itself"):
        score(path, table("talks.csv", id=IDS, dialogue=TALKS), "--summaries", path)
    with pytest.raises(SystemExit, match="not scored against itself"):
        cli("leaderboard", "--predictions", path, "--references", tmp_path, "--out", tmp_path / "b")


def test_naming_the_prediction_leaves_the_references_namesake(table, score):
    path = table(id=IDS, summary=HALF, topic=OTHER)
    data = table("data.csv", id=IDS, dialogue=TALKS, summary=GOLD, user_summary=HALF)
    assert score(path, data, "--columns", "prediction=summary") == 50
    assert score(path, data, "--columns", "prediction=summary", "--role", "user") == 100


@pytest.mark.parametrize(
    "form",
    ["{}<n>{}", "{} <q> {}", "{} [X_SEP] {}", "<t> {} </t> <t> {} </t>", "\x1b[1m{}.\x1b[0m {}"],
)
def test_separators_and_colours_are_no_words(score, tmp_path, form):
    (tmp_path / "p.txt").write_text(form.format("tom waits", "ida is late"))
    (tmp_path / "r.txt").write_text("Ida is late. Tom waits.")
    for files in (["p.txt", "r.txt"], ["r.txt", "p.txt"]):
        assert score(*(tmp_path / file for file in files), name="rougeLsum") == 100


def test_an_array_as_numpy_prints_it_holds_several_references(table, gold, score):
    arrays = [f'["It\'s dry."\n {text!r}]' for text in GOLD]
    assert score(gold, table(id=IDS, summary=arrays), "--multi-reference", "max") == 100
