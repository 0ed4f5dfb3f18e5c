import logging
import os
import shutil
from pathlib import Path

import pytest
import torch
from accelerate.state import AcceleratorState
from hypothesis import settings

import tiny
from dialsumm.cli import main
from dialsumm.models.backbone import Backbone

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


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
def bart(tmp_path_factory):
    """An untrained English BART. Its weights are large enough for every input to matter."""
    return tiny.build_bart(tmp_path_factory.mktemp("bart"), tiny.english_tokenizer(), init_std=0.1)


@pytest.fixture(scope="session")
def chinese_bart(tmp_path_factory):
    return tiny.build_bart(tmp_path_factory.mktemp("zh"), tiny.chinese_tokenizer(), init_std=0.1)


@pytest.fixture(scope="session")
def bert(tmp_path_factory):
    return tiny.build_bert(tmp_path_factory.mktemp("bert"), tiny.cased_tokenizer())


@pytest.fixture(scope="session")
def pretrained(bart, bert, chinese_bart, tmp_path_factory):
    """What each backbone starts from, by language."""
    chinese_bert = tiny.build_bert(tmp_path_factory.mktemp("zh"), tiny.chinese_tokenizer())
    others = {
        kind: tiny.build_other(tmp_path_factory.mktemp(kind), kind)
        for kind in ("t5", "pegasus", "mbart")
    }
    return {
        "en": {"bart": bart, "bertabs": bert, **others},
        "zh": {"bart": chinese_bart, "bertabs": chinese_bert},
    }


@pytest.fixture(scope="session")
def trained(bart, tmp_path_factory):
    """A finished plain run: enough training for summaries that differ, and that end."""
    output = tmp_path_factory.mktemp("runs") / "bart"
    length = "train.max_steps=250 train.validate_every=250 train.batch_size=8 decode.max_tokens=80"
    tiny.train("sample/bart", bart, output, "data.max_train=24", "train.lr=8e-3", *length.split())
    return output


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
