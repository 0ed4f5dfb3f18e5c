"""CUDA graphs against the plain computation."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import dialsumm
import tiny
from dialsumm.decoding.protocol import Move, Survivors
from dialsumm.nn.cuda import capture, graphs
from dialsumm.nn.freezing import freeze
from dialsumm.training.distributed.gradients import FlatGradients

on_a_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@given(st.lists(st.integers(1, 1024), min_size=1, max_size=200), st.sampled_from([2, 8]))
def test_fillers_are_never_empty_and_add_a_bounded_share(lengths, sizes):
    found = graphs.filled(np.array(lengths), sizes)
    assert found[: len(lengths)].tolist() == lengths and found.min() > 0
    assert len(found) % 8 == found.sum() % 128 == 0
    assert found.sum() <= (sum(lengths) + 16) * (1 + 1 / sizes) + 128


@on_a_gpu
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("system", ["bart-rac", "bertabs-rac", "bart-both"])
def test_graphs_give_the_plain_gradients_as_shapes_and_weights_change(system, dtype, pretrained):
    backbone, method = system.split("-")
    sections = {method: {}, "roles": ("user",)}
    network = tiny.network(pretrained["en"][backbone], backbone, dropout=0.0, **sections)
    examples, captured = tiny.examples(network.cuda().train(), tiny.SUPPORT * 3), graphs.Graphs()
    gradients = FlatGradients([x for x in network.parameters() if x.requires_grad])

    def gradient(batches, context):
        gradients.clear()
        for batch in batches:
            with context(), torch.autocast("cuda", dtype):
                total = network(batch)
            total.backward()
        return [weight.grad.clone() for weight in gradients.weights]

    for start, size in [(0, 1), (1, 8), (9, 20), (2, 8), (0, 1), (20, 40), (10, 20)]:
        batches = examples[start : start + size], examples[start + 1 : start + size + 1]
        replayed, plain = gradient(batches, captured.active), gradient(batches, torch.enable_grad)
        floor = 1e-3 * gradients.flat.norm()  # a key's bias has no gradient but rounding errors
        for ours, expected in zip(replayed, plain, strict=True):
            assert (ours - expected).norm() < 0.05 * expected.norm() + floor
        torch.optim.Adam(network.parameters(), 3e-3).step()
    assert len(captured.stacks) == (1 if method == "both" else 2)


@on_a_gpu
def test_dropout_in_a_graph_follows_the_seed_alone(bart):
    network = tiny.network(bart, dropout=0.3).cuda().train()
    network.stock.model.encoder.dropout = network.stock.model.decoder.dropout = 0  # outside it
    examples, captured = tiny.examples(network, tiny.ENGLISH[:20]), graphs.Graphs()
    FlatGradients(list(network.parameters()))

    def loss_with(seed, count):
        torch.manual_seed(seed)
        with captured.active(), torch.autocast("cuda", torch.bfloat16):
            return network(examples[:count]).item()

    first, second, _, again = map(loss_with, (1, 2, 1, 1), (4, 4, 20, 4))
    assert first == again != second


@on_a_gpu
@pytest.mark.parametrize("system", ["bart-rac", "bertabs-rac", "bart-both"])
@torch.inference_mode()
def test_a_graphed_search_has_the_plain_logits_as_beams_move_and_sources_end(
    system, pretrained, monkeypatch
):
    monkeypatch.setattr(capture, "FEW", 4)
    backbone, method = system.split("-")
    network = tiny.network(pretrained["en"][backbone], backbone, roles=("user",), **{method: {}})
    sources = [each.source for each in tiny.examples(network.cuda(), tiny.SUPPORT[:20])]
    plain, graphed = decoders = [freeze(network, x).start(sources) for x in ("fp32", "fp16")]
    assert isinstance(graphed.run_layers, capture.StepGraph)

    count = len(sources)
    while count:
        tokens = list(torch.randint(5, 300, (plain.streams, count, 4), device="cuda"))
        for expected, found in zip(*(each.step(tokens) for each in decoders), strict=True):
            assert (found - expected).norm() < 0.01 * expected.norm()
        parents = torch.randint(4, (plain.streams, count, 4), device="cuda")
        moves = [Move(each, each[:, 0], each[:, 1] == 0) for each in parents]
        survivors = Survivors(torch.randperm(count, device="cuda") == 0)
        for decoder in decoders:
            decoder.select(moves)
            if count := len(survivors):
                decoder.keep(survivors)


@on_a_gpu
@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_a_graphed_search_writes_what_a_trained_model_has_learnt(trained, precision):
    exact, rounded = (
        dialsumm.load(trained, x).summarize(tiny.ENGLISH[:12]) for x in ("fp32", precision)
    )
    assert len(set(exact)) > 6
    assert sum(map(str.__eq__, exact, rounded)) >= 10
