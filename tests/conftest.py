import gc
import logging
import os
import shutil
from functools import partial
from pathlib import Path

import pytest
import torch
from accelerate.state import AcceleratorState
from filelock import FileLock
from hypothesis import settings

import tiny
from dialsumm.cli import main
from dialsumm.models.backbone import Backbone

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_runtest_setup():
    """Every run ends in a full collection. Spare it the imports: they were a third of its time."""
    gc.collect()
    gc.freeze()


def pytest_unconfigure():
    """Or frozen objects outlive Python, and Triton's bindings report them as leaks."""
    gc.unfreeze()


@pytest.fixture(scope="session")
def real_data():
    if "DIALSUMM_DATA" not in os.environ:
        pytest.skip("set DIALSUMM_DATA to the folder of public data sets")
    return Path(os.environ["DIALSUMM_DATA"])


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    os.environ["DIALSUMM_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    return torch.device(request.param)


@pytest.fixture(scope="session")
def once(tmp_path_factory):
    """Gives a named folder. Of all the workers, the first to ask for it calls `build(folder)`."""
    root = tmp_path_factory.getbasetemp()
    root = (root.parent if "PYTEST_XDIST_WORKER" in os.environ else root) / "once"

    def built(name, build):
        folder, done = root / name, root / f"{name}.done"
        with FileLock(root / f"{name}.lock"):
            if not done.exists():
                build(folder)
                done.touch()
        return folder

    root.mkdir(exist_ok=True)
    return built


@pytest.fixture(scope="session")
def bart(once):
    """An untrained English BART. Its weights are large enough for every input to matter."""
    return str(once("bart", lambda at: tiny.build_bart(at, tiny.english_tokenizer(), init_std=0.1)))


@pytest.fixture(scope="session")
def chinese_bart(once):
    return str(once("zh", lambda at: tiny.build_bart(at, tiny.chinese_tokenizer(), init_std=0.1)))


@pytest.fixture(scope="session")
def bert(once):
    return str(once("bert", lambda at: tiny.build_bert(at, tiny.cased_tokenizer())))


@pytest.fixture(scope="session")
def checker(once):
    return str(once("checker", tiny.build_checker))


@pytest.fixture(scope="session")
def pretrained(bart, bert, chinese_bart, once):
    """What each backbone starts from, by language."""
    chinese_bert = str(once("zh-bert", lambda at: tiny.build_bert(at, tiny.chinese_tokenizer())))
    others = {
        kind: str(once(kind, partial(tiny.build_other, kind=kind)))
        for kind in ("t5", "pegasus", "mbart")
    }
    return {
        "en": {"bart": bart, "bertabs": bert, **others},
        "zh": {"bart": chinese_bart, "bertabs": chinese_bert},
    }


@pytest.fixture(scope="session")
def trained(bart, once):
    """A finished plain run: enough training for summaries that differ, and that end."""
    options = """data.max_train=24 train.lr=8e-3 train.max_steps=250 train.validate_every=250
        train.batch_size=8 decode.max_tokens=80"""
    runs = once("runs", lambda at: tiny.train("sample/bart", bart, at / "bart", *options.split()))
    return runs / "bart"


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """A copy of the release's runs, as the working directory."""
    monkeypatch.chdir(home := shutil.copytree(tiny.STORED, tmp_path / "stored"))
    return home


@pytest.fixture
def untrainable(monkeypatch):
    monkeypatch.setattr(Backbone, "forward", lambda *_: pytest.fail("trained again"))


@pytest.fixture
def cli(capsys):
    """Run a command in this process, and return what it printed."""

    def run(*arguments):
        capsys.readouterr()
        main(list(map(str, arguments)))
        return capsys.readouterr().out

    return run


@pytest.fixture(autouse=True)
def forget_global_state():
    AcceleratorState._reset_state(reset_partial_state=True)
    yield
    for package in ("dialsumm", "dialsumm_eval"):
        logging.getLogger(package).handlers.clear()
