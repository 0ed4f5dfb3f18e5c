"""A fresh install gets the tested versions."""

import subprocess
import tomllib

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import tiny


def test_every_dependency_has_a_tested_version_that_it_allows():
    project = tomllib.loads((tiny.ROOT / "pyproject.toml").read_text())["project"]
    lines = (tiny.ROOT / "constraints.txt").read_text().splitlines()
    pins = (line.split("==") for line in lines if not line.startswith("#"))
    tested = {canonicalize_name(name): version for name, version in pins}
    groups = project["dependencies"], *project["optional-dependencies"].values()
    for each in (Requirement(line) for group in groups for line in group):
        assert each.name == "dialsumm" or tested[canonicalize_name(each.name)] in each.specifier


def test_make_installs_those():
    command = ["make", "--dry-run", "--always-make", "demo", "test"]
    planned = subprocess.check_output(command, cwd=tiny.ROOT, text=True).splitlines()
    installs = [line for line in planned if "pip install" in line]
    assert len(installs) == 2 and all("--constraint constraints.txt" in line for line in installs)
