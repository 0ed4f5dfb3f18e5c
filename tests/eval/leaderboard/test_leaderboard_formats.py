"""The page in a browser, and the tables in the programs that read them."""

import csv
import io
import shutil
import subprocess
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from dialsumm_eval import score
from dialsumm_eval.leaderboard import (
    Entry,
    ShownExample,
    Sweep,
    Texts,
    arrange,
    escaping,
    render_csv,
    render_latex,
    render_markdown,
    render_page,
)

AWKWARD = r"=[*a_b] </script><img src=x onerror=f()> | & 5% #1 $x$ {\input{y}} ~^ -- `z`"
TURNS = [("Ann", "Where is Tom?"), ("Sue", "He left."), ("客服", "好的，再见")]
REFERENCES = ["Tom left the house at noon", "Sue stays at home all day", "Ann asks about Tom"]
OUTPUTS = {
    "bart": ["Tom is", "Sue stays at home", "Ann asks"],
    "bart-rac": ["Tom left the house at noon", "Sue is", "Ann asks about"],
    "words": ["noon at house the left Tom", "day all home at stays Sue", "Tom about asks Ann"],
}


def entry(system, role="final", outputs=None, turns=TURNS):
    summaries = outputs or OUTPUTS[system]
    examples = [ShownExample(f"d{n}", [text], turns) for n, text in enumerate(REFERENCES)]
    if system == "bart-rac":
        weights = {"user": [0.25, 0.75], "agent": [0.5, 0.125]}
        examples = [replace(x, rewritten={1: "Tom left."}, weights=weights) for x in examples]
    report = score(summaries, REFERENCES, dialogues=[turns, turns, turns[:1]])
    names = {"system": system, "source": system, "dataset": "csds", "role": role}
    return Entry.of(report, **names, texts=lambda: Texts(summaries, examples))


@pytest.fixture(scope="module")
def boards():
    return arrange([*map(entry, OUTPUTS), entry("bart", "user")])


def named(text):
    """Boards with the text in every place that a user fills."""
    first = entry(text, text, [text] * 3, [(text, text), ("Sue", text)])
    first = replace(first, dataset=text, signatures={"rouge": text})
    return arrange([first, replace(first, system=f"{text}-rac", report=entry("bart").report)])


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    names = "chromium", "chromium-browser", "google-chrome"
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser, tmp_path):
    """Offline, at a phone's width. The page may ask for nothing, and report no error."""
    page, events = browser.new_page(offline=True, viewport={"width": 360, "height": 740}), []
    for kind in ("request", "console", "pageerror"):
        page.on(kind, lambda event: events.append(getattr(event, "url", event)))
    file = tmp_path / "index.html"

    def open_page(html):
        file.write_text(html, "utf-8")
        page.goto(file.as_uri())
        return page

    yield open_page
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.close()
    assert events == [file.as_uri()]


def test_a_reader_sorts_switches_role_and_opens_an_example(visit, boards):
    page = visit(render_page(boards))
    table, systems = page.locator(".measured:visible"), page.locator(".system:visible")
    assert systems.all_inner_texts() == ["words", "bart-rac", "bart"]
    table.get_by_role("button", name="ROUGE-2").click()
    assert systems.all_inner_texts() == ["bart-rac", "bart", "words"]
    table.get_by_role("button", name="ROUGE-2").click()
    assert systems.all_inner_texts() == ["words", "bart", "bart-rac"]
    expected = score(OUTPUTS["bart-rac"], REFERENCES).scores.values()
    shown = table.locator("tbody tr").last.locator(".score").all_inner_texts()
    assert shown == [f"{value:.2f}" for value in expected]

    page.get_by_role("button", name="bart-rac").click()
    cases = page.locator(".case:visible")
    assert cases.locator("summary .faint").all_inner_texts() == ["d0", "d2", "d1"]
    assert not page.locator(".dialogue:visible").count()
    cases.first.locator("summary").click()
    assert page.locator(".output:visible b").all_inner_texts() == ["bart-rac", "bart", "words"]
    assert page.locator(".dialogue :is(del, ins):visible").all_inner_texts() == ["He", "Tom"]
    weights = page.locator(".weight:visible").all_inner_texts()
    assert weights == ["0.250", "0.500", "0.750", "0.125", "cut", "cut"]

    page.get_by_role("button", name="user", exact=True).click()
    assert systems.all_inner_texts() == ["bart"]
    assert page.locator(".published mark:visible").all_inner_texts() == ["† 55.17", "† 55.53"]


def test_text_stays_text_in_the_page(visit):
    sweep = Sweep(AWKWARD, AWKWARD, [({AWKWARD: AWKWARD}, 1.0), ({AWKWARD: "对话"}, 2.0)])
    page = visit(render_page(named(AWKWARD), [sweep], [AWKWARD]))
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)
    for place in (".system", ".output p", ".dialogue b", "#problems li", ".legend li", "svg text"):
        assert AWKWARD in page.locator(place).all_text_contents()


def test_the_page_says_when_it_holds_text_and_can_be_built_without(boards):
    texts = "holds text from the test sets", "Where is Tom?", "再见", "Sue stays at", "Ann asks"
    assert all(text in render_page(boards) for text in texts)
    others = (render(boards) for render in (render_csv, render_markdown, render_latex))
    without = "".join([render_page(boards, count=0), *others])
    assert not any(text in without for text in texts)


@given(st.text("ab \n\\`*_[]()<>|&;~#$!-=:/") | st.just(AWKWARD))
def test_text_stays_text_in_markdown(text):
    table = f"| {escaping.markdown(text)} | b |\n| - | - |"
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(table)
    cell, _ = (token.children for token in tokens if token.type == "inline")
    assert {piece.type for piece in cell} <= {"text"}
    assert "".join(piece.content for piece in cell) == " ".join(text.split())


def test_text_stays_text_in_a_spreadsheet():
    rows = list(csv.DictReader(io.StringIO(render_csv(named(AWKWARD)).removeprefix("\ufeff"))))
    assert rows[0]["system"] == f"'{AWKWARD}"
    assert not any(cell.startswith("=") for row in rows for cell in row.values())


@pytest.mark.parametrize(("text", "package"), [(AWKWARD, "lmodern"), ("对话摘要", "ctex")])
def test_the_latex_compiles_and_keeps_its_text(boards, tmp_path, text, package):
    many = [replace(boards[0].first, system=f"s{n}", role="agent") for n in range(20)]
    source = render_latex([*named(text), *boards, *arrange(many)])
    engine = source.partition("\n")[0].split()[-1]
    if not all(map(shutil.which, [engine, "kpsewhich", "pdftotext"])):
        pytest.skip(f"needs {engine} and pdftotext")
    if subprocess.run(["kpsewhich", f"{package}.sty", "booktabs.sty"]).returncode:
        pytest.skip(f"needs LaTeX's {package} and booktabs")
    (tmp_path / "scores.tex").write_text(source, "utf-8")
    command = [engine, "-halt-on-error", "-interaction=nonstopmode", "scores.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    assert "too large" not in done.stdout
    printed = subprocess.check_output(["pdftotext", "-raw", tmp_path / "scores.pdf", "-"]).decode()
    assert "".join(text.split()) in "".join(printed.split())
    assert all(each in printed for each in ("s19", f"{boards[0].rows[1].scores['rouge1']:.2f}"))
