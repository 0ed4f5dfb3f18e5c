PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
PIP := $(BIN)/python -m pip

# A worker a core, of one thread each. A file stays on one worker, with its fixtures.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist loadfile

.PHONY: demo test test-slow lint constraints

demo: .venv/installed
	$(BIN)/dialsumm demo

test: lint
	$(PYTEST)

# Real processes and downloaded models. Tests that need a service, such as Slurm: pytest -m service
test-slow: .venv/installed-dev
	$(PYTEST) -m "slow and not service"

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Upgrade .venv as far as pyproject.toml allows and, if the tests pass, record its versions.
# torch's build tag and its CUDA packages differ by machine, so they stay out.
constraints: | $(BIN)/python
	$(PIP) install --upgrade --upgrade-strategy eager --editable ".[dev]"
	$(PYTEST) -m "not service"
	$(PIP) list --format=freeze --exclude-editable > .venv/versions.txt
	{ echo '# The tested versions, as `make constraints` records them.'; \
	  sed -E -e 's/\+.*//' -e '/^(nvidia[-_]|cuda[-_]|(triton|pip|setuptools|dialsumm)==)/d' .venv/versions.txt; \
	} > constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) install --constraint constraints.txt --editable .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) install --constraint constraints.txt --editable ".[dev]"
	touch $@ .venv/installed
