"""CUDA graphs against the plain computation."""

import pytest
import torch

import tiny
from dialsumm.nn import graphs

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.mark.parametrize("backbone", ["bart", "bertabs"])
def test_graphs_give_the_plain_gradients_as_shapes_and_weights_change(backbone, pretrained):
    network = tiny.network(pretrained["en"][backbone], backbone, dropout=0.0, rac={}).cuda().train()
    examples, captured = tiny.examples(network, tiny.ENGLISH[:60]), graphs.Graphs()

    def gradient(batches, context):
        network.zero_grad()
        for batch in batches:
            with context(), torch.autocast("cuda", torch.bfloat16):
                total = network(batch)
            total.backward()
        return torch.cat([x.grad.flatten() for x in network.parameters() if x.requires_grad])

    for start, size in [(0, 1), (1, 8), (9, 20), (2, 8), (0, 1), (20, 40), (10, 20)]:
        batches = examples[start : start + size], examples[start + 1 : start + size + 1]
        replayed, plain = gradient(batches, captured.active), gradient(batches, torch.enable_grad)
        assert (replayed - plain).norm() < 0.02 * plain.norm()
        torch.optim.Adam(network.parameters(), 3e-3).step()
    assert [2 < len(stack.graphs) < 14 for stack in captured.stacks.values()] == [True, True]


def test_dropout_in_a_graph_follows_the_seed(bart):
    network, captured = tiny.network(bart, dropout=0.3).cuda().train(), graphs.Graphs()
    network.stock.model.encoder.dropout = network.stock.model.decoder.dropout = 0  # outside it
    examples = tiny.examples(network, tiny.ENGLISH[:4])

    def loss_with(seed):
        torch.manual_seed(seed)
        with captured.active(), torch.autocast("cuda", torch.bfloat16):
            return network(examples).item()

    first, second, again = map(loss_with, (1, 2, 1))
    assert first == again != second
