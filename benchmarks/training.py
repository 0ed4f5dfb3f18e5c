"""The contestants in training, in bf16: the same examples, dropout and optimiser."""

import argparse
import random
import tempfile
from itertools import cycle, islice

import torch
import transformers
from torch import distributed
from transformers.trainer_pt_utils import get_length_grouped_indices

import dialsumm
from contest import Lap, clock, lap
from dialsumm import hardware
from dialsumm.config.system import ModelSettings
from dialsumm.config.training import TrainSettings
from dialsumm.data.tokens import Example
from dialsumm.models.backbone import Backbone
from dialsumm.models.card import Card
from dialsumm.systems.abstractive import Abstractive
from dialsumm.systems.tokenizing import training_choices
from dialsumm.training.distributed.processes import start_accelerator
from dialsumm.training.stepping import Stepper
from limits import operations

WINDOW = 50  # batches that the Trainer sorts together


def bart(args: argparse.Namespace) -> Backbone:
    return Abstractive.create(
        Card(model=ModelSettings(pretrained=args.model)), dialogues=[]
    ).network


def batches(network: Backbone, args: argparse.Namespace, grouped: bool) -> list[list[Example]]:
    """Of the Trainer's own length grouping, spread evenly over its sorted windows; or reshuffled.

    Its first few batches would be the longest, and grouping a small set would leave more padding.
    """
    size, span = args.batch_size, WINDOW * -(-args.steps // WINDOW)
    count = (WINDOW + span) * size
    dialogues = dialsumm.read(args.data, split="train")[:count]
    examples = [each[0] for each in training_choices(network, dialogues, 256)[0]]
    examples = list(islice(cycle(examples), count))
    lengths = [len(example.source) for example in examples]
    generator = torch.Generator().manual_seed(0)
    order = get_length_grouped_indices(lengths, size, WINDOW, generator)

    def batch(number: int) -> list[Example]:
        return [examples[index] for index in order[number * size : (number + 1) * size]]

    def spread(steps: int, first: int, over: int) -> list[list[Example]]:
        chosen = [batch(first + int((step + 0.5) * over / steps)) for step in range(steps)]
        mixed = [example for each in chosen for example in each]
        random.Random(0).shuffle(mixed)
        return chosen if grouped else [mixed[step::steps] for step in range(steps)]

    return spread(args.warm_up, 0, WINDOW) + spread(args.steps, WINDOW, span)


def ours(args: argparse.Namespace, exchanging: bool = False) -> Lap:
    """In random batches, as `dialsumm train` forms them; `exchanging` in a group of one."""
    hardware.use_huge_pages()
    hardware.keep_freed_memory()
    network = bart(args)
    steps = batches(network, args, grouped=False)
    accelerator = start_accelerator("bf16")
    if exchanging:
        backend = distributed.get_default_backend_for_device(accelerator.device)
        distributed.init_process_group(backend, store=distributed.HashStore(), rank=0, world_size=1)
    stepper, began = Stepper(accelerator, network, TrainSettings(), len(steps), seed=0), clock()
    for number, examples in enumerate(steps):
        if number == args.warm_up:
            started = clock()
        stepper.step(number, examples)

    timed = [example for step in steps[args.warm_up :] for example in step]
    done = lap(len(timed), started)._replace(warm_up=started - began)
    if exchanging:
        distributed.destroy_process_group()
    tokens = sum(len(each.source) for each in timed), sum(each.loss_terms for each in timed)
    return done._replace(operations=3 * operations(network.stock.config, *tokens) / len(timed))


class Stopwatch(transformers.TrainerCallback):
    def __init__(self, warm_up: int) -> None:
        self.warm_up = warm_up

    def on_train_begin(self, args, state, control, **_) -> None:
        self.began = clock()

    def on_step_end(self, args, state, control, **_) -> None:
        if state.global_step == self.warm_up:
            self.started = clock()


def trainer(args: argparse.Namespace, grouped: bool, compiled: bool = False) -> Lap:
    network = bart(args)
    rows = [
        {"input_ids": example.source.ids.tolist(), "labels": example.targets[0].tolist()}
        for batch in batches(network, args, grouped)
        for example in batch
    ]
    stock, stopwatch = network.stock, Stopwatch(args.warm_up)
    with tempfile.TemporaryDirectory() as scratch:
        settings = transformers.Seq2SeqTrainingArguments(
            output_dir=scratch,
            per_device_train_batch_size=args.batch_size,
            train_sampling_strategy="sequential",  # the rows are in order already
            num_train_epochs=1,
            learning_rate=TrainSettings().lr,
            optim="adamw_torch_fused",
            bf16=True,
            torch_compile=compiled,
            use_cpu=not torch.cuda.is_available(),
            logging_nan_inf_filter=False,
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
        )
        peer = transformers.Seq2SeqTrainer(
            stock,
            settings,
            transformers.DataCollatorForSeq2Seq(network.tokenizer.pretrained, stock),
            rows,
            callbacks=[stopwatch],
        )
        peer.remove_callback(transformers.PrinterCallback)
        peer.train()
        done = lap(args.steps * args.batch_size, stopwatch.started)
        return done._replace(warm_up=stopwatch.started - stopwatch.began)
