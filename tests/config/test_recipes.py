import re
import shutil
import subprocess
import sys

import pytest

import tiny
from dialsumm import UserError
from dialsumm.config.bundle import other_files
from dialsumm.config.decoding import TuneSettings
from dialsumm.config.recipe import bundled_names
from dialsumm.models.card import Card
from dialsumm.runs.recipes import load_recipe


def test_overrides_as_a_sweep_agent_writes_them():
    given = "--rac.renormalize=False --train.lr=3e-05 --model.dropout=None output_dir=2024"
    recipe = load_recipe("csds/bart-rac", [*given.split(), "--decode={'length_penalty': 2e-01}"])
    assert recipe.rac.renormalize is False
    assert (recipe.train.lr, recipe.model.dropout, recipe.output_dir) == (3e-05, None, "2024")
    assert (recipe.decode.length_penalty, recipe.decode.beams) == (0.2, 3)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("--rac.lamda=0.3", "unknown key rac.lamda. Did you mean rac.lambda?"),
        ("trian.lr=1", "unknown key trian.lr. Did you mean train.lr?"),
        ("lr=1", "Did you mean train.lr?"),
        ("train.lr=fast", "train.lr cannot be 'fast'"),
        ("train.lr=nan", "train.lr cannot be 'nan'"),
        ("train.epochs=0", "train.epochs cannot be '0'"),
        ("eval.metrics=rouge,meteor", "eval.metrics cannot be 'meteor'"),
        ("data.roles=../up", "data.roles cannot be"),
        ("data.roles=speakers", "needs role prompts"),
        ("decode.min_tokens=100", "below decode.max_tokens"),
        ("tune.min_tokens=5,100", "tune.min_tokens must be below"),
        ("tune.beams=4,0", "tune.beams cannot be '0'"),
        (f"tune.no_repeat_ngram={list(range(101))}", "101 searches, and the limit is 100"),
        ("salience.weight=0", "salience.weight cannot be '0'"),
        ("pgn.hidden=8", "needs model.backbone=pgn"),
        ("train=3", "train is a section"),
        ("--train.lr", "KEY=VALUE"),
    ],
)
def test_a_mistake_is_refused_with_its_mend(override, message):
    with pytest.raises(UserError, match=re.escape(message)):
        load_recipe("samsum/bart", [override])


def test_either_batch_measure_replaces_the_other():
    train = load_recipe("samsum/bart", ["train.batch_size=4"]).train
    assert (train.batch_size, train.batch_tokens) == (4, None)
    train = load_recipe("csds/bart", ["train.batch_tokens=900"]).train
    assert (train.batch_size, train.batch_tokens) == (None, 900)


def test_epochs_replace_only_an_inherited_number_of_steps():
    assert load_recipe("csds/bertabs", ["train.epochs=1"]).train.max_steps is None
    both = ["train.max_steps=2", "train.epochs=1"]
    assert load_recipe("csds/bertabs", both).train.max_steps == 2


@pytest.mark.parametrize("system", ["lead3", "longest", "rewriter"])
def test_a_system_may_be_named_in_the_backbones_place(system, tmp_path):
    recipe = load_recipe("samsum/lead3", [f"system={system}"])
    assert load_recipe("samsum/lead3", [f"model.backbone={system}"]) == recipe
    stored = recipe.to_yaml(exclude={"system"}).replace("backbone: bart", f"backbone: {system}")
    (tmp_path / "stored.yaml").write_text(stored)
    assert load_recipe(str(tmp_path / "stored.yaml")) == recipe
    assert Card(model={"backbone": system}).system == system


def test_naming_a_backbone_replaces_a_system_that_has_none():
    assert load_recipe("samsum/lead3", ["model.backbone=pgn"]).system == "abstractive"


def test_a_runs_own_recipe_follows_its_folder(trained, tmp_path):
    moved = shutil.copytree(trained, tmp_path / "moved")
    assert load_recipe(str(moved / "recipe.yaml")).output_dir == str(moved)


def test_a_file_extends_a_file_that_extends_a_bundled_recipe(tmp_path):
    (tmp_path / "base.yaml").write_text("extends: samsum/bart\noutput_dir: taken\ntrain.lr: 1e-4\n")
    (tmp_path / "mine.yaml").write_text("extends: base.yaml\ntrain:\n  epochs: 2\n")
    recipe = load_recipe(str(tmp_path / "mine.yaml"))
    assert (recipe.train.lr, recipe.train.epochs, recipe.train.warmup_steps) == (1e-4, 2, 200)
    assert recipe.output_dir == "runs/mine"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("extends: a.yaml", "extends itself"),
        ("extends: samsum/brat", "Did you mean samsum/bart"),
        ("train:\n  lr: 1\ntrain:\n  epochs: 2", "line 3.*duplicate key"),
        ("train:\n\tlr: 1", "line 2"),
        ("- 1", "not a recipe"),
        ("model.backbone: gpt", "Use one of bart, bertabs, pgn, seq2seq"),
        ("system: bart", "Use one of abstractive, lead3, longest, rewriter"),
        ("system: [lead3]", "system cannot be"),
        ("system: lead3\nrac: {}", "lead3 has no backbone for rac"),
        ("rewriter.hidden: 8", "needs system=rewriter"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, text, message):
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(UserError, match=message):
        load_recipe(str(tmp_path / "a.yaml"))


def test_list_show_and_copy(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = [*bundled_names(), *other_files()]
    assert [line.split()[0] for line in cli("recipes", "list").splitlines()] == names
    assert "lambda: 0.25" in cli("recipes", "show", "csds/bart-rac", "--rac.lambda=0.25")

    copy = cli("recipes", "copy", "csds/bart-rac").strip()
    renamed = ["name=csds/bart-rac"]
    assert load_recipe(copy, renamed) == load_recipe("csds/bart-rac")
    with pytest.raises(SystemExit, match="exists"):
        cli("recipes", "copy", "csds/bart-rac")


def test_the_manual_has_every_key():
    pages = (tiny.ROOT / "docs").glob("*.md")
    manual = "".join(page.read_text("utf-8") for page in pages)
    recipes = ["csds/pgn-rac", "csds/bertabs-both", "samsum/rewritesum", "task/rewriter"]
    recipes.append("samsum/best")
    keys = {
        key.replace("iur.network", "rewriter") for r in recipes for key in load_recipe(r).flat()
    }
    keys |= {f"tune.{key}" for key in TuneSettings.model_fields}
    sections = {key.partition(".")[0] for key in keys if "." in key}
    assert {key for key in keys - sections if f"`{key}`" not in manual} == set()


@pytest.mark.parametrize("name", bundled_names())
def test_every_bundled_recipe_runs(name, pretrained, tmp_path):
    recipe = load_recipe(name)
    kind = "bertabs" if recipe.rewriter else recipe.model.backbone
    model = recipe.model.pretrained and pretrained[recipe.data.language][kind]
    data = {"en": "sample", "zh": "sample-zh"}[recipe.data.language]
    short = [f"data.name={data}", "data.max_train=6", "train.max_steps=2", "train.validate_every=2"]
    short += ["coref.resolver=structure"] if recipe.coref else []
    tiny.train(name, model, tmp_path, *short)
    assert list(tiny.metrics(tmp_path)["test"]) == (
        ["all"] if recipe.rewriter else recipe.data.roles
    )


def test_a_bad_recipe_is_refused_before_torch_loads():
    code = """if True:
        import sys
        from dialsumm.cli import main
        for mistake in sys.argv[1:]:
            try:
                main(["train", "sample/bart", mistake])
            except SystemExit as stop:
                print(stop)
        sys.exit("torch" in sys.modules)"""
    mistakes = ["system=leed3", "model.backbone=bort", "train.lr=fast", "rewriter.hidden=8"]
    said = subprocess.check_output([sys.executable, "-c", code, *mistakes], text=True).splitlines()
    for line, mistake in zip(said, mistakes, strict=True):
        assert line.startswith("error: In the recipe") and re.split(r"\W", mistake)[0] in line
