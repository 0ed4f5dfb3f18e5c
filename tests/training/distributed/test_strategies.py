"""Every strategy gives one process's experiment. Two nodes on loopback run them all in turn."""

import json
import os
import signal
import subprocess
from types import SimpleNamespace

import pytest
import torch
from accelerate.commands import launch
from transformers import BartForConditionalGeneration

import cluster_worker
import tiny
from dialsumm.systems.saved import restore
from run_files import curves, starts, weights
from short_runs import NEURAL, arguments

pytestmark = pytest.mark.slow

LAUNCH = tiny.ROOT / "launch"

STRATEGIES = {
    "ddp": "ddp",
    "zero1": "zero2 --zero_stage=1",
    # Neither of these settings may count.
    "zero2": "zero2 --gradient_clipping=0.001 --gradient_accumulation_steps=4",
    "zero2-offload": "zero2 --offload_optimizer_device=cpu",
    "zero3": "zero3 --mixed_precision=bf16",
    "offload": "offload",
}
COMPARED = [
    *(("bart-rac", strategy) for strategy in ("ddp", "zero2", "zero3", "offload")),
    *(("salience", strategy) for strategy in ("ddp", "zero3")),
    *(("unclipped", strategy) for strategy in ("zero2", "zero3")),
    *(("clipped-nan", strategy) for strategy in STRATEGIES),
    *(
        (system, strategy)
        for system in ("bart-both", "bertabs", "pgn", "rewriter")
        for strategy in ("ddp", "zero2")
    ),
    *((system, "zero3") for system in ("bart-both", "bertabs", "pgn-both", "t5")),
]
RELAY = {"ddp": "term", "zero3": "usr1", "zero2": "term"}  # each takes a step, and is stopped


def events(system):
    return [(0.25, "nan")] if system.endswith("nan") else []


def environment(strategy):
    """What the launcher tells its processes of a file from launch/."""
    name, *flags = STRATEGIES[strategy].split()
    given = [f"--config_file={LAUNCH / name}.yaml", *flags, "script"]
    args, *_ = launch._validate_launch_command(launch.launch_command_parser().parse_args(given))
    args.deepspeed_fields_from_accelerate_config = ""
    found = launch.prepare_deepspeed_cmd_env(args)[1] if args.use_deepspeed else {}
    return {key: value for key, value in found.items() if key.startswith("ACCELERATE_")}


@pytest.fixture(scope="module")
def alone(pretrained, tmp_path_factory):
    """A system's run in one process."""
    root = tmp_path_factory.mktemp("alone")

    def run(system):
        if not (root / system).exists():
            with cluster_worker.happening(events(system)):
                cluster_worker.main(["train", *arguments(system, pretrained, root / system)])
        return root / system

    return run


@pytest.fixture(scope="module")
def cluster(pretrained, tmp_path_factory):
    root, cases = tmp_path_factory.mktemp("cluster"), {}

    def add(name, system, strategy, *more, output=None, happen=()):
        cases[name] = {
            "arguments": arguments(system, pretrained, root / (output or name), *more),
            "environment": environment(strategy),
            "events": happen or events(system),
        }

    for system, strategy in COMPARED:
        add(f"{system}.{strategy}", system, strategy)
    for step, (strategy, event) in enumerate(RELAY.items()):
        add(f"relay.{strategy}", "bertabs", strategy, output="relay", happen=[(step / 4, event)])
    add("lead3", "lead3", "zero3")
    add("halved", "unclipped", "ddp", happen=[(0.25, "term")])
    add("bf16", "unclipped", "zero3", "train.precision=bf16")
    add("rewritesum", "unclipped", "zero3", "iur.epochs=1", "coref.resolver=structure")
    plan = root / "plan.json"
    plan.write_text(json.dumps([cases, arguments("unclipped", pretrained, root / "failed")]))

    command = [*tiny.LAUNCHER, f"--config_file={LAUNCH / 'multinode.yaml'}", "--num_machines=2"]
    command += ["--num_processes=2", "--main_process_ip=127.0.0.1"]
    command += [f"--main_process_port={tiny.free_port()}", "--num_cpu_threads_per_process=1"]
    with (root / "out").open("w") as out, (root / "log").open("w") as log:
        options = {"env": os.environ | tiny.ON_CPU, "stdout": out, "stderr": log}
        nodes = [
            subprocess.Popen(
                [*command, f"--machine_rank={rank}", cluster_worker.__file__, plan], **options
            )
            for rank in range(2)
        ]
        try:
            codes = [node.wait(timeout=500) for node in nodes]
        finally:
            for node in nodes:
                node.terminate()
    log = (root / "log").read_text()
    assert (root / "rank0.json").exists(), log
    ranks = [json.loads((root / f"rank{rank}.json").read_text()) for rank in range(2)]
    return SimpleNamespace(root=root, ranks=ranks, codes=codes, log=log)


@pytest.mark.parametrize(("system", "strategy"), COMPARED)
def test_every_strategy_reaches_the_weights_of_one_process(cluster, alone, system, strategy):
    one, two = alone(system), cluster.root / f"{system}.{strategy}"
    assert [rank[two.name]["exit"] for rank in cluster.ranks] == [0, 0], cluster.log
    torch.testing.assert_close(weights(two), weights(one), atol=2e-5, rtol=0)

    [start] = starts(two)
    assert start["processes"] == 2
    assert start["strategy"].startswith("DDP" if strategy == "ddp" else "ZeRO")
    trained = (tiny.metrics(run)["training"] for run in (one, two))
    for expected, found in zip(*trained, strict=True):
        assert found["losses"] == [pytest.approx(each, rel=1e-4) for each in expected["losses"]]
        assert found.get("tuning") == expected.get("tuning")
        assert len(found["losses"]) == 4 - len(events(system))
    for path in one.glob("predictions/*.txt"):
        assert (two / "predictions" / path.name).read_text() == path.read_text()


def test_zero3_divides_the_weights_and_keeps_the_recipes_precision(cluster, alone):
    seen = cluster.ranks[1]
    assert seen["bart-rac.zero3"]["held"] < 0.2 * seen["bart-rac.zero2"]["held"]
    assert seen["bf16"]["autocast"] and not seen["unclipped.zero3"]["autocast"]
    losses = [curves(run)[1]["loss"] for run in (cluster.root / "bf16", alone("unclipped"))]
    assert losses[0] != losses[1] and losses[0] == pytest.approx(losses[1], rel=0.02)


def test_an_export_after_zero_is_a_stock_model_tied_and_in_fp32(cluster, alone):
    ids = torch.tensor([[0, 50, 60, 2]])
    expected = restore(str(alone("unclipped") / "model")).network.stock(ids).logits
    for name in ("unclipped.zero2", "unclipped.zero3", "bf16"):
        model = BartForConditionalGeneration.from_pretrained(cluster.root / name / "model")
        assert model.lm_head.weight is model.model.encoder.embed_tokens.weight
        stored = weights(cluster.root / name)["model/model.safetensors"]
        assert {weight.dtype for weight in stored.values()} == {torch.float32}
        assert sum(weight.shape == model.lm_head.weight.shape for weight in stored.values()) == 1
        if name != "bf16":
            torch.testing.assert_close(model(ids).logits, expected, atol=1e-4, rtol=0)


def test_tokenizing_and_search_are_shared(cluster):
    """7 dialogues to train on; 3 in each of two validations and the test, which RAC weighs."""
    assert [rank["bart-rac.ddp"]["generated"] for rank in cluster.ranks] == [3 * 2, 3 * 1]
    assert [rank["bart-rac.ddp"]["tokenized"] for rank in cluster.ranks] == [4 + 8, 3 + 4]


def test_neural_metrics_are_shared_and_give_the_scores_of_one_process(cluster, alone):
    """9 pairs of texts, for each of two metrics."""
    assert [rank["lead3"]["embedded"] for rank in cluster.ranks] == [5 * 4, 4 * 4]
    one, two = (
        tiny.metrics(run)["test"]["final"] for run in (alone("lead3"), cluster.root / "lead3")
    )
    assert all(0 < one[name] < 100 for name in NEURAL)
    assert two == pytest.approx(one, abs=1e-4)


def test_one_run_trains_a_rewriter_and_then_bart_under_zero3(cluster):
    run = cluster.root / "rewritesum"
    assert tiny.metrics(run)["editing"]["train"]["turns"] > 0
    assert all("loss" in curves(each)[0] for each in (run, run / "rewriter"))


def test_a_signal_to_one_process_saves_the_next_step_for_any_strategy_to_resume(
    cluster, alone, pretrained, cli
):
    for strategy, event in RELAY.items():
        code = 128 + signal.Signals[f"SIG{event.upper()}"]
        assert [rank[f"relay.{strategy}"]["exit"] for rank in cluster.ranks] == [code, code]
    run = cluster.root / "relay"
    assert [path.name for path in (run / "checkpoints").iterdir()] == ["step-3"]
    assert [entry["step"] for entry in curves(run)] == [1, 2, 3]

    cli("train", *arguments("bertabs", pretrained, run))
    torch.testing.assert_close(weights(run), weights(alone("bertabs")), atol=2e-5, rtol=0)
    assert [entry["step"] for entry in curves(run)] == [1, 2, 3, 3, 4, 4]
    assert [each["strategy"] for each in starts(run)] == ["DDP", "ZeRO-3", "ZeRO-2", "one process"]


def test_a_ddp_run_resumes_on_another_number_of_processes(cluster, alone, pretrained, cli):
    run = cluster.root / "halved"
    assert (run / "checkpoints" / "step-2").exists()
    cli("train", *arguments("unclipped", pretrained, run))
    torch.testing.assert_close(weights(run), weights(alone("unclipped")), atol=2e-5, rtol=0)


def test_a_long_stage_does_not_time_out(cluster):
    assert [rank["waited"] for rank in cluster.ranks] == ["done", "done"]


def test_a_failure_on_one_node_ends_a_busy_other_with_one_message(cluster):
    assert all(cluster.codes)
    assert cluster.log.count("This went wrong on one process.") == 1
    assert 'cluster_worker.py", line' not in cluster.log  # no traceback but the launchers' own


def test_standard_output_has_only_the_scores(cluster):
    lines = (cluster.root / "out").read_text().splitlines()
    assert not [line for line in lines if "DeepSpeed" in line or line.startswith("[")]
