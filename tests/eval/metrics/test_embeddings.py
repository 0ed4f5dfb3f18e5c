"""BERTScore and MoverScore on tiny random encoders, against independent implementations."""

import math
import random
import shutil
import string
from collections import Counter

import numpy as np
import pytest
import torch
import transformers
from scipy.stats import wasserstein_distance_nd

from dialsumm_eval import PROTOCOLS, InputError, Scorer, score
from dialsumm_eval.metrics import embedder
from dialsumm_eval.metrics.bertscore import TUNED_LAYERS

NEURAL = ["bertscore", "moverscore"]
WORDS = "Ann Bob cooks cleans left buy milk the a is late today fresh bread xyz , ."


def texts(count, seed):
    rng = random.Random(seed)
    words = WORDS.split()
    return [" ".join(["Ann", *rng.choices(words, k=rng.randint(3, 20))]) for _ in range(count)]


def assert_same(first, second, tolerance=1e-3):
    """Per example, on the scale of 0 to 100."""
    for name, values in first.per_example.items():
        assert values == pytest.approx(second.per_example[name], abs=tolerance)


@pytest.mark.parametrize("layer", [None, 2])
def test_bertscore_equals_bert_score(tiny_bert_folder, layer):
    from bert_score import BERTScorer

    predictions, references = texts(40, 0), texts(40, 1)
    oracle = BERTScorer(model_type=str(tiny_bert_folder), num_layers=layer or 3, device="cpu")
    oracle._tokenizer.model_max_length = 512
    report = score(
        predictions,
        references,
        "bertscore",
        bertscore_model=tiny_bert_folder,
        bertscore_layer=layer,
    )
    expected = 100 * oracle.score(predictions, references)[2]
    assert report.per_example["bertscore"] == pytest.approx(expected.tolist(), abs=1e-3)
    assert f"|layer:{layer or 3}|" in report.signatures["bertscore"]


def test_tuned_layers_are_the_authors():
    from bert_score.utils import model2layers

    theirs = {name.rpartition("/")[2]: layer for name, layer in model2layers.items()}
    assert TUNED_LAYERS.items() <= theirs.items()


def test_moverscore_equals_a_linear_program(tiny_bert_folder):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_bert_folder)
    model = transformers.AutoModel.from_pretrained(tiny_bert_folder)

    def cloud(text, corpus):
        seen = Counter(piece for each in corpus for piece in set(tokenizer.tokenize(each)))
        weights = [
            0
            if piece.startswith("##") or piece in string.punctuation
            else math.log((len(corpus) + 1) / (seen[piece] + 1))
            for piece in tokenizer.tokenize(text)
        ]
        states = model(**tokenizer(text, return_tensors="pt")).last_hidden_state[0, 1:-1].detach()
        return (states / states.norm(dim=1, keepdim=True)).numpy(), weights

    predictions, references = texts(8, 2), texts(8, 3)
    distances = []
    for prediction, reference in zip(predictions, references, strict=True):
        (u, u_weights), (v, v_weights) = (
            cloud(prediction, predictions),
            cloud(reference, references),
        )
        distances.append(wasserstein_distance_nd(u, v, u_weights, v_weights))
    distance = np.array(distances)
    for formula, expected in [("inverse", 1 / (1 + distance)), ("linear", 1 - distance)]:
        options = {"moverscore_model": tiny_bert_folder, "moverscore_formula": formula}
        report = score(predictions, references, "moverscore", **options)
        assert report.per_example["moverscore"] == pytest.approx(100 * expected, abs=1e-3)


def test_one_pair_alone_is_not_a_perfect_moverscore(tiny_encoders):
    scorer = Scorer(NEURAL, **tiny_encoders)
    assert scorer.score(["Ann left"], ["buy milk"]).scores["moverscore"] < 70
    for text in ("Ann left", "?!"):
        same = scorer.score([text], [text]).scores
        assert list(same.values()) == pytest.approx([100, 100], abs=1e-3)


def test_an_empty_prediction_scores_0_and_keeps_its_place(tiny_encoders, caplog):
    references = ["Ann is late today", "Bob buys fresh bread", "Ann cooks the milk"]
    predictions = [" ", "\u200b", references[2]]
    report = score(predictions, references, ["rouge", "bleu", *NEURAL], **tiny_encoders)
    for values in report.per_example.values():
        assert values[:2] == [0, 0]
        assert values[2] > 85  # MoverScore weighs the two sides by different IDFs
    assert "Empty predictions score 0: 1 of 3" in caplog.text
    assert set(score([""], ["Ann"], NEURAL, **tiny_encoders).scores.values()) == {0}


def test_a_long_neighbour_changes_no_bertscore(tiny_encoders, monkeypatch):
    monkeypatch.setattr(embedder, "CPU_BATCH", 4096)  # so that they share a batch
    alone = score(["Ann left"], ["Bob is late"], "bertscore", **tiny_encoders)
    beside = score(
        ["Ann left", "milk " * 500], ["Bob is late", "bread " * 500], "bertscore", **tiny_encoders
    )
    assert beside.per_example["bertscore"][0] == pytest.approx(alone.scores["bertscore"], abs=1e-4)


def test_a_text_past_the_limit_is_cut_and_reported(tiny_encoders, caplog):
    report = score(["milk " * 510 + "bread " * 90], ["milk " * 510], NEURAL, **tiny_encoders)
    assert list(report.scores.values()) == pytest.approx([100, 100], abs=1e-3)
    assert "cut to the 512 tokens" in caplog.text


def test_an_encoder_for_another_script_is_reported(tiny_encoders, caplog):
    score(["Анна купила хлеб"], ["Борис опоздал"], "bertscore", **tiny_encoders)
    assert "does not know" in caplog.text


def test_chunks_and_a_small_cache_change_nothing(tiny_encoders, monkeypatch):
    predictions = texts(60, 4)
    references = list(zip(texts(60, 5), reversed(predictions), strict=True))
    whole = score(predictions, references, NEURAL, **tiny_encoders)
    for name, size in [("CHUNK", 100), ("CACHE", 64), ("CPU_BATCH", 50)]:
        monkeypatch.setattr(embedder, name, size)
    assert_same(score(predictions, references, NEURAL, **tiny_encoders), whole)


def test_each_text_is_embedded_once_across_systems(tiny_encoders, monkeypatch):
    batches, forward = [], embedder.Embedder._forward
    monkeypatch.setattr(
        embedder.Embedder,
        "_forward",
        lambda self, ids: batches.append(len(ids)) or forward(self, ids),
    )
    scorer, references = Scorer("bertscore", **tiny_encoders), texts(10, 6)
    scorer.score(["Bob left"] * 10, references)
    scorer.score(["Bob cooks"] * 10, references)
    assert sum(batches) == 12


def test_a_caller_s_autocast_changes_nothing(tiny_encoders):
    arguments = texts(10, 7), texts(10, 8), NEURAL
    with torch.autocast("cpu", torch.bfloat16):
        inside = score(*arguments, **tiny_encoders)
    assert_same(inside, score(*arguments, **tiny_encoders))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_cuda_is_the_default_and_equals_the_cpu(tiny_encoders, monkeypatch):
    monkeypatch.setattr(torch.backends.cuda.matmul, "fp32_precision", "tf32")
    arguments = texts(200, 9), texts(200, 10)
    scorer = Scorer(NEURAL, **tiny_encoders)
    with torch.autocast("cuda"):
        on_gpu = scorer.score(*arguments)
    assert {each.model.device.type for each in scorer._loaded[PROTOCOLS["english"]].values()} == {
        "cuda"
    }
    assert torch.backends.cuda.matmul.fp32_precision == "tf32"
    assert_same(on_gpu, score(*arguments, NEURAL, device="cpu", **tiny_encoders))


@pytest.mark.parametrize("kind", ["roberta", "distilbert", "deberta-v2", "bart", "t5"])
def test_other_architectures_equal_their_own_forward(kind, tiny_bert_folder, tmp_path):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_bert_folder)
    sizes = {"hidden_size": 48, "num_hidden_layers": 1, "num_attention_heads": 4}
    config = transformers.AutoConfig.for_model(kind, vocab_size=len(tokenizer), **sizes)
    if kind == "bart":
        config.update({"decoder_layers": 1})
    model = transformers.AutoModel.from_config(config).eval()
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)

    ours = embedder.Embedder(str(tmp_path), None, "cpu")
    pair = ("ann left", "milk " * 1100)
    tokens = ours.tokenize(pair)
    [vectors] = ours.score_pairs([pair], tokens, "", lambda a, b, first, second: first)
    stock = model.get_encoder() if config.is_encoder_decoder else model
    states = stock(torch.tensor([tokens[pair[0]].tolist()])).last_hidden_state[0]
    torch.testing.assert_close(vectors.float(), states / states.norm(dim=1, keepdim=True))


def test_two_models_with_one_name_have_different_signatures(tiny_bert_folder, tmp_path):
    twin = shutil.copytree(tiny_bert_folder, tmp_path / tiny_bert_folder.name)

    def signature(folder):
        return score(["a"], ["a"], "bertscore", bertscore_model=folder).signatures["bertscore"]

    assert signature(twin) == signature(tiny_bert_folder)
    transformers.BertModel(transformers.BertConfig.from_pretrained(twin)).save_pretrained(twin)
    assert signature(twin) != signature(tiny_bert_folder)


@pytest.mark.parametrize("fault", ["absent", "damaged", "no tokenizer", "too few layers"])
def test_a_model_that_cannot_be_used_fails_at_load(fault, tiny_bert_folder, tmp_path):
    folder = shutil.copytree(tiny_bert_folder, tmp_path / "model")
    weights = folder / "model.safetensors"
    if fault == "absent":
        shutil.rmtree(folder)
    elif fault == "damaged":
        weights.write_bytes(weights.read_bytes()[:1000])
    elif fault == "no tokenizer":
        for path in [*folder.glob("tokenizer*"), *folder.glob("vocab*")]:
            path.unlink()
    else:
        transformers.BertConfig.from_pretrained(folder, num_hidden_layers=4).save_pretrained(folder)
    with pytest.raises(InputError, match="Cannot load the encoder"):
        Scorer("moverscore", moverscore_model=folder).load(["Ann left"])


@pytest.mark.parametrize(
    ("options", "message"),
    [({"bertscore_layer": 4}, "between 1 and 3"), ({"device": "gpu"}, "device 'gpu'")],
)
def test_bad_options_fail_at_load(tiny_encoders, options, message):
    with pytest.raises(InputError, match=message):
        Scorer("bertscore", **tiny_encoders, **options).load(["Ann left"])
