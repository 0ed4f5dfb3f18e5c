"""Each kind of checker against `transformers`, and the reading of long dialogues."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, pipeline

import tiny
from dialsumm_eval import InputError, score
from dialsumm_eval.faithfulness.checker import Checker
from dialsumm_eval.faithfulness.critics import QUESTION
from dialsumm_eval.faithfulness.verdicts import sentences

DIALOGUES = [[(turn.speaker, turn.text) for turn in each.turns[:4]] for each in tiny.ENGLISH[:5]]
SUMMARIES = [each.summaries["final"][0] for each in tiny.ENGLISH[:5]]
PAIRS = [
    ("\n".join(map(": ".join, turns)), sentence)
    for turns, summary in zip(DIALOGUES, SUMMARIES, strict=True)
    for sentence in sentences(summary)
]
TEMPLATE = "<s>{{ messages[0].content }}</s>{% if add_generation_prompt %}Answer:{% endif %}"


def supports(name):
    verdicts = Checker(str(name), "cpu").check(SUMMARIES, DIALOGUES)
    found = [claim.support for verdict in verdicts for claim in verdict.claims]
    assert len({round(each, 4) for each in found}) > len(found) / 2
    return found


def language_model(folder, kind, template=TEMPLATE):
    tokenizer = tiny.english_tokenizer()
    tokenizer.add_tokens(["yes", "Yes", "no", "No"])
    tokenizer.chat_template = template
    sizes = {
        "gpt2": {"n_embd": 32, "n_layer": 2, "n_head": 2, "initializer_range": 0.2},
        "t5": {"d_model": 32, "num_layers": 2, "num_heads": 2, "d_kv": 16, "d_ff": 64},
    }[kind]
    config = AutoConfig.for_model(kind, vocab_size=len(tokenizer), **sizes)
    config.decoder_start_token_id, config.max_position_embeddings = 1, 1024
    torch.manual_seed(0)
    auto = AutoModelForCausalLM if kind == "gpt2" else AutoModelForSeq2SeqLM
    model = auto.from_config(config).eval()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return model, tokenizer


@pytest.mark.parametrize(
    "labels", [("contradiction", "neutral", "entailment"), ("no", "entailment")]
)
def test_a_classifier_gives_what_the_zero_shot_pipeline_gives(labels, tmp_path):
    classify = pipeline(
        "zero-shot-classification", tiny.build_checker(tmp_path, labels), device="cpu"
    )
    options = {"hypothesis_template": "{}", "multi_label": True}
    expected = [classify(context, [text], **options)["scores"][0] for context, text in PAIRS]
    assert supports(tmp_path) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("kind", ["gpt2", "t5"])
def test_a_language_model_gives_the_odds_of_generating_yes(kind, tmp_path):
    model, tokenizer = language_model(tmp_path, kind)
    critic, expected = Checker(str(tmp_path), "cpu").critic, []
    for ids, word in ((critic.yes, "yes"), (critic.no, "no")):
        spelt = {tokenizer.decode([each]).strip() for each in ids}
        assert spelt == {word, word.capitalize()}
    for pair in PAIRS:
        question = QUESTION.format(*pair)
        text = f"<s>{question}</s>Answer:" if kind == "gpt2" else question
        inputs = tokenizer(text, add_special_tokens=kind == "t5", return_tensors="pt")
        options = {"max_new_tokens": 1, "output_logits": True, "return_dict_in_generate": True}
        chances = model.generate(**inputs, **options).logits[0][0].softmax(-1)
        yes, no = chances[critic.yes].sum(), chances[critic.no].sum()
        expected.append((yes / (yes + no)).item())
    assert supports(tmp_path) == pytest.approx(expected, abs=1e-4)


def test_a_model_that_cannot_judge_is_refused(bert, tmp_path):
    language_model(tmp_path / "base", "gpt2", template=None)
    moods = tiny.build_checker(tmp_path / "moods", ("sad", "glad"))
    reasons = {bert: "no entailment classifier", tmp_path / "base": "chat template", moods: "glad"}
    for name, reason in reasons.items():
        with pytest.raises(InputError, match=reason):
            Checker(str(name))


def test_the_default_refuses_another_language_before_any_download():
    with pytest.raises(InputError, match="only English"):
        score(["用户询问运费。"], None, "faithfulness", dialogues=[[("用户", "运费是多少？")]])


@pytest.fixture(scope="module")
def reader(checker):
    """Its critic affirms a sentence if the part has its last word, and notes what it was asked."""
    found = Checker(checker, "cpu")
    found.critic.length, found.asked = 64, []

    def answer(pairs):
        found.asked += pairs
        has = [sentence.split()[-1].strip(".") in context.split() for context, sentence in pairs]
        return torch.tensor([[0.9, 0.1] if each else [0.01, 0.99] for each in has]).log()

    found.critic.answer = answer
    return found


@settings(max_examples=30)
@given(st.lists(st.integers(1, 90), min_size=1, max_size=12), st.integers(1, 40), st.booleans())
def test_every_word_is_read_and_every_question_fits(reader, lengths, said, endless_name):
    speaker = "Ann " * 50 if endless_name else "Ann"
    turns = [(speaker, " ".join(f"t{n}w{k}" for k in range(x))) for n, x in enumerate(lengths)]
    last = turns[-1][1].split()[-1]
    reader.asked.clear()
    _, false = reader.check([f"{last} " * said, f"{last}. Nowhere."], [turns] * 2)

    read = {word for context, _ in reader.asked for word in context.split()}
    assert read >= {word for _, text in turns for word in text.split()}
    assert max(len(reader.critic.encode(*pair).input_ids) for pair in reader.asked) <= 64
    assert false.faithfulness == pytest.approx(0.9 * 0.01)


def test_a_long_sentence_is_as_true_as_its_weakest_piece(reader):
    summaries = ["bus " * 40, "bus " * 39 + "tram", "", "bus"]
    verdicts = reader.check(summaries, [[("Ann", "the bus")]] * 3 + [[]])
    assert [each.faithfulness for each in verdicts] == pytest.approx([0.9, 0.01, 0, 0])
