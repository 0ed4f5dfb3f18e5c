"""The packed BERTAbs against the `forward` of transformers' BERT and Pegasus decoder."""

import math

import pytest
import torch

import tiny
from dialsumm import Dialogue
from dialsumm.io.transcripts.turns import parse_turns
from dialsumm.models.bertabs import alternating


def test_logits_equal_the_stock_modules(bert, device):
    network = tiny.network(bert, "bertabs").to(device)
    examples, expected = tiny.examples(network, tiny.ENGLISH[:5]), []
    for example, inputs in zip(examples, network.shifted(examples, 0), strict=True):
        arrays = example.source.ids, alternating(example.source), inputs
        ids, kinds, inputs = (torch.tensor(x, device=device)[None] for x in arrays)
        states = network.encoder(ids, token_type_ids=kinds).last_hidden_state
        decoded = network.decoders[0](inputs, encoder_hidden_states=states).last_hidden_state
        expected.append(network.output(decoded[0]))
    [logits] = network.teacher_forcing(examples).logits
    torch.testing.assert_close(logits, torch.cat(expected), atol=1e-4, rtol=1e-4)


def test_embeddings_start_as_berts_and_are_tied_to_the_output(bert):
    network = tiny.network(bert, "bertabs")
    words, berts = network.output.weight, network.encoder.embeddings.word_embeddings.weight
    assert network.decoders[0].embed_tokens.weight is words is not berts
    assert torch.equal(words, berts)


def test_each_turn_is_marked_and_rac_leaves_the_marks(bert):
    network = tiny.network(bert, "bertabs", rac={})
    [source] = network.tokenizer.sources(
        [(Dialogue("1", parse_turns("Ann: no\nAnn: yes")), "user")]
    )
    tokens = network.tokenizer.pretrained.convert_ids_to_tokens(source.ids.tolist())
    assert (
        " ".join(tokens)
        == "[CLS] [ User Summary ] [SEP] [CLS] Ann : no [SEP] [CLS] Ann : yes [SEP]"
    )
    assert list(alternating(source)) == [1] * 6 + [0] * 5 + [1] * 5

    states, packed = network.encode([source])
    scaled = (states != network.read([source], packed)).any(1)
    assert [token for token, changed in zip(tokens, scaled, strict=True) if changed] == [
        *("Ann", ":", "no", "Ann", ":", "yes")
    ]


@pytest.mark.slow
def test_the_new_decoder_starts_better_than_chance():
    """With real BERT embeddings, a plain start has a loss above 20."""
    network = tiny.network("google-bert/bert-base-chinese", "bertabs", dialogues=tiny.CHINESE)
    examples = tiny.examples(network, tiny.CHINESE[:2])
    with torch.no_grad():
        loss = network(examples) / sum(example.loss_terms for example in examples)
    assert loss < math.log(network.output.out_features) - 2
