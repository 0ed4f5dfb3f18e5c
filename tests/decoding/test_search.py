"""Our search against `generate`."""

import pytest
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

import dialsumm
import tiny
from dialsumm import UserError
from dialsumm.config.decoding import DecodeSettings
from dialsumm.decoding.search import _top, beam_search
from dialsumm.models.stock import generation_config
from dialsumm.nn.freezing import freeze


def search(network, dialogues):
    sources = network.tokenizer.sources([(dialogue, "final") for dialogue in dialogues])
    with torch.inference_mode():
        decoder = freeze(network, "fp32").start(sources)
        found = beam_search(
            decoder, len(sources), network.markers, network.card.decode, network.device
        )
    return [tokens for [tokens] in found]


def assert_equals_generate(name, dialogues, settings, device="cpu", backbone="bart"):
    network = tiny.network(name, backbone, decode=settings).to(device)
    found, tokenizer, end = (
        search(network, dialogues),
        network.tokenizer.pretrained,
        network.markers.end,
    )
    inputs = tokenizer(list(map(str, dialogues)), padding=True, return_tensors="pt").to(device)
    config = generation_config(network.markers, settings, tokenizer.pad_token_id)
    rows = network.stock.generate(**inputs, generation_config=config)[:, 1:].tolist()
    assert found == [row[: row.index(end) + 1] if end in row else row for row in rows]
    return found


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"beams": 1},
        {"beams": 3, "length_penalty": 2.0},
        {"beams": 5, "length_penalty": 0.0},
        {"no_repeat_ngram": 3},
        {"no_repeat_ngram": 2, "beams": 2},
        {"min_tokens": 60},
        {"early_stopping": True, "length_penalty": 2.0},
    ],
    ids=str,
)
def test_the_same_tokens_as_generate(trained, device, options):
    settings = DecodeSettings(max_tokens=80, **options)
    found = assert_equals_generate(trained / "model", tiny.ENGLISH[16:32], settings, device)
    assert len(set(map(len, found))) > 2, "the sources should finish at different steps"


def test_the_same_tokens_when_cut_at_the_limit(trained, device):
    settings = DecodeSettings(max_tokens=9)
    found = assert_equals_generate(trained / "model", tiny.ENGLISH[:6], settings, device)
    assert {len(tokens) for tokens in found} == {9}


@pytest.mark.slow
def test_pretrained_bart_on_real_dialogues(real_data):
    dialogues = dialsumm.read(real_data / "samsum" / "test.json")[:4]
    assert_equals_generate("facebook/bart-base", dialogues, DecodeSettings(max_tokens=24))


def test_a_summary_does_not_depend_on_its_batch(trained):
    summarizer, dialogues = dialsumm.load(trained), tiny.ENGLISH[20:30]
    together = summarizer.summarize(dialogues)
    assert together == [summarizer.summarize(dialogue)[0] for dialogue in dialogues]
    assert len(set(together)) > 2


def test_a_plain_export_is_a_stock_checkpoint_that_generates_the_same(trained):
    tokenizer = AutoTokenizer.from_pretrained(trained / "model")
    stock = AutoModelForSeq2SeqLM.from_pretrained(trained / "model")
    assert stock.lm_head.weight is stock.model.shared.weight
    texts = list(map(str, tiny.ENGLISH[:4]))
    written = stock.generate(**tokenizer(texts, padding=True, return_tensors="pt"))
    expected = tokenizer.batch_decode(written, skip_special_tokens=True)
    assert dialsumm.load(trained).summarize(texts) == [" ".join(x.split()) for x in expected]


def test_weights_that_are_not_numbers_give_an_error(bart):
    network = tiny.network(bart)
    network.stock.model.encoder.layernorm_embedding.weight.data.fill_(torch.nan)
    with pytest.raises(UserError, match="not numbers"):
        search(network, tiny.ENGLISH[:1])


def test_the_generic_adapter_finds_the_same_tokens(trained, pretrained, device):
    settings = DecodeSettings(max_tokens=80)
    assert_equals_generate(trained / "model", tiny.ENGLISH[16:32], settings, device, "seq2seq")
    for kind in ("t5", "pegasus", "mbart"):
        short = DecodeSettings(max_tokens=8)
        assert_equals_generate(pretrained["en"][kind], tiny.ENGLISH[:3], short, device)


def test_gnmts_length_penalty():
    assert DecodeSettings(length_form="gnmt", length_penalty=0.5).penalty(19) == 2


@pytest.mark.parametrize("words", [8 * 1024, 50_265])
def test_the_top_words_by_blocks(words):
    torch.manual_seed(0)
    x = torch.randn(3, 4, words)
    x[0, 0, -3:], x[1, 1, :8] = torch.arange(10.0, 13), torch.arange(10.0, 18)
    torch.testing.assert_close(_top(x, 8), tuple(x.topk(8)), atol=0, rtol=0)
