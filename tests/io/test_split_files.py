"""Which file is which split, and published data sets as their users get them."""

import csv
import json
import zipfile
from typing import get_args

import pytest

from dialsumm import UserError, read
from dialsumm.config.data import DataSettings
from dialsumm.config.evaluation import EvalSettings
from dialsumm.data.splits import load_splits
from dialsumm.runs.recipes import load_recipe
from dialsumm_eval import Scorer
from dialsumm_eval.protocols import PROTOCOLS


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)


@pytest.fixture
def write(tmp_path):
    """Files of ten dialogues, whose summary is the file's name."""

    def write(names):
        for name in names.split():
            rows = ([f"Ann: {name} {n}", name] for n in range(10))
            save(tmp_path / f"{name}.csv", [["dialogue", "summary"], *rows])

    return write


def origins(**settings):
    """The files of the training, the validation and the test set."""
    splits = load_splits(DataSettings(**settings)).values()
    return ["+".join(sorted({each.references[0] for each in split})) for split in splits]


@pytest.mark.parametrize(
    "names",
    [
        "Clinic-TrainingSet Clinic-ValidationSet Clinic-TestSet-1",
        "trainset devset testset",
        "MTSTrain MTSValid MTSTest",
        "TRAINDATA VALDATA TESTDATA",
        "客服训练集 客服验证集 客服测试集",
        "TrainingSet/a dev_data/a clinic-test/a",
        "training/train training/dev training/test",
        "train1+train2 dev test-00000-of-00002+test-00001-of-00002",
        "train/a+train/test-results dev/a test/a+test/b",
    ],
)
def test_names_are_read_as_a_person_reads_them(write, names):
    write(names.replace("+", " "))
    assert origins(path=".") == names.split()


def test_an_archives_name_gives_its_split(write, tmp_path):
    write("a b test-results")
    (tmp_path / "d").mkdir()
    for archive, members in {"TrainSet": ["a", "test-results"], "TestSet": ["b"]}.items():
        with zipfile.ZipFile(f"d/{archive}.zip", "w") as file:
            for name in members:
                file.write(f"{name}.csv")
    assert origins(path="d")[::2] == ["a+test-results", "b"]


@pytest.mark.parametrize(
    "names",
    [
        "train test1 test2",
        "Clinic-TrainingSet Clinic-TestSet-1 Clinic-TestSet-2",
        "train/a test1/a test2/a",
        "train_v1 train_v2 test",
        "data test",
        "train holdout",
        "train eval test",
        "mytrain mytest",
        "train/a train/test dev/a",
    ],
)
def test_names_in_doubt_are_refused_and_the_advice_works(write, names):
    write(names)
    with pytest.raises(UserError, match=r"Cannot tell the splits.*data\.train"):
        origins(path=".")
    with pytest.raises(UserError, match="Cannot tell the splits"):
        read(".", "test")
    first, *_, last = files = names.split()
    assert len(read(".")) == 10 * len(files)
    assert origins(train=f"{first}.csv", test=f"{last}.csv") == [first, first, last]


def test_files_of_no_split_are_pooled(write):
    write("latest contest trainees constraints")
    assert origins(path=".")[0] == "constraints+contest+latest+trainees"


def test_a_named_file_settles_its_split_alone(write):
    write("d/train d/dev d/test1 d/test2 e/data e/test other")
    assert origins(path="d", test="d/test2.csv") == ["d/train", "d/dev", "d/test2"]
    assert origins(path="e", test="e/test.csv") == ["e/data", "e/data", "e/test"]
    assert origins(train="d", validation="d", test="other.csv") == ["d/train", "d/dev", "other"]
    assert origins(name="sample", validation="e/test.csv")[1] == "e/test"
    with pytest.raises(UserError, match=r"several test sets.*data\.test"):
        origins(train="d", test="d")
    with pytest.raises(UserError, match="no training dialogues"):
        origins(path="d/dev.csv", validation="other.csv")


def test_a_named_file_replaces_the_rows_of_a_split_column(write, tmp_path):
    write("other")
    rows = ([f"Ann: {split}", split, split] for split in ("train", "dev", "test"))
    save(tmp_path / "all.csv", [["dialogue", "summary", "split"], *rows])
    assert origins(path="all.csv", test="other.csv") == ["train", "dev", "other"]
    assert origins(path="other.csv", test="all.csv") == ["other", "other", "test"]


def test_a_copy_of_the_hubs_dialogsum_has_three_references(write, cli, tmp_path):
    write("d/train d/validation")
    rows = [[f"test_{i}_{j}", f"A: {i}", f"r{i}{j}"] for i in (0, 1) for j in (1, 2, 3)]
    rows += [["test_2_1", "A: one", "x"], ["test_2_2", "A: another", "y"]]
    save(tmp_path / "d/test.csv", [["id", "dialogue", "summary"], *rows])
    for settings in ({"name": "dialogsum", "path": "d"}, {"train": "d", "test": "d/test.csv"}):
        test = load_splits(DataSettings(**settings))["test"]
        assert [each.id for each in test] == ["test_0", "test_1", "test_2_1", "test_2_2"]
        assert test[1].references == ["r11", "r12", "r13"]

    for lines, rouge in [("r01 r12 x y", 200 / 3), (" ".join(row[2] for row in rows), 100)]:
        (tmp_path / "p.txt").write_text("\n".join(lines.split()))
        scores = json.loads(cli("score", "p.txt", "d/test.csv", "--json"))["scores"]
        assert scores["rouge1"] == pytest.approx(rouge)


@pytest.fixture
def crawl(tmp_path):
    """Ids 1 to 12 as MC's crawler leaves them. It found nothing for 11 and no summary for 12."""
    records = [
        {
            "id": f"{n:05}",
            "url": "",
            "content": [
                {"speaker": "患者", "utterance": f"咳嗽{n}天"},
                {"speaker": "医生", "utterance": "多喝水"},
            ][: 2 * (n != 11)],
            "summary": {"description": "咳嗽。", "suggestion": "喝水。" * (n < 11)},
        }
        for n in range(1, 13)
    ]
    files = {
        "crawl_data/data/data.00001_00006.json": map(json.dumps, records[:6]),
        "crawl_data/data/data.00007_00012.json": map(json.dumps, records[6:]),
        "crawl_data/html/html.00001_00006.json": ['{"id": "00001", "url": "", "html": "<p>"}'],
        "urls/url_list.txt": ["00001 page"],
        "annotations/test.info.json": ["{}"],
        "splits/train.split": [f"{n:05}" for n in (1, 3, 4, 5, 6, 7, 8, 10, 11)],
        "splits/test.split": ["00002", "00009", "00012", "00013"],
    }
    for name, lines in files.items():
        (path := tmp_path / "mc/data" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"{line}\n" for line in lines))


@pytest.mark.parametrize("path", ["mc", "mc/data", "mc/data/crawl_data", "mc/data/crawl_data/data"])
def test_mc_is_read_as_crawled_with_its_official_splits(crawl, path, caplog):
    train, validation, test = load_splits(DataSettings(name="mc", path=path)).values()
    assert (len(train), len(validation), [each.id for each in test]) == (7, 1, ["00002", "00009"])
    assert str(test[0]) == "患者: 咳嗽2天\n医生: 多喝水"
    assert [turn.role for turn in test[0].turns] == ["user", "agent"]
    assert test[0].summaries == {
        "user": ("咳嗽。",),
        "agent": ("喝水。",),
        "final": ("咳嗽。喝水。",),
    }
    assert "2 of MC's 4 test dialogues" in caplog.text
    assert read(path, "test") == test
    assert read("mc/data/crawl_data/data/data.00001_00006.json")[1] == test[0]


def test_mc_is_never_split_afresh(crawl, tmp_path):
    (tmp_path / "mc/data/splits/test.split").unlink()
    with pytest.raises(UserError, match=r"official splits.*test\.split"):
        load_splits(DataSettings(name="mc", path="mc"))


def test_a_recipe_says_how_it_is_scored(write, cli, tmp_path):
    write("train")
    save(tmp_path / "test.csv", [["dialogue", "summary1", "summary2"], ["Ann: hi", "Ann hi", "no"]])
    options = "eval.metrics=rouge eval.protocol=py-rouge eval.multi_reference=max output_dir=run"
    cli("train", "samsum/lead3", "data.path=.", *options.split())
    metrics = json.loads((tmp_path / "run/metrics.json").read_text())
    assert metrics["test"]["final"]["rouge1"] == 100
    assert "protocol:py-rouge" in metrics["details"]["final"]["signatures"]["rouge"]
    assert get_args(EvalSettings.model_fields["protocol"].annotation) == ("auto", *PROTOCOLS)
    with pytest.raises(UserError, match=r"eval\.protocol cannot be"):
        load_recipe("samsum/lead3", ["eval.protocol=french"])


def test_renamed_speakers_are_scored_as_the_recipe_says(write, cli, tmp_path):
    write("train")
    save(tmp_path / "test.csv", [["dialogue", "summary1", "summary2"], ["Ann: hi", "no", "Ann"]])
    scorers, score = [], Scorer.score
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Scorer, "score", lambda *args: scorers.append(args[0]) or score(*args))
        options = "data.path=. eval.metrics=rouge eval.multi_reference=first eval.renamed=true"
        cli("train", "samsum/lead3", *options.split())
    assert [scorer.multi_reference for scorer in scorers] == ["first"] * 3


def test_a_rewriters_pairs_take_no_file_of_dialogues():
    with pytest.raises(UserError, match=r"data\.test is for dialogues"):
        load_recipe("canard/rewriter", ["data.path=a", "data.test=b"])
