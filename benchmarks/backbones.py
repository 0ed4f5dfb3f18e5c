"""Training and search speed of each system, and what RAC's reweighting adds to both.

Networks are untrained, so every summary is forced to one length. RAC is switched on and off in
turn on the same batches, which keep their prompts.
"""

import argparse
import random
from functools import partial
from statistics import median

import torch

from contest import clock
from dialsumm import hardware
from dialsumm.data.splits import load_splits
from dialsumm.runs.recipes import load_recipe
from dialsumm.runs.stages.training_job import card_for
from dialsumm.systems.abstractive import Abstractive
from dialsumm.systems.tokenizing import training_choices
from dialsumm.training.distributed.processes import start_accelerator
from dialsumm.training.stepping import Stepper

BATCH, TOKENS = 16, 30


def seconds(work) -> float:
    started = clock()
    work()
    return clock() - started


def measure(network, jobs) -> str:
    """Each job runs once to warm up, since kernels are chosen by shape, and then on the clock."""
    methods = [network.methods, *[[]] * bool(network.card.rac)]
    rounds = []
    for number, job in enumerate(jobs):
        job()
        times = {}
        for index in sorted(range(len(methods)), reverse=bool(number % 2)):
            network.methods = methods[index]
            times[index] = seconds(job)
        network.methods = methods[0]
        rounds.append(times)
    rate = BATCH * len(rounds) / sum(times[0] for times in rounds)
    added = f"{median(t[0] / t[1] - 1 for t in rounds):+.1%}" if network.card.rac else ""
    return f"{rate:12.1f}{added:>8}"


def benchmark(spec: str, args: argparse.Namespace) -> str:
    name, *overrides = spec.split()
    length = [f"decode.max_tokens={TOKENS}", f"decode.min_tokens={TOKENS - 1}"]
    recipe = load_recipe(name, [f"data.path={args.data}", *length, *overrides])
    dialogues = load_splits(recipe.data)["train"]
    model = Abstractive.create(card_for(recipe, recipe.role_groups[0]), dialogues)
    choices, _ = training_choices(model.network, dialogues, recipe.data.max_target_tokens)
    draw = random.Random(0)
    batches = [[each[0] for each in draw.sample(choices, BATCH)] for _ in range(args.rounds)]

    accelerator = start_accelerator(recipe.train.precision)
    frozen = model.frozen(accelerator.device)
    sources = [[example.source for example in batch] for batch in batches]
    searches = [partial(frozen.generate, batch, lambda _: None) for batch in sources]
    searching = measure(frozen.network, searches)

    stepper = Stepper(accelerator, model.network, recipe.train, steps=10**6, seed=0)
    late = stepper.steps - 1  # with coverage and the divergence loss, where there are any
    training = measure(model.network, [partial(stepper.step, late, batch) for batch in batches])
    accelerator.free_memory()
    return f"{training}{searching}  {spec}"


if __name__ == "__main__":
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("data", help="a data set's folder")
    options.add_argument("recipes", nargs="+", help='each a name, or "NAME KEY=VALUE ..."')
    options.add_argument("--rounds", type=int, default=4)
    args = options.parse_args()

    hardware.use_huge_pages()
    hardware.keep_freed_memory()
    torch.manual_seed(0)
    print(hardware.describe(hardware.default_device()))
    print(f"{'trained/s':>12}{'RAC':>8}{'searched/s':>12}{'RAC':>8}")
    for spec in args.recipes:
        print(benchmark(spec, args), flush=True)
