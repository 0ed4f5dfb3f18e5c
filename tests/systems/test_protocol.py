"""A system that the project lacks, with two training stages, takes a class and a line."""

from typing import NamedTuple

import pytest
import torch
from safetensors.torch import load_file

import dialsumm
import tiny
from dialsumm import UserError
from dialsumm.nn.weights import load_weights, save_weights
from dialsumm.runs.reports.finished import FinishedRun
from dialsumm.runs.trial import drop_checkpoints
from dialsumm.systems import SYSTEMS
from dialsumm.systems.base import Summary, System, TrainingStage

OPTIONS = "train.max_steps=6 train.validate_every=2 train.lr=0.5 train.schedule=constant"


class Target(NamedTuple):
    value: float
    size: int = 1
    loss_terms: int = 1


class Constant(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.value = torch.nn.Parameter(torch.zeros(1))

    def forward(self, examples, progress):
        return ((self.value - torch.tensor([each.value for each in examples])) ** 2).sum()


class Toy(System):
    """It learns which turn to copy and then, from that turn, how many of its words."""

    learns = True

    def __init__(self, card):
        super().__init__(card)
        self.parts = torch.nn.ModuleDict({"turn": Constant(), "words": Constant()})

    @classmethod
    def restore(cls, card, name):
        load_weights((system := cls(card)).parts, f"{name}/toy.safetensors")
        return system

    def train(self, recipe, dialogues):
        def stage(name, values, **more):
            def examples(share):
                return [[Target(float(value))] for value in values], {}

            return TrainingStage(self.parts[name], examples, recipe.train, name, **more)

        def nearness():  # best after the first two steps, which are not the last
            return {"nearness": -abs(self.parts["turn"].value.item() - 1)}

        yield stage("turn", [len(each.turns) for each in dialogues], validate=nearness)
        yield stage("words", [len(self.words(each)) for each in dialogues])

    def save(self, folder):
        super().save(folder)
        save_weights(self.parts, folder / "toy.safetensors")

    def words(self, dialogue):
        return dialogue.turns[round(self.parts["turn"].value.item())].text.split()

    def summarize(self, requests, split, advance, brief=False):
        count = round(self.parts["words"].value.item())
        return [Summary(" ".join(self.words(dialogue)[:count])) for dialogue, _ in requests]


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(SYSTEMS.own, "toy", f"{__name__}:Toy")


def train(folder):
    return tiny.train(
        "sample/bart", "null", folder, "system=toy", "train.batch_size=4", *OPTIONS.split()
    )


def weights(folder):
    return {key: x.item() for key, x in load_file(folder / "model" / "toy.safetensors").items()}


def test_it_is_trained_saved_scored_and_loaded(tmp_path):
    run = train(tmp_path)
    [model] = run.read_metrics().training
    assert [(each.stage, each.step) for each in model.stages] == [("turn", 6), ("words", 6)]
    assert {path.name for path in tmp_path.glob("curves*")} == {
        *("curves.turn.jsonl", "curves.words.jsonl")
    }
    assert round(weights(tmp_path)["turn.value"]) == 1  # the first stage's best, and not its last

    dialogues = dialsumm.read(tiny.SAMPLE / "en" / "test.jsonl")[:4]
    written = (run.predictions / "test.final.txt").read_text().splitlines()
    assert dialsumm.load(tmp_path).summarize(dialogues) == written
    count = round(weights(tmp_path)["words.value"])
    assert count and written == [" ".join(x.turns[1].text.split()[:count]) for x in dialogues]
    assert FinishedRun(run, "toy").entries[0].training.steps == 12

    before = weights(tmp_path)
    (tmp_path / "model" / "toy.safetensors").unlink()
    train(tmp_path)
    assert weights(tmp_path) == before
    drop_checkpoints(run)
    assert not (tmp_path / "checkpoints").exists()


@pytest.mark.parametrize("steps_before", [3, 6, 9])
def test_it_resumes_in_either_stage_and_between_them(tmp_path, monkeypatch, steps_before):
    train(whole := tmp_path / "whole")
    taken, forward = [], Constant.forward

    def failing_once(network, examples, progress):
        taken.append(progress)
        if len(taken) == steps_before + 1:
            raise MemoryError
        return forward(network, examples, progress)

    monkeypatch.setattr(Constant, "forward", failing_once)
    with pytest.raises(MemoryError):
        train(broken := tmp_path / "broken")
    train(broken)
    assert len(taken) - (steps_before + 1) == 12 - steps_before // 2 * 2  # from its checkpoint
    assert weights(broken) == weights(whole)
    assert tiny.metrics(broken)["test"] == tiny.metrics(whole)["test"]


def test_a_model_of_a_system_that_is_gone_is_refused(tmp_path, monkeypatch):
    train(tmp_path)
    monkeypatch.delitem(SYSTEMS.own, "toy")
    for name in (tmp_path, tmp_path / "model"):
        with pytest.raises(UserError, match="a toy system, which this version lacks"):
            dialsumm.load(name)
