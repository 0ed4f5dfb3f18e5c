import os
import subprocess
import sys
from importlib.metadata import version

import pytest


def test_the_demo_ends_with_examples_and_a_leaderboard(cli, bart, tmp_path):
    quick = [f"model.pretrained={bart}", "train.max_steps=2", "data.max_eval=4"]
    quick.append("data.max_train=12")
    printed = cli("demo", "--out", tmp_path, *quick)
    assert "agent summary:" in printed
    page = tmp_path / "leaderboard" / "index.html"
    assert printed.endswith(f"{page}\n")
    assert "sample/bart-rac" in page.read_text("utf-8")


@pytest.mark.parametrize("key", ["lr=1", "system=gpt", "model.backbone=gpt", "eval.metrics=gpt"])
def test_a_mistake_is_one_line_and_needs_no_torch(key):
    command = [sys.executable, "-X", "importtime", "-m", "dialsumm", "train", "samsum/bart", key]
    done = subprocess.run(command, capture_output=True, text=True)
    lines = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (1, "")
    [message] = [line for line in lines if not line.startswith("import time:")]
    assert message.startswith("error: ")
    assert not any(line.endswith(" torch") for line in lines)


def test_output_is_utf8_in_any_locale(tmp_path):
    (tmp_path / "chat.txt").write_text("用户：你好", "utf-8")
    command = [sys.executable, "-m", "dialsumm", "inspect", "--json", tmp_path / "chat.txt"]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert "你好" in printed.decode("utf-8")


def test_the_version_needs_no_command(cli, capsys):
    with pytest.raises(SystemExit, match="0"):
        cli("--version")
    assert capsys.readouterr().out == f"dialsumm {version('dialsumm')}\n"
