"""Many runs in one launch, since a launch costs more than a tiny run. The plan is a JSON file."""

import gc
import json
import os
import signal
import sys
import time
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from unittest.mock import patch

import torch
from accelerate.state import AcceleratorState
from torch import distributed

from dialsumm import UserError
from dialsumm.cli import main
from dialsumm.data.tokenizer import Tokenizer
from dialsumm.models.backbone import Backbone
from dialsumm.runs.tracking import Tracker
from dialsumm.systems.abstractive import Abstractive
from dialsumm.training.distributed.processes import from_first, start_accelerator
from dialsumm_eval.metrics.embedder import Embedder

RANK = int(os.environ.get("RANK", 0))


def fail(*_):
    raise UserError("This went wrong on one process.")


EVENTS = {
    "nan": lambda loss: loss * torch.nan,
    "fail": fail,
    "term": lambda loss: signal.raise_signal(signal.SIGTERM) or loss,
    "usr1": lambda loss: signal.raise_signal(signal.SIGUSR1) or loss,
}


@contextmanager
def happening(events):
    """`events` has pairs of a share of training done, and what then happens to the loss."""
    forward, due = Backbone.forward, dict(events)

    def changed(network, examples, progress):
        loss = forward(network, examples, progress)
        return EVENTS[due[progress]](loss) if progress in due else loss

    with patch.object(Backbone, "forward", changed):
        yield


def run(arguments, environment, events):
    """Events happen on the second process alone. Gives what this one saw and did."""
    AcceleratorState._reset_state(reset_partial_state=True)
    work = {"tokenized": (Tokenizer, "sources"), "generated": (Abstractive, "generate")}
    work["embedded"] = (Embedder, "_forward")
    seen = dict.fromkeys(["exit", *work], 0)

    def counting(name, function):
        def counted(self, items, *more):
            seen[name] += len(items)
            return function(self, items, *more)

        return counted

    def watch(module, inputs):
        if isinstance(module, Backbone):
            held = sum(weight.numel() for weight in module.parameters())
            seen.update(held=held, autocast=torch.is_autocast_enabled("cpu"))

    patches = [patch.object(*at, counting(name, getattr(*at))) for name, at in work.items()]
    with (
        patch.dict(os.environ, environment),
        happening(events if RANK else []),
        torch.nn.modules.module.register_module_forward_pre_hook(watch),
    ):
        for each in patches:
            each.start()
        try:
            main(["train", *arguments])
        except SystemExit as end:
            seen["exit"] = end.code
        patch.stopall()
    return seen


def outwait_the_timeout():
    """The first process takes longer over a stage than an exchange of gradients may take."""
    AcceleratorState._reset_state(reset_partial_state=True)
    accelerator = start_accelerator("fp32")
    distributed.distributed_c10d._set_pg_timeout(timedelta(seconds=0.2))
    found = from_first(accelerator, lambda: time.sleep(1) or "done")
    distributed.distributed_c10d._set_pg_timeout(timedelta(minutes=2))
    return found


if __name__ == "__main__":
    from dialsumm.training.distributed import zero

    zero.BUCKET = 20_000  # as for BART-large: several buckets, and an embedding that fits in none
    plan = Path(sys.argv[1])
    cases, last = json.loads(plan.read_text())
    results = {}
    gc.freeze()  # DeepSpeed collects often, and the imports are most of what there is
    for number, (name, case) in enumerate(cases.items()):
        os.environ["TORCHELASTIC_RESTART_COUNT"] = str(number)  # as if it were started anew
        results[name] = run(**case)
    results["waited"] = outwait_the_timeout()
    plan.with_name(f"rank{RANK}.json").write_text(json.dumps(results))

    # The second process fails while the first is busy for an hour.
    os.environ["TORCHELASTIC_RESTART_COUNT"] = "last"
    Tracker.observe = fail if RANK else lambda *_: time.sleep(3600)
    main(["train", *last])
