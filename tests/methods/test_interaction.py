"""Role interaction: the divergence loss, and what each decoder can see."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import dialsumm
import tiny
from dialsumm import UserError
from dialsumm.data.tokens import Example
from dialsumm.decoding.protocol import Move
from dialsumm.nn import packing
from dialsumm.nn.ancestry import PartnerAncestry

BACKBONES = ["pgn", "bertabs", "bart"]


def build(backbone, pretrained, **options):
    return tiny.network(pretrained["en"].get(backbone), backbone, both=options)


@pytest.mark.parametrize("call_cost", [0, 10**9], ids=["alone", "padded"])
def test_the_divergence_equals_that_of_transformers_own_attention(bart, call_cost, monkeypatch):
    """With one layer, each decoder's attention on a side is the stock decoder's under its mask."""
    monkeypatch.setitem(packing.CALL_COST, "cpu", call_cost)
    network = tiny.network(bart, both={"divergence_weight": 0.5})
    for decoder in network.decoders:
        del decoder.layers[1]
        decoder.config._attn_implementation = "eager"
    examples, expected = tiny.examples(network, tiny.SUPPORT[:3]), 0

    for example in examples:
        states, _ = network.encode([example.source])
        for side, mask in enumerate(network.streams.sides(example.source)):
            shares = []
            for n in (side, 1 - side):
                inputs = torch.tensor(network.shifted([example], n)[0])[None]
                read = network.decoders[n](inputs, None, states[None, mask], output_attentions=True)
                shares.append(read.cross_attentions[0].mean((0, 1, 2)))
            kl = torch.distributions.kl_divergence(*map(torch.distributions.Categorical, shares))
            expected += 0.5 * example.loss_terms * kl
    torch.testing.assert_close(
        network.teacher_forcing(examples).penalty, expected, rtol=2e-3, atol=0
    )


@pytest.mark.parametrize("backbone", BACKBONES)
def test_the_divergence_starts_late(backbone, pretrained):
    network = build(backbone, pretrained, divergence_from=0.5, divergence_weight=1000)
    examples = tiny.examples(network, tiny.SUPPORT[:2])
    assert (
        network.teacher_forcing(examples, 0.49).penalty
        == 0
        < network.teacher_forcing(examples, 0.5).penalty
    )


def test_a_side_that_never_speaks_adds_zero(bart):
    network = tiny.network(bart, both={})
    [example] = tiny.examples(network, tiny.SUPPORT[:1])
    source = replace(example.source, by_user=np.zeros(len(example.source), bool))
    agents = torch.full([len(source)], 1 / len(source))
    shares = [[torch.tensor([0.9, 0.1]), agents], [torch.tensor([0.1, 0.9]), agents]]
    assert network.streams.attention_loss(shares, [replace(example, source=source)]) == 0


@pytest.mark.parametrize("backbone", BACKBONES)
def test_a_decoder_sees_its_partner_up_to_the_current_step(backbone, pretrained):
    network = build(backbone, pretrained)
    [example] = tiny.examples(network, tiny.SUPPORT[:1])
    user, agent = example.targets
    changed = Example(example.source, (user, np.where(np.arange(len(agent)) == 4, 9, agent)))

    def moved():
        before, after = (network.teacher_forcing([each]).logits[0] for each in (example, changed))
        return (before != after).any(1).tolist()

    if backbone != "pgn":
        assert not any(moved()), "the partner's share starts at zero"
        for link in network.links[0]:
            link.fuse.weight.data.normal_(std=0.1)
    assert moved() == [False] * 5 + [True] * (len(user) - 5)


def test_rank_k_sees_the_partners_rank_k_until_it_ends():
    seen, swap = PartnerAncestry(1, 2, torch.device("cpu")), torch.tensor([[1, 0]])
    views = []
    for ended in (False, False, True, False):
        seen.advance()
        seen.select(Move(swap, swap[:, 0], torch.tensor([ended])))
        views.append([row.nonzero().flatten().tolist() for row in seen.mask[0]])
    assert views == [[[1], [0]], [[0, 3], [1, 2]], [[1, 2, 5]] * 2, [[1, 2, 5]] * 2]


def test_the_final_summary_is_the_two_joined(tmp_path):
    tiny.train("tweetsumm/pgn-both", None, tmp_path, "data.name=sample", "train.max_steps=2")
    summarizer = dialsumm.load(tmp_path)
    [final], [user], [agent] = (summarizer.summarize(tiny.SUPPORT[0], r) for r in summarizer.roles)
    assert final == f"{user} {agent}".strip() != ""


def test_dialogues_without_a_user_are_refused(bart, tmp_path):
    records = [{"dialogue": "Ann: hi\nBob: yo", "user_summary": "a", "agent_summary": "b"}]
    options = [f"data.path={tiny.write_data(tmp_path, records)}", "data.roles=user"]
    with pytest.raises(UserError, match="labelled User, Customer or Patient"):
        tiny.train("tweetsumm/bart-both", bart, tmp_path / "run", *options)
