"""The fastcoref path with tiny checkpoints: against fastcoref itself, loading, and training."""

import json
import random
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from huggingface_hub import constants
from safetensors.torch import load_file, save_file
from transformers import RobertaConfig

import tiny
from dialsumm.config.rewriting import CorefSettings
from dialsumm.dialogue import Dialogue
from dialsumm.errors import UserError
from dialsumm.io.transcripts.turns import parse_turns
from dialsumm.rewriting.coreference.chains import replacements
from dialsumm.rewriting.coreference.corpora import read_corpus
from dialsumm.rewriting.coreference.fcoref import FCoref
from dialsumm.rewriting.coreference.linking import network_links
from dialsumm.rewriting.coreference.ranker import MentionRanker, Scored
from dialsumm.rewriting.coreference.resolver import Resolver
from dialsumm.rewriting.coreference.sampling import WindowSampler
from dialsumm.rewriting.coreference.tokenizing import dialogue_words, pieces_of
from dialsumm.rewriting.coreference.trainable import TrainableRanker
from dialsumm.runs.resolver import SETTINGS
from dialsumm_eval.common.pretrained import quietly

CPU = torch.device("cpu")
HEAD = {"max_span_length": 3, "top_lambda": 0.4, "ffnn_size": 16, "dropout_prob": 0.0}


def dialogue(text):
    return Dialogue("1", parse_turns(text))


SHORT = dialogue("Ann: Tom says he is late\nBob: I will call him and his wife")
LONG = dialogue("Ann: Kate told Tom that she saw his car\nBob: Did he tell her?\n" * 20)


@pytest.fixture(scope="module")
def tokenizer():
    return tiny.english_tokenizer()


@pytest.fixture(scope="module")
def checkpoint(tokenizer, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fcoref")
    torch.manual_seed(0)
    config = RobertaConfig(
        vocab_size=len(tokenizer),
        hidden_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=32,
        initializer_range=0.3,
        coref_head=HEAD | {"max_segment_len": 64},
    )
    save_file(FCoref(config).state_dict(), folder / "model.safetensors")
    config.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


@pytest.fixture
def fp32(monkeypatch):
    monkeypatch.setattr("dialsumm.hardware.resolve_precision", lambda *_: "fp32")


def resolver(model, **options):
    return Resolver(CorefSettings(model=str(model), **options), CPU)


def window_of(network, words):
    return [token for pieces in pieces_of(network.tokenizer, words) for token in pieces]


def test_links_have_the_logits_of_fastcorefs_own_pipeline(checkpoint, fp32, device, monkeypatch):
    from fastcoref import modeling

    words = [word.text for word in dialogue_words(SHORT)]
    network = MentionRanker(str(checkpoint), device)
    longer = window_of(network, words + words[:9])
    ours = dict(network.score([window_of(network, words), longer]))[0]

    monkeypatch.setattr(modeling.FCorefModel, "all_tied_weights_keys", {}, raising=False)
    with quietly():
        stock = modeling.FCoref(str(checkpoint), "cpu", nlp=None, enable_progress_bar=False)
        theirs = stock.predict(words, is_split_into_words=True).coref_logit[:, :-1]
    assert len(ours.spans) >= len(theirs) - 2 > 5  # spans of <s> or </s> are dropped
    known = np.tril(theirs, -1).ravel()
    logits = ours.logits[np.tril_indices(len(ours.spans), -1)]
    assert np.abs(logits[:, None] - known).min(axis=1).max() < 1e-3


def test_a_long_dialogue_shifts_no_result(checkpoint, fp32):
    dialogues = [SHORT, LONG, Dialogue("0", ()), dialogue("he"), tiny.CHINESE[0], SHORT]
    together = resolver(checkpoint).resolve(dialogues)
    assert together == [resolver(checkpoint).resolve([each])[0] for each in dialogues]
    assert [len(each["turns"]) for each in together] == [len(each.turns) for each in dialogues]


class Scripted:
    """A network whose tokens are words, and whose links have the probabilities given."""

    window = 16

    def __init__(self, links):
        self.links, self.words = links, []

    def tokenizer(self, words, **_):
        self.words += [word.strip() for word in words]
        return {"input_ids": [[self.words.index(word.strip())] for word in words]}

    def score(self, windows):
        for index, window in enumerate(windows):
            assert len(window) <= self.window
            words = [self.words[token] for token in window]
            logits = np.full((len(words), len(words)), -1e4)
            for row, word in enumerate(words):
                earlier = {each: column for column, each in enumerate(words[:row])}
                links = self.links.get(word, {})
                for other in links.keys() & earlier.keys():
                    logits[row, earlier[other]] = np.log(links[other] / (1 - sum(links.values())))
            yield index, Scored([(i, i) for i in range(len(words))], logits)


def names(text, links):
    found = network_links(Scripted(links), [dialogue(text)])[0]
    return [(link.pronoun.word, link.name, link.probability) for link in found]


def test_a_probability_is_that_of_reaching_the_name():
    links = {"he": {"Tom": 0.6, "Paul": 0.3}, "his": {"he": 0.5, "Tom": 0.25}}
    found = names("Ann: Tom met Paul, and he lost his key", links)
    assert found == [("he", "Tom", 0.6), ("his", "Tom", 0.55)]


def test_a_chain_runs_through_many_windows():
    found = names("Ann: Tom left" + ", so he left" * 30, {"he": {"Tom": 0.5, "he": 0.4999}})
    assert [name for _, name, _ in found] == ["Tom"] * 30
    assert found[-1][2] > 0.9


@pytest.mark.parametrize(
    ("text", "links", "expected"),
    [
        ("Tom: Ask Tom, he knows", {"he": {"Tom": 0.9}}, []),
        ("Tom: Hi\nAnn: Tom says he left", {"he": {"Tom": 0.9}}, []),
        ("Tom: Hi\nBob: Hi\nAnn: Tom says he left", {"he": {"Tom": 0.9}}, [("he", "Tom", 0.9)]),
        ("Tom: Hi\nBob: Hi\nAnn: Tom, he left", {"he": {"Tom": 0.9}}, []),
        ("Tom: Hi\nBob: Hi\nAnn: he left", {"he": {"Tom": 0.9}}, []),
        ("Rachel: Hi\nAnn: Rach, he left", {"he": {"Rach": 0.9}}, []),
        ("Ann: A friend in Riga says he left", {"he": {"Riga": 0.9}}, []),
        ("Ann: Susan said he left", {"he": {"Susan": 0.9}}, []),
        ("Ann: Tom or Paul? he left", {"Paul": {"Tom": 0.9}, "he": {"Paul": 0.9}}, []),
    ],
)
def test_links_that_cannot_be_are_dropped(text, links, expected):
    assert names(text, links) == expected


def test_the_signature_follows_the_models_content_alone(checkpoint, tmp_path):
    copy = shutil.copytree(checkpoint, tmp_path / "copy")
    signature = resolver(checkpoint).signature
    assert resolver(copy, threshold_few=0.1).signature == signature
    assert resolver(copy, resolver="structure").signature != signature
    weights = {name: x + 1 for name, x in load_file(copy / "model.safetensors").items()}
    save_file(weights, copy / "model.safetensors")
    assert resolver(copy).signature != signature


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """The cache of a Hub that is out of reach."""
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    return tmp_path


def pickled(checkpoint, folder):
    """As transformers 4 saved it."""
    shutil.copytree(checkpoint, folder, ignore=shutil.ignore_patterns("*.safetensors"))
    extras = {"roberta.embeddings.position_ids": torch.arange(66)[None]}
    extras["roberta.pooler.dense.bias"] = torch.zeros(32)
    torch.save(load_file(checkpoint / "model.safetensors") | extras, folder / "pytorch_model.bin")
    return folder


def test_the_default_model_loads_from_the_hubs_old_format(checkpoint, hub):
    repository, commit = hub / "models--biu-nlp--f-coref", "ab" * 20
    pickled(checkpoint, repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(commit)
    default = Resolver(CorefSettings(), CPU)
    assert commit in default.signature
    assert default.resolve([LONG]) == resolver(checkpoint).resolve([LONG])


def test_a_folder_in_the_old_format_loads_and_is_known_by_its_weights(checkpoint, tmp_path):
    folder = pickled(checkpoint, tmp_path / "old")
    old = resolver(folder)
    assert old.resolve([LONG]) == resolver(checkpoint).resolve([LONG])
    torch.save({"other": torch.zeros(1)}, folder / "pytorch_model.bin")
    assert resolver(folder).signature != old.signature


def test_a_model_that_cannot_be_had_names_the_alternatives(checkpoint, bert, hub):
    lacking = shutil.copytree(checkpoint, hub / "lacking")
    save_file({"other": torch.zeros(1)}, lacking / "model.safetensors")
    causes = {
        "biu-nlp/f-coref": "f-coref",
        hub / "absent": "no such folder",
        bert: "not an F-coref",
        lacking: "lacks weights",
    }
    for model, cause in causes.items():
        with pytest.raises(UserError, match=f"{cause}.*coref.resolver=structure.*train-resolver"):
            resolver(model).resolve([SHORT])


@pytest.mark.slow
def test_fastcoref_is_imported_late_and_leaves_logging_alone(checkpoint):
    script = f"""
import logging, sys, torch
from dialsumm.dialogue import Dialogue, Turn
from dialsumm.rewriting.coreference.resolver import Resolver
from dialsumm.config.rewriting import CorefSettings
resolver = Resolver(CorefSettings(model={str(checkpoint)!r}), torch.device("cpu"))
assert not {{"fastcoref", "spacy"}} & set(sys.modules)
resolver.resolve([Dialogue("1", (Turn("Ann", "Ann", "Tom says he is late"),))])
assert "fastcoref" in sys.modules
assert not logging.root.handlers and logging.root.level == logging.WARNING
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


CONLLU = """\
# newdoc id = talk
# speaker = AnnLee
1	My	_	_	_	_	_	_	_	Entity=(2-person(1-person)
2	son	_	_	_	_	_	_	_	Entity=2)|SpaceAfter=No
3	?	_	_	_	_	_	_	_	_

# speaker = Bob
1-2	He's	_	_	_	_	_	_	_	_
1	He	_	_	_	_	_	_	_	Entity=(2-person)
2	's	_	_	_	_	_	_	_	_
3	late	_	_	_	_	_	_	_	_
"""


def test_conllu_is_read_with_speakers_and_nested_mentions(tmp_path):
    (tmp_path / "talk.conllu").write_text(CONLLU)
    (document,) = read_corpus(tmp_path)
    assert str(document.dialogue) == "Ann Lee: My son?\nBob: He's late"
    mentions = [(document.text(each), each.entity) for each in document.mentions]
    assert mentions == [("My", "1"), ("My son", "2"), ("He", "2")]


@pytest.fixture
def corpus(tmp_path):
    sentences = [["Call", "Susan"], ["Is", "she", "in", "?"]]
    speakers = [["user"] * 2, ["system"] * 4]
    record = {"sentences": sentences, "speakers": speakers, "clusters": [[[1, 1], [3, 3]]]}
    (tmp_path / "calls.jsonlines").write_text(json.dumps(record))
    return tmp_path / "calls.jsonlines"


def test_drawn_windows_vary_their_people_and_keep_their_chains(corpus, tokenizer):
    example = WindowSampler(read_corpus(corpus)).draw(tokenizer, 400, random.Random(0))
    chains = {}
    for first, last, entity, _ in example.mentions:
        chains.setdefault(entity, []).append(tokenizer.decode(example.ids[first : last + 1]))
    pairs = [chain for chain in chains.values() if len(chain) == 2]
    assert len(example.ids) == 400
    assert {pronoun for _, pronoun in pairs} == {" he", " she"}
    assert len({name for name, _ in pairs}) > 5


def test_a_trained_checkpoint_names_a_pronoun(corpus, bert, tmp_path, cli, monkeypatch):
    monkeypatch.setattr("dialsumm.rewriting.coreference.trainable.WINDOWS", (16,))
    monkeypatch.setattr("dialsumm.rewriting.coreference.sampling.STEP_TOKENS", 128)
    monkeypatch.setattr("dialsumm.runs.resolver.SETTINGS", SETTINGS.model_copy(update={"lr": 2e-3}))
    out = tmp_path / "out"
    cli("train-resolver", corpus, "--encoder", bert, "--steps", 200, "--out", out)

    (resolved,) = resolver(out).resolve([dialogue("Ann: Call Debra\nBob: Is she in?")])
    assert [edit.text for edit in replacements(resolved, CorefSettings())[1]] == ["Debra"]


def test_a_training_that_diverges_leaves_nothing(corpus, bert, tmp_path, cli, monkeypatch):
    monkeypatch.setattr(TrainableRanker, "forward", lambda x, *_: x.head[0].sum() * torch.nan)
    with pytest.raises(SystemExit, match=r"not finite\. Try another --seed"):
        cli("train-resolver", corpus, "--encoder", bert, "--steps", 5, "--out", tmp_path / "a/b")
    assert not any((tmp_path / "a").iterdir())


def test_training_refuses_bad_input_before_any_work(corpus, tmp_path, cli):
    (tmp_path / "bad.jsonl").write_text('{"dialogue": "Ann: Hi"}')
    (tmp_path / "empty").mkdir()
    out = ["--out", tmp_path / "out"]
    causes = {
        "does not exist": [tmp_path / "absent", *out],
        "Cannot read coreference": [tmp_path / "bad.jsonl", *out],
        "holds no coreference": [tmp_path / "empty", *out],
        "is in use": [corpus, "--out", tmp_path],
        "Cannot load the encoder": [corpus, "--encoder", tmp_path / "empty", *out],
    }
    for cause, arguments in causes.items():
        with pytest.raises(SystemExit, match=cause):
            cli("train-resolver", *arguments)
    assert not (tmp_path / "out").exists()
