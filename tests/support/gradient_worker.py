"""The gradient of one step. As a script, on several processes, and then `dialsumm train`."""

import sys

import torch
from accelerate.state import AcceleratorState

import tiny
from dialsumm.cli import main
from dialsumm.config.training import TrainSettings
from dialsumm.data.tokens import Example
from dialsumm.training.distributed import gradients
from dialsumm.training.distributed.processes import map_shared, start_accelerator
from dialsumm.training.stepping import Stepper

TARGET_LENGTHS = [(2, 8), (5,), (3, 9, 4)]


def prepare(bart, lengths):
    network = tiny.network(bart, dropout=0.0)
    pairs = zip(tiny.examples(network, tiny.ENGLISH[: len(lengths)]), lengths, strict=True)
    return network, [Example(each.source, (each.targets[0][:n],)) for each, n in pairs]


def flat_gradient(network):
    return torch.cat([weight.grad.flatten() for weight in network.parameters()]).cpu()


def gradient(bart, lengths, budget):
    network, examples = prepare(bart, lengths)
    settings = TrainSettings(micro_batch_tokens=budget)
    stepper = Stepper(start_accelerator("fp32"), network, settings, steps=1, seed=0)
    stepper.accumulate(0, examples)
    return flat_gradient(network)


def by_transformers(bart, lengths):
    network, examples = prepare(bart, lengths)
    for example in examples:
        ids, labels = (torch.tensor(x).long()[None] for x in (example.source.ids, *example.targets))
        (network.stock(ids, labels=labels).loss * labels.numel() / sum(lengths)).backward()
    return flat_gradient(network)


if __name__ == "__main__":
    bart, output, *recipe = sys.argv[1:]
    gradients.BUCKET = 5_000  # so that some are sent while the backward pass goes on
    found = {lengths: gradient(bart, lengths, budget=1) for lengths in TARGET_LENGTHS}
    accelerator = start_accelerator("fp32")
    assert accelerator.num_processes == 2
    found["shared"] = [map_shared(accelerator, list, range(count)) for count in (1, 5, 8)]
    if accelerator.is_main_process:
        torch.save(found, output)

    AcceleratorState._reset_state(reset_partial_state=True)
    main(["train", *recipe])
