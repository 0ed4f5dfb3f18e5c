"""Train a fastcoref checkpoint on little data, in minutes on a CPU. It leaves no run's folder."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from dialsumm.config.training import TrainSettings
from dialsumm.data.batching import Step
from dialsumm.errors import UserError
from dialsumm.rewriting.coreference.corpora import Document
from dialsumm.rewriting.coreference.sampling import draw_batches
from dialsumm.rewriting.coreference.trainable import TrainableRanker
from dialsumm.training.distributed.processes import from_first, start_accelerator
from dialsumm.training.distributed.strategies import make_stepper
from dialsumm.training.loop import Diverged, train

# Nothing is resumed, so the only checkpoint is the last step's.
SETTINGS = TrainSettings(lr=6e-5, new_lr=5e-4, weight_decay=0.01, checkpoint_minutes=1e9)
VALIDATION_BATCHES = 8


def train_resolver(
    corpora: Sequence[Sequence[Document]], encoder: str, out: Path, steps: int, seed: int
) -> None:
    settings = SETTINGS.model_copy(update={"warmup_steps": steps // 20})
    accelerator = start_accelerator(settings.precision)
    torch.manual_seed(seed)
    ranker = TrainableRanker(encoder)
    batches = draw_batches(corpora, ranker.tokenizer, ranker.sizes, seed)
    plan = [Step(next(batches), epoch=1, ends_epoch=False) for _ in range(steps)]

    @torch.no_grad()
    def validate() -> dict[str, float]:
        """On new windows of the same corpora, which are too small to hold any out."""
        fresh = list(islice(batches, VALIDATION_BATCHES))
        loss = sum(map(ranker.eval(), fresh))
        return {"log_likelihood": -float(loss) / sum(x.loss_terms for each in fresh for x in each)}

    stepper = make_stepper(accelerator, ranker, settings, steps, seed, ranker.head)
    with TemporaryDirectory(prefix=f".{out.name}.", dir=out.parent) as scratch:
        folder = Path(scratch)
        try:
            train(stepper, plan, validate, folder, folder / "curves.jsonl", lambda _: None)
        except Diverged as error:
            raise UserError("The loss is not finite. Try another --seed.") from error
    from_first(accelerator, lambda: ranker.save(out))
