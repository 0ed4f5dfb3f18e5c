"""What the cache's keys depend on, and how processes share its entries."""

import shutil
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pytest
import torch

from dialsumm.rewriting import cache, rules
from dialsumm.runs.recipes import load_recipe
from dialsumm.runs.stages.rewriter_job import RewriterJob

EDITOR = "dialsumm.rewriting.editor"


@pytest.fixture(scope="module")
def key():
    return cache.digest(EDITOR, "the same dialogue")


@pytest.fixture
def copy(key, tmp_path, monkeypatch):
    """Of the source, which the cache then takes for its own."""
    ignore = shutil.ignore_patterns("__pycache__")
    roots = {x: shutil.copytree(at, tmp_path / x, ignore=ignore) for x, at in rules.ROOTS.items()}
    monkeypatch.setattr(rules, "ROOTS", roots)
    monkeypatch.setattr(cache, "code_digest", rules.code_digest.__wrapped__)
    return tmp_path


def replace(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), encoding="utf-8")


def test_comments_docstrings_and_unrelated_code_keep_the_key(key, copy):
    pronouns = copy / "dialsumm/rewriting/english/pronouns.py"
    replace(pronouns, '"""', '# A comment.\n\n"""A longer docstring. ')
    replace(pronouns, '    """With one kind', '    """With just one kind')
    replace(
        pronouns, "    def base(self) -> str:\n", '    def base(self) -> str:\n        "New."\n'
    )
    replace(copy / "dialsumm/models/bart.py", "\nclass ", "\nNEW = 1\nclass ")
    assert cache.digest(EDITOR, "the same dialogue") == key


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("dialsumm/rewriting/english/pronouns.py", "REACH = 80", "REACH = 81"),
        ("dialsumm/rewriting/english/lexicon.py", "monday tuesday", "monday"),
        ("dialsumm/nn/recurrent.py", "\nclass ", "\nNEW = 1\nclass "),
        ("dialsumm_eval/common/names.py", "male & female", "male | female"),
    ],
)
def test_a_changed_rule_changes_the_key_wherever_it_lives(key, copy, file, old, new):
    replace(copy / file, old, new)
    assert cache.digest(EDITOR, "the same dialogue") != key


def test_a_trained_rewriters_key_follows_its_pairs_and_the_loop(copy):
    keys = {cache.digest(RewriterJob.__module__)}
    for file in ("rewriting/pairs/answers.py", "training/optimizers.py"):
        replace(copy / "dialsumm" / file, "\ndef ", "\nNEW = 1\ndef ")
        keys.add(cache.digest(RewriterJob.__module__))
    assert len(keys) == 3


def test_another_version_of_a_word_list_changes_the_key(key, monkeypatch):
    monkeypatch.setattr(cache, "version", lambda _: "0")
    assert cache.digest(EDITOR, "the same dialogue") != key


def deciding(*overrides):
    return cache.deciding_settings(load_recipe("custom/rewriter", overrides), torch.device("cpu"))


def test_keys_that_cannot_change_a_rewriter_do_not_count():
    overrides = "name=x output_dir=y train.log_every=1 decode.beams=2 eval.split=validation"
    assert deciding(*overrides.split()) == deciding()


@pytest.mark.parametrize(
    "override",
    ["seed=1", "train.lr=1", "train.patience=1", "model.dropout=0", "rewriter.min_precision=0.5"],
)
def test_keys_that_can_change_a_rewriter_count(override):
    assert deciding(override) != deciding()


def test_word_vectors_count_by_their_content(tmp_path):
    for name, content in {"a": "cat 1", "b": "cat 1", "c": "cat 2"}.items():
        (tmp_path / name).write_text(content)
    a, b, c = (deciding(f"rewriter.vectors={tmp_path / name}") for name in "abc")
    assert a == b != c


def slow_work(log):
    def work():
        with Path(log).open("a") as file:
            file.write("ran\n")
        time.sleep(0.2)
        return [1, 2]

    return cache.cached("test", "key", work)


def test_several_processes_do_the_work_once_and_a_damaged_entry_is_redone(tmp_path, monkeypatch):
    monkeypatch.setenv("DIALSUMM_CACHE", str(tmp_path / "cache"))
    log = tmp_path / "log"
    with ProcessPoolExecutor(4, get_context("fork")) as pool:
        assert list(pool.map(slow_work, [log] * 4)) == [[1, 2]] * 4
    assert log.read_text() == "ran\n"
    (tmp_path / "cache" / "test" / "key").write_text("{")
    assert slow_work(log) == [1, 2]
