"""RAC against a plain loop over the paper's equations."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import tiny
from dialsumm import Dialogue, Turn
from dialsumm.config.system import RacSettings
from dialsumm.data.tokens import FIRST_TURN, PROMPT, SPECIAL
from dialsumm.methods.rac import reweight


def settings(lambda_=0.5, **options):
    return RacSettings.model_validate({"lambda": lambda_, **options})


def by_the_paper(h, segments, rac):
    turns = sorted(set(segments) - {SPECIAL, PROMPT})
    h_r = h[segments == PROMPT].mean(0)
    h_u = [h[segments == turn].mean(0) for turn in turns]
    c = torch.stack([sum(h_i @ h_j for h_j in h_u) for h_i in h_u])
    r = torch.stack([h_r @ h_i for h_i in h_u])
    w_c, w_r = c / c.norm(), r / r.norm()
    w = w_c * w_r
    w = w / w.norm() if rac.renormalize else w
    w = {"both": w, "centrality": w_c, "relevance": w_r, "uniform": w.mean().expand_as(w)}
    weight = dict(zip(turns, w[rac.weights], strict=True))
    return torch.stack(
        [
            rac.lambda_ * h_i + (1 - rac.lambda_) * (weight[j] * h_i) if j in weight else h_i
            for h_i, j in zip(h, segments, strict=True)
        ]
    )


def segments_of(turn_lengths):
    turns = np.repeat(FIRST_TURN + np.arange(len(turn_lengths)), turn_lengths)
    return np.array([SPECIAL, PROMPT, PROMPT, *turns, SPECIAL])


@given(
    st.lists(
        st.lists(st.integers(0, 4), min_size=1, max_size=6).filter(any), min_size=1, max_size=4
    ),
    st.builds(
        settings,
        st.floats(0, 1),
        weights=st.sampled_from(["both", "centrality", "relevance", "uniform"]),
        renormalize=st.booleans(),
    ),
)
def test_states_and_gradients_equal_the_equations(dialogues, rac):
    torch.manual_seed(0)
    segments = [segments_of(lengths) for lengths in dialogues]
    states = (torch.randn(sum(map(len, segments)), 8) + 1).requires_grad_()
    parts = zip(states.split([len(each) for each in segments]), segments, strict=True)
    expected = torch.cat([by_the_paper(h, numbers, rac) for h, numbers in parts])
    found = reweight(states, segments, rac)
    torch.testing.assert_close(found, expected)

    direction = torch.randn_like(states)
    gradients = [torch.autograd.grad(x, states, direction) for x in (found, expected)]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


def encode(bart, rac, dialogues, device="cpu"):
    network = tiny.network(bart, rac=rac).to(device)
    network.tokenizer.prompts = "en"
    sources = network.tokenizer.sources([(dialogue, "user") for dialogue in dialogues])
    return network.encode(sources)[0], sources


def test_a_model_applies_it_to_the_stock_encoders_states(bart, device):
    found, [source] = encode(bart, settings(0.3), tiny.ENGLISH[:1], device)
    encoder = tiny.network(bart).stock.model.encoder
    states = encoder(torch.tensor(source.ids)[None]).last_hidden_state[0]
    expected = by_the_paper(states, source.segments, settings(0.3))
    torch.testing.assert_close(found.cpu(), expected)


def test_lambda_one_leaves_the_plain_states(bart):
    plain, _ = encode(bart, None, tiny.ENGLISH[:3])
    assert torch.equal(encode(bart, settings(1), tiny.ENGLISH[:3])[0], plain)
    assert not torch.allclose(encode(bart, settings(0.5), tiny.ENGLISH[:3])[0], plain)


def test_other_dialogues_change_nothing(bart):
    alone, _ = encode(bart, settings(), tiny.ENGLISH[:1])
    together, _ = encode(bart, settings(), tiny.ENGLISH[:5])
    torch.testing.assert_close(together[: len(alone)], alone)


@pytest.mark.parametrize("texts", [["hi"], ["hi", "", "bye"], [""], []])
@pytest.mark.parametrize("weights", ["both", "uniform"])
def test_one_turn_or_a_blank_line_stays_finite(bart, texts, weights):
    dialogue = Dialogue("1", tuple(Turn("", "", text) for text in texts))
    states, _ = encode(bart, settings(weights=weights, renormalize=True), [dialogue])
    assert states.isfinite().all()


def test_zero_states_have_a_finite_gradient():
    states = torch.zeros(7, 4, requires_grad=True)
    reweight(states, [segments_of([1, 0, 2])], settings()).sum().backward()
    assert states.grad.isfinite().all()


def test_autocast_does_not_lower_its_precision():
    states, segments = torch.randn(9, 8), [segments_of([2, 3])]
    with torch.autocast("cpu", torch.bfloat16):
        found = reweight(states, segments, settings())
    assert torch.equal(found, reweight(states, segments, settings()))
