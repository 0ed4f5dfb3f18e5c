"""Files appear whole, readable as the umask says, and never at the cost of a user's own."""

import os
import shutil
from pathlib import Path
from stat import S_IMODE

import pytest

import tiny
from dialsumm import UserError, storage
from dialsumm.runs.reports.sheets import read_sheet, write_sheet


def write_folder(folder, **files):
    with storage.atomically(folder) as draft:
        for name, text in files.items():
            storage.write_text(draft / name, text)


def texts(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


@pytest.mark.parametrize(("umask", "modes"), [(0o022, (0o644, 0o755)), (0o007, (0o660, 0o770))])
def test_all_that_a_run_stores_follows_the_umask(bart, tmp_path, umask, modes):
    before = os.umask(umask)
    try:
        tiny.train("sample/bart", bart, tmp_path / "run", "train.max_steps=1", "salience={}")
        (tmp_path / "private").mkdir(0o700)
        storage.copy_folder(tmp_path / "private", tmp_path / "run/copy")
    finally:
        os.umask(before)
    paths = list((tmp_path / "run").rglob("[!.]*"))
    assert sum(path.suffix == ".safetensors" for path in paths) >= 2
    assert [x for x in paths if S_IMODE(x.stat().st_mode) & 0o777 != modes[x.is_dir()]] == []


def test_a_kill_while_a_folder_is_replaced_leaves_it_whole(tmp_path, monkeypatch):
    write_folder(folder := tmp_path / "model", a="old", b="old")

    def killed_halfway(path):
        next(path.iterdir()).unlink()
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(shutil, "rmtree", killed_halfway)
        write_folder(folder, a="new", b="new")
    assert texts(folder) == {"a": "new", "b": "new"}
    write_folder(folder, a="newer", b="newer")
    assert list(tmp_path.iterdir()) == [folder]


def test_a_replaced_folder_keeps_what_its_user_added(tmp_path):
    write_folder(folder := tmp_path / "model", weights="old")
    (folder / "README.md").write_text("mine")
    write_folder(folder, weights="new")
    assert texts(folder) == {"weights": "new", "README.md": "mine"}


def test_training_leaves_a_users_copies_among_its_checkpoints(bart, tmp_path):
    options = "train.max_steps=2", "train.validate_every=1"
    tiny.train("sample/bart", bart, tmp_path, *options, "eval.split=validation")
    (tmp_path / "metrics.json").unlink()
    shutil.rmtree(tmp_path / "checkpoints")
    mine = [tmp_path / "checkpoints" / name for name in ("best-so-far.pt", "step-1-copy")]
    for path in mine:
        storage.write_text(path, "mine")
    tiny.train("sample/bart", bart, tmp_path, *options)
    assert all(map(Path.exists, mine))


def test_a_failure_to_write_is_explained_and_a_bug_is_not_taken_for_one(tmp_path):
    tokenizer = tiny.chinese_tokenizer().backend_tokenizer
    with pytest.raises(UserError, match="Could not write"), storage.atomically(tmp_path / "a") as x:
        tokenizer.save(str(x / "no/such/folder"))
    with pytest.raises(AttributeError), storage.atomically(tmp_path / "a") as draft:
        draft.touch()
        draft.no_such_method()
    assert not any(tmp_path.iterdir())


def test_a_damaged_sheet_is_explained_and_a_bug_is_not_taken_for_one(tmp_path, monkeypatch):
    write_sheet(path := tmp_path / "sheet.xlsx", [list("abcdefghijkl")] * 2)
    whole = path.read_bytes()
    for damaged in (b"", b"text", whole[:-40], whole[:300] + bytes(2000) + whole[2300:]):
        path.write_bytes(damaged)
        with pytest.raises(UserError, match="Save it again"):
            read_sheet(path)
    monkeypatch.setattr("openpyxl.load_workbook", lambda *_, **__: None)
    with pytest.raises(AttributeError):
        read_sheet(path)


def test_scores_by_example_replace_only_earlier_ones(cli, tmp_path):
    for name in ("ours.txt", "references.txt", "notes.txt"):
        (tmp_path / name).write_text("Ann left.\n")
    score = "score", tmp_path / "ours.txt", tmp_path / "references.txt", "--per-example"
    for metric in ("rouge", "bleu"):
        cli(*score, tmp_path / "each.jsonl", "--metrics", metric)
        assert metric in (tmp_path / "each.jsonl").read_text()
    with pytest.raises(SystemExit, match="Name another file"):
        cli(*score, tmp_path / "notes.txt")
    assert (tmp_path / "notes.txt").read_text() == "Ann left.\n"


@pytest.mark.parametrize(
    ("content", "problem"),
    [({}, "sizes is missing."), ({"sizes": [1, "x" * 999]}, "sizes cannot be 'xxx")],
)
def test_a_damaged_record_is_one_short_error(tmp_path, content, problem):
    class Sizes(storage.Record):
        sizes: list[int]

    Sizes(sizes=[1]).write(path := tmp_path / "a.json")
    assert Sizes.read(path).sizes == [1]
    storage.write_record(path, content)
    with pytest.raises(UserError, match=f"a.json is damaged: {problem}") as raised:
        Sizes.read(path)
    assert len(str(raised.value)) < len(str(path)) + 200
