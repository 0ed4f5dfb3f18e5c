"""Word documents, as Teams and Meet save their transcripts."""

import io
import zipfile

import docx
import pytest
from docx.oxml import OxmlElement
from hypothesis import example, given, settings
from hypothesis import strategies as st

from dialsumm import UserError, limits, read

NAMES = ["Ida Roe", "Ng, Li (Guest)"]
SAID = ["Is the van booked?", "For Friday.", "Good."]


def expected(names):
    return list(zip([*names, names[0]], SAID, strict=True))


def teams(names):
    """A turn is a paragraph, with breaks in it."""
    yield from ("Moving day-20250102_093000-Meeting Recording", "January 2, 2025, 9:30AM", "1m 4s")
    yield f"\n{names[0]} started transcription"
    yield from (f"\n{name}   0:0{n}\n{text}" for n, (name, text) in enumerate(expected(names)))
    yield f"\n{names[0]} stopped transcription"


def older_teams(names):
    for n, (name, text) in enumerate(expected(names)):
        yield f"0:0:{n}.0 --> 0:0:{n}.900\n{name}\n{text}"


def meet(names):
    yield from ("Jan 2, 2025", "Moving day - Transcript", "00:00:00", "\xa0")
    yield from (f"{name}: {text}" for name, text in expected(names))
    yield from ("\xa0", "Transcription ended after 00:01:04")


def document(paragraphs):
    made = docx.Document()
    for text in paragraphs:
        made.add_paragraph(text)
    return made


def turns(folder, made, **options):
    made.save(folder / "move.docx")
    [dialogue] = read(folder / "move.docx", **options)
    return [(turn.speaker, turn.text) for turn in dialogue.turns]


@pytest.mark.parametrize("layout", [teams, older_teams, meet])
@settings(derandomize=True, max_examples=12, deadline=None)
@given(
    st.lists(
        st.from_regex(r"[A-Za-zé王я(#][\w.,'@()|-]{0,8}( [\w.,'&()-]{1,8}){0,6}", fullmatch=True),
        min_size=2,
        max_size=2,
        unique=True,
    )
)
@example(NAMES)
@example(["Price", "tariq vale"])
def test_any_name_survives(tmp_path_factory, layout, names):
    assert turns(tmp_path_factory.mktemp("word"), document(layout(names))) == expected(names)


def test_text_counts_as_word_shows_it(tmp_path):
    made = document(["Ida: Is the "])
    for wrapper, text in [("w:ins", "van"), ("w:moveFrom", "old"), ("w:hyperlink", " booked?")]:
        made.paragraphs[0]._p.append(element := OxmlElement(wrapper))
        element.append(made.paragraphs[0].add_run(text)._r)
    for cell, text in zip(made.add_table(1, 2).rows[0].cells, ["Li:", "Yes."], strict=True):
        cell.text = text
    assert turns(tmp_path, made) == [("Ida", "Is the van booked?"), ("Li", "Yes.")]


def test_in_a_folder_an_archive_and_a_pipe(tmp_path, monkeypatch):
    (folder := tmp_path / "calls").mkdir()
    document(["Ida: Hello", "Li: Hi"]).save(folder / "a.docx")
    with zipfile.ZipFile(tmp_path / "calls.zip", "w") as archive:
        archive.write(folder / "a.docx", "a.docx")
    with (folder / "a.docx").open() as piped:
        monkeypatch.setattr("sys.stdin", piped)
        for source in (folder, tmp_path / "calls.zip", "-"):
            assert list(map(str, read(source))) == ["Ida: Hello\nLi: Hi"]


@pytest.mark.parametrize("body", [None, b"<w:document", b"<other/>"])
def test_a_damaged_document_is_refused(tmp_path, body):
    document(["Ida: Hello"]).save(whole := io.BytesIO())
    with zipfile.ZipFile(whole) as old, zipfile.ZipFile(tmp_path / "a.docx", "w") as new:
        for name in old.namelist():
            if content := body if name == "word/document.xml" else old.read(name):
                new.writestr(name, content)
    with pytest.raises(UserError, match=r"a\.docx: it is not a whole \.docx"):
        read(tmp_path / "a.docx")


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_DOCUMENT"])
def test_the_unpacked_size_is_limited(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 10**6)
    with pytest.raises(UserError, match=r"unpack.* over 1,000,000 bytes"):
        turns(tmp_path, document(["Ida: " + "la" * 10**6]))
