"""The README.md of an exported model."""

import re
import shutil
from pathlib import Path

import pytest
from huggingface_hub import ModelCard

import tiny
from dialsumm.runs.folder import RunFolder
from dialsumm.runs.recipes import load_recipe
from dialsumm.runs.reports.model_card import write_model_card

SHORT = "train.max_steps=2", "train.batch_size=2", "data.max_eval=2"


@pytest.fixture
def card_for(trained, tmp_path):
    """As if another recipe had got the trained run's results."""
    metrics = RunFolder(trained).read_metrics()

    def write(*recipe):
        write_model_card(RunFolder(tmp_path), load_recipe(*recipe), ["final"], metrics)
        return ModelCard.load(tmp_path / "model" / "README.md")

    write.metrics = metrics
    return write


def test_it_has_the_scores_and_a_use_that_works(trained, tmp_path, monkeypatch, capsys):
    card, scores = ModelCard.load(trained / "model/README.md"), tiny.metrics(trained)["test"]
    stated = {each.metric_type: each.metric_value for each in card.data.eval_results}
    assert stated == pytest.approx(scores["final"], abs=0.0051)
    assert f"| rouge1 | {scores['final']['rouge1']:.2f} |" in card.text

    monkeypatch.chdir(tmp_path)
    shutil.copytree(trained / "model", "OWNER/MODEL")
    first = (tiny.SAMPLE / "en/test.jsonl").read_text("utf-8").splitlines()[0]
    Path("chats.jsonl").write_text(first, "utf-8")
    exec(re.search("```python\n(.*?)```", card.text, re.S)[1], {})
    written = (trained / "predictions/test.final.txt").read_text().splitlines(keepends=True)
    assert capsys.readouterr().out == written[0]


def test_no_file_of_a_model_names_a_local_path(trained, bart):
    for content in tiny.contents(trained / "model").values():
        assert str(Path(bart).parent).encode() not in content


@pytest.mark.parametrize(
    ("overrides", "base", "datasets"),
    [
        ("", "facebook/bart-base", ["knkarthick/samsum"]),
        ("data.path=hf://datasets/some/chats#en model.pretrained=null", None, ["some/chats"]),
        ("data.path=secret.csv model.pretrained=secret/model", None, None),
        ("data.test=secret.csv model.pretrained=/secret/gone", None, None),
    ],
)
def test_it_names_only_what_is_on_the_hub(
    card_for, tmp_path, monkeypatch, overrides, base, datasets
):
    monkeypatch.chdir(tmp_path)
    Path("secret/model").mkdir(parents=True)
    card = card_for("samsum/bart-base", overrides.split())
    assert (card.data.base_model, card.data.datasets) == (base, datasets)
    assert "secret" not in card.content


def test_its_scores_are_the_exported_checkpoints_own(card_for):
    card_for.metrics.test["final"]["rouge1"] = 99.99  # as a mean with other checkpoints
    assert "99.99" not in card_for("sample/bart").content


@pytest.mark.parametrize("edit", [b"Mine, in Latin-1: \xe9", b"%s\nMore.", b"More.\n%s", b""])
def test_a_users_readme_is_kept(card_for, tmp_path, caplog, edit):
    card_for("sample/bart")
    readme = tmp_path / "model/README.md"
    readme.write_bytes(mine := edit.replace(b"%s", readme.read_bytes()))
    write_model_card(RunFolder(tmp_path), load_recipe("sample/bart"), ["final"], card_for.metrics)
    assert readme.read_bytes() == mine
    assert "is your own" in caplog.text


def test_it_follows_a_run_to_the_test_set_and_comes_back_with_the_model(bart, tmp_path):
    readme = tmp_path / "model/README.md"
    for split in ("validation", "test"):
        tiny.train("sample/bart", bart, tmp_path, *SHORT, f"eval.split={split}")
        assert f"Scores on the {split} set" in (text := readme.read_text())
    shutil.rmtree(readme.parent)
    tiny.train("sample/bart", bart, tmp_path, *SHORT)
    assert readme.read_text() == text


def test_a_rewriter_has_one_too(cli, tmp_path):
    data = f"data.path={tiny.SAMPLE / 'en'}", "data.max_train=8"
    cli("train", "custom/rewriter", *data, *SHORT, f"output_dir={tmp_path}")
    card = ModelCard.load(tmp_path / "model/README.md")
    assert "dialsumm rewrite" in card.text
    assert (card.data.pipeline_tag, card.data.eval_results) == (None, None)
    for kind, scores in tiny.metrics(tmp_path)["test"].items():
        assert f"| {kind} | Score |" in card.text
        assert all(f"| {name} | {score:.2f} |" in card.text for name, score in scores.items())
