"""The salience head, and the choice among hypotheses that it makes."""

import re

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer
from transformers import AutoModelForSeq2SeqLM

import dialsumm
import tiny
from dialsumm import UserError
from dialsumm.config.decoding import DecodeSettings
from dialsumm.data.splits import SAMPLE
from dialsumm.data.tokens import FIRST_TURN
from dialsumm.decoding.search import beam_search
from dialsumm.dialogue import Dialogue
from dialsumm.io.transcripts.turns import parse_turns
from dialsumm.methods import salience
from dialsumm.models.stock import generation_config
from dialsumm.nn.packing import Packed
from dialsumm.systems.saved import restore

TOKENS = ["", ".", "Ann", " ann", " bus", " late", " is", " shop", " open"]
WORDS = st.lists(st.integers(0, len(TOKENS) - 1), min_size=1, max_size=9)


def head_for(tokens):
    head = salience.Salience(None)
    head.add_head(1, tokens)
    return head


def text(ids):
    return " ".join(TOKENS[number] for number in ids)


@given(st.lists(st.tuples(WORDS, st.sets(st.integers(4, 8))), min_size=1, max_size=3), WORDS)
def test_a_head_that_knows_the_reference_gives_rouge_1(cases, written):
    """Each source holds its reference's words, some others, and all that is written."""
    sources = [[*others, *reference, *written] for others, reference in cases]
    known = [
        [x in reference for x in ids] for ids, (_, reference) in zip(sources, cases, strict=True)
    ]
    states = torch.tensor([[99.0 if x else -99.0] for row in known for x in row])
    head = head_for(TOKENS)
    torch.nn.init.ones_(head.head.weight)
    reranker = head.reranker(states, Packed(sources, [len(sources)], states.device))

    order = torch.arange(len(cases)).flip(0)
    found = reranker(order, torch.tensor(written).expand(len(cases), 1, -1))[:, 0].tolist()
    scorer = RougeScorer(["rouge1"])
    truth = [scorer.score(text(each), text(written))["rouge1"].fmeasure for _, each in cases]
    assert found == pytest.approx(truth[::-1], abs=1e-6)


def test_a_word_gets_its_best_chance_and_an_unseen_one_a_little():
    head, states = head_for(TOKENS), torch.tensor([[0.1], [0.9], [0.5]]).logit() + 1
    torch.nn.init.ones_(head.head.weight)
    reranker = head.reranker(states, Packed([[2, 3, 4]], [1], states.device))  # Ann ann bus
    found = reranker(torch.tensor([0]), torch.tensor([[[2, 5, 1]]]))  # Ann late .
    assert found.item() == pytest.approx(2 * (0.9 + salience.UNSEEN) / (2 + 0.9 + 0.5))


def test_the_search_keeps_the_judges_favourite(trained, device):
    """`generate` returns the likeliest hypotheses that the same search finishes."""
    settings, dialogues = DecodeSettings(max_tokens=80), tiny.ENGLISH[16:28]
    network = tiny.network(trained / "model", decode=settings).to(device)
    sources, end = network.tokenizer.sources([(x, "final") for x in dialogues]), network.markers.end
    inputs = network.tokenizer.pretrained(
        list(map(str, dialogues)), padding=True, return_tensors="pt"
    )
    config = generation_config(network.markers, settings, network.tokenizer.pretrained.pad_token_id)
    config.num_return_sequences = settings.beams
    rows = network.stock.generate(**inputs.to(device), generation_config=config)[:, 1:].tolist()
    rows = [row[: row.index(end) + 1] if end in row else row for row in rows]
    wanted = [rows[4 * number + number % 4] for number in range(len(sources))]

    def reranker(numbers, tokens):
        asked = zip(numbers.tolist(), tokens.tolist(), strict=True)
        return torch.tensor([[float(x == wanted[n]) for x in xs] for n, xs in asked], device=device)

    with torch.inference_mode():
        decoder = network.start(sources)
        decoder.reranker = reranker
        found = beam_search(decoder, len(sources), network.markers, settings, device)
    assert [tokens for [tokens] in found] == wanted != rows[::4]


@pytest.fixture(scope="module")
def run(trained, tmp_path_factory):
    """It goes on from a model without the head."""
    folder = tmp_path_factory.mktemp("salience")
    options = "data.name=sample data.max_train=8 train.max_steps=80 train.validate_every=80"
    options += " train.lr=4e-3 train.new_lr=0.05 decode.max_tokens=80 tune=null"
    return tiny.train("samsum/best", trained / "model", folder, *options.split()).path


def test_the_head_learns_which_words_are_summarized(run):
    network = restore(str(run / "model")).network.eval()
    examples = tiny.examples(network, tiny.ENGLISH[:8])
    with torch.no_grad():
        states, _ = network.encode([each.source for each in examples])
        chances = iter(network.salience.head(states).sigmoid()[:, 0].tolist())
    spell, found = network.tokenizer.pretrained.decode, {True: [], False: []}
    for each in examples:
        summary = {spell([number]).strip().lower() for number in each.targets[0]}
        for number, chance in zip(each.source.ids, chances, strict=False):
            if re.fullmatch(r"[a-z]+", word := spell([number]).strip().lower()):
                found[word in summary].append(chance)
    kept, dropped = (torch.tensor(found[key]).mean() for key in (True, False))
    assert kept > dropped + 0.25


def test_the_models_own_judge_chooses_its_summaries(run):
    network, dialogues = restore(str(run / "model")).network.eval(), tiny.ENGLISH[8:20]
    sources, merits = network.tokenizer.sources([(each, "final") for each in dialogues]), []
    with torch.inference_mode():
        reranker = network.salience.reranker(*network.encode(sources))
        judged, plain = network.start(sources), network.start(sources)
        plain.reranker = None
        for decoder in (judged, plain):
            found = beam_search(decoder, 12, network.markers, network.card.decode, network.device)
            each = (reranker(torch.tensor([n]), torch.tensor([x])) for n, x in enumerate(found))
            merits.append(torch.cat(list(each)))
    assert (merits[0] >= merits[1]).all() and (merits[0] > merits[1]).any()


def test_a_saved_model_chooses_as_the_run_did_and_is_no_stock_one(run):
    dialogues = dialsumm.read(SAMPLE / "en" / "test.jsonl")[:4]
    written = (run / "predictions" / "test.final.txt").read_text("utf-8").splitlines()
    assert [dialsumm.load(run).summarize(each)[0] for each in dialogues] == written
    assert all(dialsumm.load(run, precision="int8").summarize(dialogues))
    with pytest.raises(ValueError, match="dialsumm-bart-salience"):
        AutoModelForSeq2SeqLM.from_pretrained(run / "model")


def test_another_kind_of_network_is_refused(pretrained):
    with pytest.raises(UserError, match="set salience=null"):
        tiny.network(pretrained["en"]["t5"], salience={})


def test_a_name_is_the_same_tokens_wherever_it_stands(bart):
    tokenizer = tiny.network(bart, salience={}).tokenizer
    dialogue = Dialogue("", parse_turns("Customer: hi\nAgent: hi Customer"))
    [source] = tokenizer.sources([(dialogue, "final")])
    [[_, *name, _]] = tokenizer.targets(["Customer"], [source])
    assert (
        source.ids[1 : 1 + len(name)].tolist() == name == source.ids[-1 - len(name) : -1].tolist()
    )
    assert source.segments.max() == FIRST_TURN + 1
