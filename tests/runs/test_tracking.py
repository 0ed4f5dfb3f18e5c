import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import sysconfig
import time
from statistics import fmean

import psutil
import pytest

import tiny
from dialsumm.runs import tracking
from dialsumm.runs.folder import RunFolder
from dialsumm.runs.recipes import load_recipe
from dialsumm.runs.records import Metrics, TrainingRecord
from dialsumm.training.distributed import stopping
from wandb_server import WandbServer

SHORT = "data.max_train=8 train.max_steps=4 train.log_every=1 train.validate_every=2"
SHORT = [*SHORT.split(), "train.batch_size=4"]
ON = "wandb.enabled=true"


@pytest.fixture
def server(tmp_path, monkeypatch):
    import wandb

    server = WandbServer()
    for name in [name for name in os.environ if name.startswith("WANDB_")]:
        monkeypatch.delenv(name)
    for name, value in server.environment(tmp_path).items():
        monkeypatch.setenv(name, value)
    yield server
    wandb.teardown()
    server.stop()


def curve(run, name, axis="step"):
    return [(row[axis], pytest.approx(row[name])) for row in run["history"] if name in row]


def losses(model):
    return [(record["step"], record["loss"]) for record in model["losses"]]


def test_by_default_wandb_is_not_even_imported(server, bart, tmp_path, monkeypatch, caplog):
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "wandb", None)
        tiny.train("sample/bart", bart, tmp_path, *SHORT)
    assert "W&B" not in caplog.text
    assert not server.received


def test_each_model_has_its_curves_and_no_text_leaves(server, bart, tmp_path):
    tiny.train("sample/bart", bart, tmp_path, *SHORT, ON, "data.roles=final,user")
    [run], metrics = server.runs.values(), tiny.metrics(tmp_path)
    assert (run["config"]["train.max_steps"], run["project"], run["exits"]) == (4, "dialsumm", [0])
    for role, model in zip(("final", "user"), metrics["training"], strict=True):
        assert curve(run, f"{role}/train/loss", f"{role}/step") == losses(model)
        validated = [(each["step"], each["scores"]["rouge1"]) for each in model["validations"]]
        assert curve(run, f"{role}/validation/rouge1", f"{role}/step") == validated
        assert run["summary"][f"test/{role}/bleu"] == pytest.approx(metrics["test"][role]["bleu"])

    assert set(server.files) == {"config.yaml", "wandb-summary.json"}
    summary = (tmp_path / "predictions" / "test.final.txt").read_text("utf-8").splitlines()[0]
    private = [json.dumps(summary)[1:-1], '"output.log"', f'"{socket.gethostname()}"']
    assert [text for text in private if text.encode() in server.received] == []


def test_a_finished_run_is_sent_later_with_text_if_asked(server, trained, tmp_path, cli):
    moved = shutil.copytree(trained, tmp_path / "run")
    cli("train", moved / "recipe.yaml", ON, "wandb.predictions=true", "wandb.project=mine")
    [run], [model] = server.runs.values(), tiny.metrics(moved)["training"]
    assert (run["project"], curve(run, "train/loss")) == ("mine", losses(model))
    best = max(fmean(each["scores"].values()) for each in model["validations"])
    assert run["summary"]["best_validation/mean"] == pytest.approx(best)
    assert best > 0
    sent = server.files["predictions/test.jsonl"]
    assert sent == (moved / "predictions" / "test.jsonl").read_bytes()


def test_the_environment_is_sent_if_asked(server, tmp_path, monkeypatch):
    import wandb

    monkeypatch.chdir(tmp_path)
    assert wandb.setup().settings.x_stats_coreweave_metadata_base_url == server.url
    recipe = load_recipe("sample/bart", [ON, "wandb.environment=true"])
    with tracking.tracking(recipe, RunFolder(tmp_path), True):
        pass
    assert "requirements.txt" in server.files
    assert f'"{socket.gethostname()}"'.encode() in server.received


def test_a_resumed_run_continues_with_no_point_twice(server, bart, tmp_path, monkeypatch):
    observe = tracking.WandbTracker.observe

    def crash(self, model, progress):
        observe(self, model, progress)
        if progress.step == 3:  # one step past the checkpoint
            raise MemoryError

    for more in (["train.validate_every=4", "seed=1"], []):  # the first saves nothing
        with monkeypatch.context() as patch, pytest.raises(MemoryError):
            patch.setattr(tracking.WandbTracker, "observe", crash)
            tiny.train("sample/bart", bart, tmp_path, *SHORT, ON, *more)
    tiny.train("sample/bart", bart, tmp_path, *SHORT, ON)
    abandoned, run = server.runs.values()
    assert (abandoned["exits"], run["exits"]) == ([1], [1, 0])
    assert curve(run, "train/loss") == losses(tiny.metrics(tmp_path)["training"][0])


@pytest.mark.parametrize(
    ("number", "exits"), [(signal.SIGTERM, ["preempting", 1]), (signal.SIGINT, [1])]
)
def test_a_preempted_run_says_so_before_it_has_saved(server, tmp_path, number, exits):
    tracked = tracking.tracking(load_recipe("sample/bart", [ON]), RunFolder(tmp_path), True)
    with pytest.raises(stopping.Stopped), stopping.on_signals(), tracked, stopping.deferred():
        [run], deadline = server.runs.values(), time.monotonic() + 20
        signal.raise_signal(number)
        while run["exits"] != exits[:-1]:  # a checkpoint takes its time
            assert time.monotonic() < deadline
            time.sleep(0.05)
    assert run["exits"] == exits


def test_a_trial_is_preempted_even_if_the_signal_ends_the_clients_service(
    server, tmp_path, monkeypatch
):
    monkeypatch.setenv("WANDB_SWEEP_ID", "sweep1")
    monkeypatch.setenv("WANDB_RUN_ID", "run1")
    tracked = tracking.tracking(load_recipe("sample/bart", [ON]), RunFolder(tmp_path), True)
    earlier = set(psutil.Process().children())
    with pytest.raises(stopping.Stopped), stopping.on_signals(), tracked, stopping.deferred():
        [service] = set(psutil.Process().children()) - earlier
        service.terminate()
        service.wait(20)
        signal.raise_signal(signal.SIGTERM)
    assert server.runs["run1"]["exits"][-2:] == ["preempting", 1]


def test_a_bug_of_ours_is_not_taken_for_an_outage(server, tmp_path):
    tracked = tracking.tracking(load_recipe("sample/bart", [ON]), RunFolder(tmp_path), True)
    with pytest.raises(AttributeError, match="step"), tracked as tracker:
        tracker.observe("", TrainingRecord.model_construct(losses=[None]))


def test_a_rewriter_has_its_own_scores(server, tmp_path):
    tiny.train("task/rewriter", None, tmp_path, "data.name=sample", *SHORT, ON)
    [run] = server.runs.values()
    assert {"best_validation/exact_match", "test/all/restoration_f1"} <= set(run["summary"])


@pytest.mark.parametrize(
    ("before", "meanwhile", "arrives"),
    [("errors", None, True), ("silence", "silence", False), (None, "stopped", False)],
)
def test_an_outage_neither_fails_nor_stalls(
    server, tmp_path, monkeypatch, caplog, before, meanwhile, arrives
):
    monkeypatch.setenv("WANDB_INIT_TIMEOUT", "1")
    monkeypatch.setenv("WANDB_FINISH_TIMEOUT", "1")
    progress = TrainingRecord(step=1, seconds=1, losses=[{"step": 1, "loss": 2.0}], validations=[])
    server.trouble, start = before, time.monotonic()
    with tracking.tracking(load_recipe("sample/bart", [ON]), RunFolder(tmp_path), True) as tracker:
        server.trouble = meanwhile
        if meanwhile == "stopped":
            server.stop()
        tracker.observe("", progress)
        tracker.finish(Metrics.model_construct(training=[progress]))
    assert time.monotonic() - start < 14
    assert "Nothing is lost" in caplog.text
    sent = [point for run in server.runs.values() for point in curve(run, "train/loss")]
    assert sent == [(1, 2.0)] * arrives


@pytest.mark.slow
def test_an_agent_runs_a_bundled_sweep_on_two_processes(server, bart, tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (tmp_path / "accelerate").mkdir()
    (tmp_path / "accelerate" / "default_config.yaml").write_text(  # as `accelerate config` would
        "compute_environment: LOCAL_MACHINE\ndistributed_type: MULTI_GPU\nnum_processes: 2\n"
        f"main_process_ip: 127.0.0.1\nmain_process_port: {port}\n"
    )
    exact = [*SHORT, "model.dropout=0", "data.roles=final"]
    own = ["recipe=sample/bart-rac", *tiny.overrides(bart, "trials", *exact)]
    environment = os.environ | {
        "DIALSUMM_OVERRIDES": " ".join(own),
        "HF_HOME": str(tmp_path),
        "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]]),
        "ACCELERATE_USE_CPU": "true",
        "GLOO_SOCKET_IFNAME": "lo",
        "CUDA_VISIBLE_DEVICES": "",
    }

    def wandb(*arguments):
        impatient = "from wandb.wandb_agent import Agent; Agent.POLL_INTERVAL = 0.2"
        code = f"{impatient}; from wandb.cli.cli import cli; cli()"
        command = [sys.executable, "-P", "-c", code, *arguments]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr
        return done.stderr

    wandb("sweep", cli("recipes", "copy", "sweeps/lambda.yaml").strip())
    assert len(server.points) == 12
    points = [server.points[0], server.points[9]]
    server.points = points.copy()
    said = wandb("agent", "lab/dialsumm/sweep1")

    assert list(server.runs) == ["run1", "run0"], said
    assert sorted(path.name for path in (tmp_path / "trials").iterdir()) == ["run0", "run1"]
    curves = []
    for point, (name, run) in zip(points, server.runs.items(), strict=True):
        folder = tmp_path / "trials" / name
        assert (run["sweep"], run["exits"]) == ("sweep1", [0])
        assert point.items() <= run["config"].items()
        assert "best_validation/mean" in run["summary"]
        assert json.loads((folder / "run.json").read_bytes())["starts"][0]["processes"] == 2
        assert not (folder / "checkpoints").exists()
        # The loss is a sum over both ranks: it is one process's only if both had the value.
        swept = [f"{key}={value}" for key, value in point.items()]
        tiny.train("sample/bart-rac", bart, tmp_path / name, *exact, *swept)
        curves.append(losses(tiny.metrics(tmp_path / name)["training"][0]))
        assert curve(run, "train/loss") == curves[-1]
    tiny.train("sample/bart-rac", bart, tmp_path / "default", *exact)
    [(_, default), *_] = losses(tiny.metrics(tmp_path / "default")["training"][0])
    assert all(abs(each[0][1] / default - 1) > 1e-4 for each in curves)
