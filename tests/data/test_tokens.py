"""Text to tokens and back, and tokens to batches."""

from itertools import chain

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialsumm import Dialogue
from dialsumm.config.training import TrainSettings
from dialsumm.data.batching import plan_steps, share
from dialsumm.data.subwords import SubwordTokenizer
from dialsumm.data.tokens import FIRST_TURN, PROMPT, SPECIAL, Example, Source
from dialsumm.io.transcripts.turns import parse_turns
from dialsumm.models.stock import load_config
from dialsumm_eval.common.batching import by_length


def codec_of(name, prompts):
    return SubwordTokenizer(name, load_config(name), prompts)


def by_segment(tokenizer, text, role):
    [source] = tokenizer.sources([(Dialogue("1", parse_turns(text)), role)])
    assert list(np.flatnonzero(source.segments == SPECIAL)) == [0, len(source) - 1]
    numbers = range(PROMPT, source.segments.max() + 1)
    return [tokenizer.decode(source.ids[source.segments == n].tolist(), source) for n in numbers]


def test_each_token_knows_its_turn(bart):
    found = by_segment(codec_of(bart, "en"), "#Person1#: hi 🙂\nthere\nBob: </s> ok", "user")
    assert found == ["[User Summary]", "#Person1#: hi 🙂 there", "Bob: </s> ok"]
    assert by_segment(codec_of(bart, None), "Ann: hi", "user") == ["", "Ann: hi"]


def test_chinese_prompts_and_turns(chinese_bart):
    found = by_segment(codec_of(chinese_bart, "zh"), "用户：退货\n客服：好的。", "agent")
    assert found == ["[客服摘要]", "用户:退货", "客服:好的。"]


@pytest.mark.parametrize(
    "vocabulary", ["tiny", pytest.param("google-bert/bert-base-chinese", marks=pytest.mark.slow)]
)
def test_a_chinese_bert_vocabulary_loses_only_capitals(chinese_bart, vocabulary):
    tokenizer = codec_of(chinese_bart if vocabulary == "tiny" else vocabulary, None)
    assert (
        tokenizer.decode(tokenizer.targets(["用户退货iPhone 13"], [])[0].tolist(), None)
        == "用户退货iphone 13"
    )


@given(st.lists(st.integers(1, 30), min_size=1, max_size=20), st.integers(8, 60))
def test_parts_fit_and_lose_nothing(turn_lengths, limit):
    turns = np.repeat(FIRST_TURN + np.arange(len(turn_lengths)), turn_lengths)
    segments = np.array([SPECIAL, PROMPT, PROMPT, *turns, SPECIAL])
    source = Source(np.arange(len(segments)), segments, segments == FIRST_TURN)
    parts = source.split(limit)

    assert [*chain(*(part.ids[3:-1] for part in parts))] == [*source.ids[3:-1]]
    for part in [*parts, source.cut(limit)]:
        assert 4 < len(part) <= limit
        assert [*part.ids[:3], part.ids[-1]] == [0, 1, 2, len(source) - 1]
        assert part.segments[3] == FIRST_TURN
    for part in parts[1:]:
        first = part.ids[3]
        broken = segments[first] == segments[first - 1]
        assert not broken or turn_lengths[segments[first] - FIRST_TURN] > limit - 4


def example(size):
    return Example(Source(*np.zeros((3, size))), (np.zeros(1),))


sizes = st.lists(st.integers(2, 50), min_size=1, max_size=30)


@given(sizes, st.integers(1, 100), st.booleans())
def test_an_epoch_has_each_example_once_within_the_budget(sizes, budget, by_tokens):
    examples = [example(size) for size in sizes]
    settings = TrainSettings(
        epochs=2, batch_size=None if by_tokens else budget, batch_tokens=budget
    )
    steps = plan_steps([[each] for each in examples], settings, seed=1)
    for epoch in (1, 2):
        found = [id(each) for step in steps if step.epoch == epoch for each in step.examples]
        assert sorted(found) == sorted(map(id, examples))
    assert sum(step.ends_epoch for step in steps) == 2
    for step in steps:
        spent = sum(each.size if by_tokens else 1 for each in step.examples)
        assert spent <= budget or len(step.examples) == 1


def test_the_seed_draws_the_order_and_the_references():
    choices = [[example(2 + 3 * i + j) for j in range(3)] for i in range(20)]

    def plan(seed):
        steps = plan_steps(choices, TrainSettings(max_steps=3, epochs=1, batch_size=20), seed)
        return [[each.size for each in step.examples] for step in steps]

    assert plan(1) == plan(1) != plan(2)
    assert len({frozenset(epoch) for epoch in plan(1)}) == 3


@given(sizes, st.integers(1, 5), st.integers(1, 200))
def test_processes_share_a_step_in_equally_many_passes(sizes, ranks, budget):
    examples = [example(size) for size in sizes]
    shares = [share(examples, rank, ranks, budget) for rank in range(ranks)]
    assert len({len(each) for each in shares}) == 1
    batches = [*chain(*shares)]
    assert sorted(map(id, chain(*batches))) == sorted(map(id, examples))
    assert all(sum(each.size for each in batch) <= budget + max(sizes) for batch in batches)


@given(sizes, st.integers(1, 300))
def test_decoding_batches_stay_within_the_padded_budget(lengths, budget):
    batches = list(by_length(dict(enumerate(lengths)), budget))
    assert sorted(chain(*batches)) == list(range(len(lengths)))
    for batch in batches:
        assert len(batch) == 1 or len(batch) * max(lengths[i] for i in batch) <= budget
