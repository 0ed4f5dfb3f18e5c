"""Input that would take gigabytes is refused at once, and only real failures are explained."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
from openpyxl import Workbook

from dialsumm import UserError, read
from dialsumm.data.tasks import check_roles
from dialsumm.dialogue import SPEAKERS, Dialogue, Turn
from dialsumm.io.formats import workbook
from dialsumm.models.card import Card
from dialsumm.systems import summarizer
from dialsumm.systems.extractive import Lead3
from dialsumm_eval import InputError, score


def test_rouge_refuses_two_very_long_texts_but_not_one():
    long = "word " * 10_001
    with pytest.raises(InputError, match=r"Example 2 .* 10,001 tokens.*10,000"):
        score(["a", long], ["a", ["b", long]])
    assert score([long * 10], ["word"], "rouge").scores["rouge1"] == pytest.approx(200 / 100_011)


def meeting(speakers):
    turns = tuple(Turn(f"P{n}", f"P{n}", "Yes.") for n in range(speakers))
    return Dialogue("d", turns, {turn.speaker: ("Agrees.",) for turn in turns})


def test_a_summary_for_each_speaker_is_chunked_and_limited(monkeypatch):
    class Unedited:
        prepare = staticmethod(list)

    held, summarize = [], Lead3.summarize

    def counted(self, requests, **options):
        held.append(sum(len(str(dialogue)) for dialogue, _ in requests))
        return summarize(self, requests, **options)

    monkeypatch.setattr(Lead3, "summarize", counted)
    card = Card(model={"backbone": "lead3"}, roles=(SPEAKERS,))
    model = summarizer.Summarizer([Lead3(card)], Unedited())
    assert [each.role for each in model.stream(meeting(500), "all")] == meeting(500).speakers
    assert max(held) <= summarizer.CHUNK < sum(held)

    assert len(model.summarize(meeting(1001), "P7")) == 1
    with pytest.raises(UserError, match="over 1,000 speakers"):
        next(model.stream(meeting(1001), "all"))
    with pytest.raises(UserError, match="over 1,000 speakers"):
        check_roles({"train": [meeting(1001)]}, [SPEAKERS])


def repeated(times, length):
    return pa.DictionaryArray.from_arrays(np.zeros(times, "int32"), ["A: " + "x" * length])


def one_list(values):
    return pa.ListArray.from_arrays([0, len(values)], values)


@pytest.mark.parametrize(
    "column",
    [
        lambda: repeated(120, 10**6),
        lambda: one_list(repeated(120, 10**6)),
        lambda: one_list(pa.StructArray.from_arrays([repeated(120, 10**6)], ["text"])),
        lambda: one_list(pa.nulls(13 * 10**6, pa.int8())),
    ],
)
def test_a_tiny_parquet_file_is_refused_before_it_is_unpacked(tmp_path, monkeypatch, column):
    path, table = tmp_path / "a.parquet", pa.table({"dialogue": column()})
    pyarrow.parquet.write_table(table, path, compression="zstd", store_schema=False)
    monkeypatch.delattr("pyarrow.parquet.ParquetFile.iter_batches")
    with pytest.raises(UserError, match="1,000 times its size"):
        read(path)


def test_a_bug_of_ours_is_not_blamed_on_a_workbook(tmp_path, monkeypatch):
    Workbook().save(tmp_path / "a.xlsx")
    monkeypatch.setattr(workbook, "find_header", None)
    with pytest.raises(TypeError):
        read(tmp_path / "a.xlsx")


def test_a_bug_is_not_blamed_on_the_hub(tmp_path, monkeypatch):
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / ".cache")
    with pytest.raises(UserError, match="Could not load"):
        read(f"hf://{tmp_path}")  # a folder without data
    monkeypatch.setattr("datasets.load_dataset", None)
    with pytest.raises(TypeError):
        read(f"hf://{tmp_path}")
