"""Seeds that are added to a folder which holds runs."""

import shutil

import pytest

import dialsumm
import tiny
from dialsumm import UserError

ENGLISH = tiny.SAMPLE / "en"


@pytest.fixture
def train(tmp_path):
    def run(seed, folder="", **more):
        given = {"data.path": ENGLISH, "eval.metrics": "rouge", "output_dir": tmp_path / folder}
        return dialsumm.train("samsum/lead3", given | {"seed": seed} | more)

    return run


def runs_in(folder):
    return sorted(str(path.parent.relative_to(folder)) for path in folder.rglob("run.json"))


def test_one_seed_joins_the_others(train, tmp_path):
    train([1, 2])
    assert dialsumm.load(train(3)).roles == ["final"]
    train([1, 2, 3])
    assert runs_in(tmp_path) == ["seed-1", "seed-2", "seed-3"]


def test_a_run_that_began_alone_counts_as_its_seed(train, tmp_path):
    train(42)
    assert train([42, 1]).runs == [tmp_path, tmp_path / "seed-1"]
    assert train(1).runs == [tmp_path / "seed-1"]
    assert runs_in(tmp_path) == [".", "seed-1"]


def test_seeds_from_a_seeds_recipe_go_beside_it(train, tmp_path):
    [first] = train([1]).runs
    dialsumm.train(first / "recipe.yaml", {"seed": [1, 5]})
    assert runs_in(tmp_path) == ["seed-1", "seed-5"]


@pytest.mark.parametrize(("first", "then"), [([1], [3, 4]), ([1], 3), ([1], [3, 1]), (1, [3, 4])])
def test_a_seed_of_another_recipe_is_refused(train, tmp_path, first, then):
    train(first)
    with pytest.raises(UserError, match=r"seed 3 cannot join\. They differ in data\.max_eval"):
        train(then, data={"max_eval": 2})
    assert len(runs_in(tmp_path)) == 1


def test_data_elsewhere_needs_an_earlier_seed_to_vouch_for_it(train, tmp_path):
    train([1])
    moved = {"data.path": shutil.copytree(ENGLISH, tmp_path / "moved")}
    with pytest.raises(UserError, match=r"differ in data\.path"):
        train([2, 1], **moved)
    assert len(train([1, 2], **moved).runs) == 2


def test_runs_nested_by_hand_resume_where_they_are(train, tmp_path):
    nested = {"": 2, "seed-42": 3, "seed-42/again": 4}
    for _ in range(2):
        for folder, count in nested.items():
            assert train(42, folder, data={"max_eval": count}).runs == [tmp_path / folder]
    assert len(runs_in(tmp_path)) == 3


def test_recipes_show_takes_a_list_of_seeds(cli):
    note, recipe = cli("recipes", "show", "sample/bart", "seed=1,2").split("\n", 1)
    assert note.startswith("# A run for each seed (1, 2)")
    assert recipe == cli("recipes", "show", "sample/bart", "seed=1")
