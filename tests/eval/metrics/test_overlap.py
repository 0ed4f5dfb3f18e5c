"""ROUGE and BLEU: known cases, and agreement with rouge-score and sacreBLEU."""

import itertools
import subprocess
import sys
import unicodedata
from types import SimpleNamespace

import pytest
import sacrebleu
from hypothesis import given, settings
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer

from dialsumm_eval import InputError, Scorer, score

VARIANTS = ["rouge1", "rouge2", "rougeL", "rougeLsum"]
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)

WORDS = (
    "Ann ann's the cats cat running runs ran agreed agrees caresses ponies 10:30 3.5 #Person1# "
    "e-mail , café Zoë naïve İstanbul 😀 ❤️ don’t — skies dying"
)
words = st.sampled_from(WORDS.split())
sentences = st.lists(st.lists(words, min_size=1, max_size=8).map(" ".join), min_size=1, max_size=4)
chinese = st.text("用户要退换货。，？ aB1", min_size=1, max_size=30).filter(str.strip)


def scores(prediction, reference, **options):
    return score([prediction], [reference], **options).scores


@seeded
@given(sentences, sentences)
def test_english_rouge_equals_rouge_score(predicted, expected):
    oracle = RougeScorer(VARIANTS, use_stemmer=True).score(
        "\n".join(expected), "\n".join(predicted)
    )
    ours = scores(". ".join(predicted), "? ".join(expected), protocol="english")
    for name in VARIANTS:
        assert ours[name] == pytest.approx(100 * oracle[name].fmeasure, abs=1e-9)


@seeded
@given(chinese, chinese)
def test_chinese_rouge_equals_rouge_score_on_characters(prediction, reference):
    characters = SimpleNamespace(tokenize=lambda text: list("".join(text.split())))
    oracle = RougeScorer(VARIANTS, tokenizer=characters).score(
        reference.replace("。", "。\n"), prediction.replace("。", "。\n")
    )
    ours = scores(prediction, reference, protocol="chinese")
    for name in VARIANTS:
        assert ours[name] == pytest.approx(100 * oracle[name].fmeasure, abs=1e-9)


@seeded
@given(st.lists(st.lists(sentences.map(" ".join), min_size=2, max_size=4), min_size=1, max_size=5))
def test_bleu_equals_sacrebleu_with_any_number_of_references(examples):
    predictions, references = [texts[0] for texts in examples], [texts[1:] for texts in examples]
    streams = list(itertools.zip_longest(*references))
    report = score(predictions, references, ["bleu"], protocol="english")
    assert report.scores["bleu"] == pytest.approx(sacrebleu.corpus_bleu(predictions, streams).score)
    first = sacrebleu.sentence_bleu(predictions[0], references[0]).score
    assert report.per_example["bleu"][0] == pytest.approx(first)


def test_chinese_is_scored_by_character():
    assert scores("用户要退货", "用户要退货")["rouge1"] == 100
    near = scores("用户要退货", "用户要换货")
    assert (near["rouge1"], near["rouge2"]) == pytest.approx((80, 50))
    assert scores("用户想要退货", "用户想要退货")["bleu"] == 100


def test_word_segmentation_does_not_change_chinese_scores():
    assert scores("用户 要 退货 。", "用户要换货。") == scores("用户要退货。", "用户要换货。")


def test_lsum_splits_sentences_itself():
    swapped = scores("Ann cooks. Bob cleans.", "Bob cleans. Ann cooks.")
    assert (swapped["rougeL"], swapped["rougeLsum"]) == (50, 100)


def test_a_title_ends_no_sentence():
    result = scores("Lee thanks Dr. Kim", "Kim thanks Dr. Lee")
    assert result["rougeLsum"] == result["rougeL"] == 50


def test_only_the_py_rouge_profile_inflates_rouge_l():
    pair = "ann buys milk today", "ann buys fresh bread"
    assert scores(*pair)["rougeL"] == 50
    inflated = scores(*pair, protocol="py-rouge")
    assert (inflated["rouge1"], inflated["rougeL"]) == pytest.approx((50, 56.12), abs=0.005)


def test_py_rouge_reads_100_words():
    assert scores("a " * 100 + "b", "a " * 100 + "c", protocol="py-rouge")["rouge1"] == 100


@pytest.mark.parametrize(
    ("reference", "prediction", "rouge1"),
    [
        ("Анна купила свежее молоко", "анна купила свежий хлеб", 50),
        ("Élodie a été très déçue", "élodie a ôté très déçue", 80),
        ("田中さんは来ない", "田中さんは来ます", 75),
        ("ฉันกินปลา", "ฉันกินนก", 100 * 2 * 4 / (7 + 6)),
        ("राम ने दूध खरीदा", "राम ने दाल खरीदी", 50),
        ("اشترت آنا الحليب اليوم", "اشترت آنا الخبز أمس", 50),
        ("민수는 오늘 우유를 샀다", "민수는 오늘 빵을 먹었다", 50),
        ("Ann orders two plates of 饺子", "Ann ordered two plates of 包子", 100 * 6 / 7),
    ],
)
def test_other_scripts_and_mixed_text(reference, prediction, rouge1):
    report = score([prediction], [reference])
    assert "protocol:multilingual" in report.signatures["rouge"]
    assert report.scores["rouge1"] == pytest.approx(rouge1)
    assert 0 < report.scores["bleu"] < 100
    decomposed = unicodedata.normalize("NFD", reference)
    assert set(scores(decomposed, reference).values()) == {100}


def test_a_foreign_example_in_an_english_test_set_still_counts():
    english = ["Ann will buy fresh bread at the café today."] + ["Bob is late for work again."] * 60
    report = score([*english, "Анна купила хлеб"], [*english, "Анна купила молоко"])
    assert "protocol:english" in report.signatures["rouge"]
    assert report.per_example["rouge1"][-1] == pytest.approx(200 / 3)


def test_english_beside_chinese_is_not_scored_by_letter():
    report = score(["用户要退货", "listen"], ["用户要换货", "silent"])
    assert report.per_example["rouge1"] == pytest.approx([80, 0])


def test_the_protocol_follows_the_references_not_the_predictions():
    assert "protocol:chinese" in score(["hello"], ["用户退货iPhone 13"]).signatures["rouge"]
    assert "protocol:english" in score(["用户要退货"], ["Ann left"]).signatures["rouge"]


@pytest.mark.parametrize(("way", "rouge1"), [("mean", 100 / 3), ("max", 100), ("first", 0)])
def test_several_references(way, rouge1):
    report = score(["a b"], [["c d", "a b", "e f"]], multi_reference=way)
    assert report.count == 1
    assert report.scores["rouge1"] == pytest.approx(rouge1)
    assert way in report.signatures["rouge"]


def test_examples_weigh_the_same_whatever_their_number_of_references():
    report = score(["a b", "c d"], [["a b", " "], ["x", "y", "z"]])
    assert report.per_example["rouge1"] == [100, 0]
    assert report.scores["rouge1"] == 50


def test_the_mean_is_exact_in_any_order():
    for pairs in itertools.permutations([("a", "a"), ("b", "c"), ("d", "e")]):
        assert score(*zip(*pairs, strict=True)).scores["rouge1"] == 100 / 3


@pytest.mark.parametrize(
    ("predictions", "references", "options", "message"),
    [
        (["a"] * 819, ["a"] * 818, {}, "819 predictions but 818 references"),
        ("abc", "abc", {}, "must be a list"),
        ([], [], {}, "no references"),
        (["a"], [" "], {}, "no references"),
        (["a", "b"], ["a", []], {}, "Example 2 has no reference"),
        ([None], ["a"], {}, "Prediction 1 is None"),
        (["a"], [float("nan")], {}, "Reference 1 is nan"),
        (["a"], ["a"], {"metrics": ["rogue"]}, "Did you mean 'rouge'"),
        (["a"], ["a"], {"metrics": []}, "No metric"),
        (["a"], ["a"], {"protocol": "zh"}, "Choose from: auto, english, chinese"),
        (["a"], ["a"], {"metrics": ["names"]}, "needs the dialogues"),
        (["a"], ["a"], {"dialogues": []}, "1 predictions but 0 dialogues"),
        (["a"], ["a"], {"dialogues": ["Ann: hi"]}, "speaker, text"),
    ],
)
def test_mistakes_are_named(predictions, references, options, message):
    with pytest.raises(InputError, match=message):
        score(predictions, references, **options)


def test_a_scorer_follows_each_call_s_script():
    scorer = Scorer(["rouge"])
    assert scorer.score(["listen"], ["silent"]).scores["rouge1"] == 0
    assert scorer.score(["要退货。"], ["要换货。"]).scores["rouge1"] == 75


def test_rouge_and_bleu_import_neither_torch_nor_dialsumm():
    code = (
        "import sys, dialsumm_eval; dialsumm_eval.score(['a'], ['a']).to_dict();"
        "sys.exit(bool({'torch', 'transformers', 'pydantic', 'dialsumm'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
