import csv
import json
import shlex

import pytest

import tiny
from dialsumm import UserError, read
from dialsumm.config.data import DataSettings
from dialsumm.data import splits
from dialsumm.data.splits import load_splits
from dialsumm.io.holdout import SPLITS
from dialsumm.runs.fingerprints import fingerprint


def test_samsums_empty_dialogue_is_named_and_skipped(real_data, caplog):
    loaded = load_splits(DataSettings(path=str(real_data / "samsum")))
    assert [len(split) for split in loaded.values()] == [14_731, 818, 819]
    assert "13828807" in caplog.text


def test_without_a_validation_file_a_tenth_is_held_out(real_data):
    loaded = load_splits(DataSettings(path=str(real_data / "mc-sample")))
    train, validation, test = map(len, loaded.values())
    assert (train + validation, test) == (360, 18)
    assert 25 < validation < 50
    assert not {d.turns for d in loaded["train"]} & {d.turns for d in loaded["validation"]}


def test_the_hubs_rows_become_dialogues_with_all_their_references(tmp_path, monkeypatch):
    """`datasets` itself reads CSV files laid out as the Hub's copy is."""
    rows = {
        "train": [["train_0", "#Person1#: hi", "a"], ["train_1", "", "b"]],
        "validation": [["dev_1", "#Person1#: yo", "c"]],
        "test": [[f"test_{i}_{j}", f"#Person1#: {i}", f"r{j}"] for i in (0, 1) for j in (1, 2, 3)],
    }
    for split, content in rows.items():
        with (tmp_path / f"{split}.csv").open("w", newline="") as file:
            csv.writer(file).writerows([["id", "dialogue", "summary"], *content])
    monkeypatch.setitem(splits.ON_THE_HUB, "dialogsum", str(tmp_path))
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / ".cache")

    loaded = load_splits(DataSettings(name="dialogsum"))
    assert [d.id for split in loaded.values() for d in split] == [
        "train_0",
        "dev_1",
        "test_0",
        "test_1",
    ]
    assert loaded["test"][1].summaries == {"final": ("r1", "r2", "r3")}


@pytest.mark.parametrize("name", ["csds", "mc", "tweetsumm"])
def test_other_data_sets_say_where_to_get_them(name):
    with pytest.raises(UserError, match=r"https://github\.com/.*data\.path"):
        load_splits(DataSettings(name=name))


def test_two_files_for_one_split_are_refused(tmp_path):
    tiny.write_data(tmp_path, [{"dialogue": "Ann: hi", "summary": "a"}])
    (tmp_path / "train-old.json").write_text("[]")
    with pytest.raises(UserError, match=r"train-old\.json, train\.jsonl"):
        load_splits(DataSettings(path=str(tmp_path)))


def test_the_samples_splits_share_no_dialogue():
    loaded = [load_splits(DataSettings(name=name)) for name in ("sample", "sample-zh")]
    dialogues = [d for each in loaded for split in each.values() for d in split]
    assert len({fingerprint([dialogue]) for dialogue in dialogues}) == len(dialogues) == 300
    assert {len(dialogue.speakers) for dialogue in dialogues} == {2, 3, 4, 5}


def write_tickets(path, count=40):
    """Each dialogue stands twice, under two ids."""
    records = [{"id": n, "dialogue": f"Ann: hi {n // 2}", "summary": "a"} for n in range(count)]
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return str(path)


def test_one_file_is_split_by_a_seed_and_repeats_stay_together(tmp_path):
    path = write_tickets(tmp_path / "all.jsonl")
    loaded = load_splits(DataSettings(path=path))
    assert [len(split) for split in loaded.values()] == [32, 4, 4]
    assert sum(len(set(map(str, split))) for split in loaded.values()) == 20
    assert {split: read(path, split) for split in loaded} == loaded
    other = load_splits(DataSettings(path=path, split_seed=1))
    assert other["test"] == read(path, "test", split_seed=1) != loaded["test"]
    with pytest.raises(UserError, match="too few dialogues"):
        load_splits(DataSettings(path=write_tickets(tmp_path / "few.jsonl", 4)))


@pytest.mark.parametrize(
    "files",
    [
        {"a.csv": "split,dialogue\nTest,A: 2\ntrain,A: 0\ndev,A: 1"},
        {"a.json": json.dumps({s: [{"dialogue": f"A: {n}"}] for n, s in enumerate(SPLITS)})},
        {f"{split}/a.txt": f"A: {n}" for n, split in enumerate(SPLITS)},
        {f"data/{s}-00000-of-00001.csv": f"dialogue\nA: {n}" for n, s in enumerate(SPLITS)},
    ],
)
def test_splits_that_are_given_are_kept(tmp_path, files):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    found = [list(map(str, read(tmp_path, split))) for split in SPLITS]
    assert found == [["A: 0"], ["A: 1"], ["A: 2"]]


def test_inspect_counts_dialogues_that_stand_in_two_splits(cli, real_data):
    """41 test dialogues equal one in train byte for byte, and one more but for its spacing."""
    assert "47 of validation in train, 42 of test in train" in cli("inspect", real_data / "samsum")


def test_a_hub_data_set_is_read_by_split(tmp_path, monkeypatch):
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / ".cache")
    for split in ("train", "test"):
        messages = [{"role": "user", "content": split}]
        (tmp_path / f"{split}.jsonl").write_text(json.dumps({"messages": messages}))
    assert list(map(str, read(f"hf://{tmp_path}"))) == ["user: train", "user: test"]
    assert list(map(str, read(f"hf://{tmp_path}", "test"))) == ["user: test"]


def test_the_manuals_commands_lead_from_two_tables_to_a_leaderboard(
    cli, bart, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    turns = [["Ticket ID", "Sent At", "Author", "Author Type", "Message"]]
    summaries = [["Ticket ID", "User Summary", "Agent Summary"]]
    for each in tiny.SUPPORT[:20]:
        turns += [[each.id, n, t.speaker, t.role, t.text] for n, t in enumerate(each.turns)]
        summaries.append([each.id, each.summaries["user"][0], each.summaries["agent"][0]])
    for name, rows in {"turns.csv": turns, "summaries.csv": summaries}.items():
        with (tmp_path / name).open("w", newline="", encoding="utf-8-sig") as file:
            csv.writer(file, delimiter=";").writerows(rows)

    manual = (tiny.ROOT / "docs" / "data.md").read_text("utf-8")
    script = manual.partition("```sh\n")[2].partition("```")[0]
    inspect, train, leaderboard = (shlex.split(line)[1:] for line in script.splitlines())
    assert "agent (20), user (20)" in cli(*inspect)
    cli(*train, f"model.pretrained={bart}", "train.max_steps=2", "decode.max_tokens=8")
    assert "custom/bart-rac" in cli(*leaderboard)
    assert (tmp_path / "board" / "index.html").exists()

    run = tmp_path / "runs" / "support"
    references = "turns.csv", "--summaries", "summaries.csv", "--split", "test"
    scored = json.loads(cli("score", run / "predictions" / "test.user.txt", *references, "--json"))
    assert scored["count"] == 2
