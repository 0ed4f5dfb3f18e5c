"""Models from folders and from a mock of the Hub, wherever one is taken."""

import hashlib
import json
import os
import re
import shutil
import threading
from pathlib import Path

import pytest
import torch
from huggingface_hub import constants, hf_hub_download, set_client_factory
from huggingface_hub.utils import _http, httpx
from safetensors.torch import load_file
from transformers import AutoModelForSeq2SeqLM, BartForConditionalGeneration

import dialsumm
import tiny
from dialsumm import UserError
from dialsumm.data.tokens import PROMPT
from dialsumm.rewriting.coreference.ranker import MentionRanker
from dialsumm.rewriting.coreference.trainable import TrainableRanker
from dialsumm.rewriting.rewriter.encoders import BertEncoder
from dialsumm.systems.abstractive import Abstractive
from dialsumm.systems.saved import restore
from dialsumm_eval import InputError, Scorer
from dialsumm_eval.metrics.embedder import load_encoder

COMMIT = "ab" * 20
TAKERS = {
    "load": dialsumm.load,
    "model.pretrained": tiny.network,
    "bertabs": lambda name: tiny.network(name, "bertabs"),
    "pgn": lambda name: tiny.network(name, "pgn"),
    "rewriter": lambda name: BertEncoder.open(name, None),
    "resolver": lambda name: MentionRanker(name, torch.device("cpu")),
    "train-resolver": TrainableRanker,
    "bertscore": lambda name: Scorer("bertscore", bertscore_model=name).load(["Ann left"]),
    "moverscore": lambda name: Scorer("moverscore", moverscore_model=name).load(["Ann left"]),
}


class Hub:
    """Serves folders under names, and records what it is asked."""

    def __init__(self):
        self.models, self.asked = {}, []

    def __call__(self, request):
        self.asked.append(path := request.url.path)
        name, rest = re.fullmatch(r"(?:/api/models)?/([^/]+/[^/]+)(.*)", path).groups()
        if name not in self.models:
            return httpx.Response(404, headers={"X-Error-Code": "RepoNotFound"})
        files = {file.name: file.read_bytes() for file in Path(self.models[name]).iterdir()}
        tags = {file: hashlib.sha1(content).hexdigest() for file, content in files.items()}
        headers, file = {"X-Repo-Commit": COMMIT}, rest.rpartition("/")[2]
        if rest in ("", "/revision/main"):
            return httpx.Response(200, json={"id": name, "sha": COMMIT})
        if rest in ("/tree/main", f"/tree/{COMMIT}"):
            tree = [
                {"type": "file", "path": x, "size": len(files[x]), "oid": tags[x]} for x in files
            ]
            return httpx.Response(200, json=tree)
        if rest.startswith("/resolve/") and file in files:
            return httpx.Response(200, headers=headers | {"ETag": tags[file]}, content=files[file])
        return httpx.Response(404, headers=headers | {"X-Error-Code": "EntryNotFound"})


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    """In place of the client's transport, so that no test here opens a socket."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / ".cache"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.delenv("DISABLE_SAFETENSORS_CONVERSION", raising=False)
    mock = Hub()
    set_client_factory(lambda: httpx.Client(transport=httpx.MockTransport(mock)))
    yield mock
    set_client_factory(_http.default_client_factory)


def saved(network, folder):
    folder.mkdir(parents=True)
    Abstractive(network).save(folder)
    return folder


def pickled(model, folder, **extras):
    shutil.copytree(model, folder)
    weights = folder / "model.safetensors"
    torch.save(load_file(weights) | extras, folder / "pytorch_model.bin")
    weights.unlink()
    return str(folder)


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def assert_same_weights(one, other):
    torch.testing.assert_close(one.state_dict(), other.state_dict(), atol=0, rtol=0)


@pytest.mark.parametrize("taker", TAKERS)
def test_a_mistyped_path_is_never_sent_to_the_hub(taker, hub):
    Path("models/acme-complaints").mkdir(parents=True)
    mistyped = ["runs/acme-complaints", "models/acme", "modles/acme-complaints", "acme-complaints"]
    for name in [*mistyped, "./acme/complaints", "~/acme", "out/acme/model"]:
        with pytest.raises((UserError, InputError), match="no such folder"):
            TAKERS[taker](name)
    assert hub.asked == []


def test_a_path_object_is_no_hub_name_and_a_near_folder_is_suggested(hub):
    Path("runs/acme-complaints").mkdir(parents=True)
    with pytest.raises(UserError, match="did you mean runs/acme-complaints"):
        dialsumm.load("runs/acme-complains")
    with pytest.raises(UserError, match="no such folder"):
        dialsumm.load(Path("acme/complaints"))
    assert hub.asked == []


def test_hub_names_still_reach_the_hub(bart, hub):
    hub.models["acme/bart"] = bart
    Path("acme").mkdir()
    with pytest.raises(UserError, match=r"hf download acme/bart config\.json"):
        dialsumm.load("acme/bart")
    hf_hub_download("acme/bart", "config.json")
    assert_same_weights(tiny.network("acme/bart"), tiny.network(bart))

    with pytest.raises(InputError, match="Cannot load the encoder roberta-large"):
        TAKERS["bertscore"]("roberta-large")
    assert "roberta-large" in hub.asked[-1]


@pytest.mark.parametrize(
    ("backbone", "method"), [("bart", "both"), ("bart", "salience"), ("pgn", "rac")]
)
def test_training_starts_from_all_of_a_hub_copys_weights(backbone, method, bart, hub, tmp_path):
    earlier = tiny.network(bart, backbone, **{method: {}})
    for weight in earlier.parameters():
        weight.data += torch.rand_like(weight)
    hub.models["me/model"] = saved(earlier, tmp_path / "upload")
    assert_same_weights(tiny.network("me/model", backbone, **{method: {}}), earlier)


def test_training_refuses_a_model_that_it_cannot_take_whole(bart, bert, tmp_path):
    both = saved(tiny.network(bart, both={}), tmp_path / "both")
    (both / "dialsumm.json").unlink()
    with pytest.raises(UserError, match=r"lacks its dialsumm\.json"):
        tiny.network(both, both={})
    for backbone in ("pgn", "bertabs"):
        plain = saved(tiny.network(bert, backbone), tmp_path / backbone)
        with pytest.raises(UserError, match="differ in role interaction"):
            tiny.network(plain, backbone, both={})


@pytest.mark.parametrize(("language", "dialogues"), [("en", tiny.ENGLISH), ("zh", tiny.CHINESE)])
def test_rac_started_from_a_plain_pgn_can_read_its_prompts(language, dialogues, tmp_path):
    options, roles = {"dialogues": dialogues, "language": language}, ("final", "user", "agent")
    plain = tiny.network(None, "pgn", **options)
    rac = tiny.network(saved(plain, tmp_path / "plain"), "pgn", rac={}, roles=roles, **options)
    assert_same_weights(rac, plain)

    tokenizer = restore(str(saved(rac, tmp_path / "rac"))).network.tokenizer
    sources = tokenizer.sources([(dialogues[0], role) for role in roles])
    prompts = {tuple(source.ids[source.segments == PROMPT]) for source in sources}
    assert len(prompts) == len(roles)
    assert max(map(max, prompts)) < len(tokenizer.words)
    lost = set(plain.tokenizer.words) - set(tokenizer.words)
    assert len(lost) == sum(map(str.__ne__, plain.tokenizer.words, tokenizer.words)) <= 6
    [targets] = tokenizer.targets(
        [" ".join(x for e in dialogues for x in e.references)], sources[:1]
    )
    assert targets.all()  # no word of a summary has become the unknown one


def test_transformers_refuses_an_export_whose_search_it_lacks(bart, tmp_path):
    gnmt = tiny.network(bart, decode={"length_form": "gnmt"})
    folder = saved(gnmt, tmp_path / "gnmt")
    with pytest.raises(ValueError, match="dialsumm-bart-gnmt"):
        AutoModelForSeq2SeqLM.from_pretrained(folder)
    assert restore(str(folder)).card.decode.length_form == "gnmt"
    assert_same_weights(BartForConditionalGeneration.from_pretrained(folder), gnmt.stock)

    greedy = tiny.network(bart, decode={"length_form": "gnmt", "beams": 1})
    assert AutoModelForSeq2SeqLM.from_pretrained(saved(greedy, tmp_path / "greedy"))


def test_a_network_may_lack_its_tokenizers_mask(bart, tmp_path):
    """As bart-large-cnn does: <mask> is the vocabulary's last entry, and has no embedding."""
    folder = shutil.copytree(bart, tmp_path / "cnn")
    tokenizer = tiny.english_tokenizer()
    vocabulary = tokenizer.get_vocab()
    vocabulary |= {"<spare>": vocabulary["<mask>"], "<mask>": len(vocabulary)}
    merges = json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]
    type(tokenizer)(vocab=vocabulary, merges=list(map(tuple, merges))).save_pretrained(folder)
    assert dialsumm.load(folder).summarize("Ann: a <mask>") == dialsumm.load(bart).summarize(
        "Ann: a <mask>"
    )

    vocabulary["word"] = len(vocabulary)
    type(tokenizer)(vocab=vocabulary, merges=list(map(tuple, merges))).save_pretrained(folder)
    with pytest.raises(UserError, match="tokenizer is another model's"):
        dialsumm.load(folder)


def test_a_folder_with_only_a_pickle_gives_the_same_weights(bart, bert, tmp_path):
    old_bart, old_bert = pickled(bart, tmp_path / "bart"), pickled(bert, tmp_path / "bert")
    assert_same_weights(restore(old_bart).network, restore(bart).network)
    for taker in ("bertabs", "rewriter"):
        assert_same_weights(TAKERS[taker](old_bert), TAKERS[taker](bert))
    assert_same_weights(*(load_encoder(each, None)[1].encoder for each in (old_bert, bert)))


def test_nothing_in_a_pickle_runs(bart, tmp_path):
    class Code:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    with pytest.raises(UserError, match="holds more than tensors"):
        dialsumm.load(pickled(bart, tmp_path / "bart", code=Code()))
    assert not (tmp_path / "ran").exists()


def test_the_hub_is_never_asked_for_a_conversion(bart, hub, tmp_path, monkeypatch):
    asked = threading.Event()
    monkeypatch.setattr("transformers.modeling_utils.auto_conversion", lambda *_, **__: asked.set())
    hub.models["me/old"] = pickled(bart, tmp_path / "old")
    assert_same_weights(tiny.network("me/old"), tiny.network(bart))
    assert not asked.wait(0.1)
    assert "DISABLE_SAFETENSORS_CONVERSION" not in os.environ


@pytest.mark.parametrize(
    ("file", "changes"),
    [
        ("pytorch_model.bin", b""),
        ("pytorch_model.bin", b"PK\3\4 cut short"),
        ("pytorch_model.bin", b"version 1 of a pointer to a large file"),
        ("config.json", b"{"),
        ("config.json", {"d_model": "wide"}),
        ("config.json", {"d_model": 64}),
        ("tokenizer.json", b"{}"),
        ("tokenizer.json", {"model": {"type": "FromALaterVersion"}}),
    ],
)
def test_a_damaged_file_is_one_error(file, changes, bart, tmp_path):
    folder = Path(pickled(bart, tmp_path / "bart"))
    if isinstance(changes, bytes):
        (folder / file).write_bytes(changes)
    else:
        edit_json(folder / file, **changes)
    with pytest.raises(UserError, match="Cannot load the model") as caught:
        dialsumm.load(folder)
    assert not re.search("\n|weights_only|ignore_mismatched", str(caught.value))


@pytest.mark.parametrize("bug", [TypeError, ValueError, RuntimeError])
def test_our_own_bug_is_not_blamed_on_the_model(bug, bart, bert, monkeypatch):
    def broken(*_):
        raise bug("ours")

    monkeypatch.setattr("dialsumm.models.bart.Bart.__init__", broken)
    monkeypatch.setattr(BertEncoder, "__init__", broken)
    for taker, name in {"load": bart, "model.pretrained": bart, "rewriter": bert}.items():
        with pytest.raises(bug, match=r"^ours$"):
            TAKERS[taker](name)


def test_every_command_can_show_an_errors_traceback(cli, capsys, monkeypatch):
    def shows_it(*arguments):
        with pytest.raises(SystemExit, match=r"^error: .*absent"):
            cli(*arguments)
        return "Traceback (most recent call last)" in capsys.readouterr().err

    assert not shows_it("inspect", "absent.csv")
    assert shows_it("inspect", "absent.csv", "--traceback")
    assert shows_it("--traceback", "inspect", "absent.csv")
    assert shows_it("train", "sample/bart", "--traceback", "absent=1")
    assert shows_it("recipes", "show", "absent", "--traceback")
    monkeypatch.setenv("DIALSUMM_TRACEBACK", "1")
    assert shows_it("inspect", "absent.csv")
