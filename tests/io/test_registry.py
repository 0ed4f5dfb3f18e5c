"""A new format takes one file and one line. They are added here to a copy of the package."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import dialsumm

MODULE = '''
"""A turn a line, as `SAYS|Ann|hi`."""

from dialsumm.io.formats import Format
from dialsumm.io.formats.plain import one_dialogue
from dialsumm.io.transcripts.turns import make_turn


def turns(text, context):
    return [make_turn(*line.split("|")[1:]) for line in text.splitlines()]


SAYS = Format(one_dialogue(turns), (".rtf", ".json"), lambda head, _: head[0].startswith("SAYS|"))
'''
LINE = '"says": "dialsumm.io.formats.says:SAYS",'
TEXT = "SAYS|price|hi\nSAYS|Bob|Note: no\n"
TURNS = [{"speaker": "price", "text": "hi"}, {"speaker": "Bob", "text": "Note: no"}]


@pytest.fixture(scope="module")
def inspect(tmp_path_factory):
    home = tmp_path_factory.mktemp("extended")
    formats = shutil.copytree(Path(dialsumm.__file__).parent, home / "dialsumm") / "io" / "formats"
    (formats / "says.py").write_text(MODULE)
    before, brace, after = (formats / "__init__.py").read_text().rpartition("}")
    (formats / "__init__.py").write_text(before + LINE + brace + after)

    def run(*arguments):
        command = [sys.executable, "-m", "dialsumm", "inspect", "--json", *arguments]
        done = subprocess.run(command, cwd=home, capture_output=True, text=True, input=TEXT)
        return [json.loads(line)["turns"] for line in done.stdout.splitlines()] or done.stderr

    return run


def test_it_is_found_by_its_suffix_and_recognised_under_others(inspect, tmp_path):
    (tmp_path / "a.rtf").write_text(TEXT.replace("SAYS", ""))  # unrecognisable
    for name in ("b.txt", "c.json"):
        (tmp_path / name).write_text(TEXT)
    (tmp_path / "d.json").write_text(json.dumps({"turns": TURNS}))  # which stays JSON
    assert inspect(tmp_path) == [TURNS] * 4
    assert inspect("-") == [TURNS]


def test_it_is_a_value_of_the_option_and_messages_list_it(inspect, tmp_path):
    (tmp_path / "a.csv").write_text(TEXT)
    assert inspect(tmp_path / "a.csv", "--format", "says") == [TURNS]
    assert ", says." in inspect("-", "--format", "sings")
    (tmp_path / "a.pdf").touch()
    assert ".rtf, " in inspect(tmp_path / "a.pdf")


def test_reading_waits_for_no_slow_import(tmp_path):
    (tmp_path / "a.txt").write_text("Ann: hi")  # which every format is asked about
    code = "import sys, dialsumm; dialsumm.read(sys.argv[1]); print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True).split()
    assert not {"numpy", "pydantic", "importlib.metadata", "openpyxl", "pyarrow"} & set(imported)
