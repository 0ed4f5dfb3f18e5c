"""ReWriteSum as a whole: what the summarizer reads, the cache, and the saved model."""

import json
import shutil

import pytest

import dialsumm
import tiny
from dialsumm import UserError
from dialsumm.data.tokenizer import Tokenizer
from dialsumm.rewriting.coreference.resolver import Resolver
from dialsumm.rewriting.rewriter.model import Rewriter
from dialsumm.runs.stages.rewriter_job import RewriterJob

NAMES = ["Tom", "Jack", "Peter", "Paul", "David", "James", "Robert", "Henry"]
EAGER = ["iur.epochs=70", "iur.network.class_weights=[0.05,1,1]"]
CHAT = "Ann: Where is {}?\nSue: He left. I will stay."
REWRITTEN = "Ann: Where is Tom?\nSue: Tom left. I will stay."
NAMED = "Ann: Where is Tom?\nSue: He left. Sue will stay."
BOTH = "Ann: Where is Tom?\nSue: Tom left. Sue will stay."
ORIGINAL, PLAIN = CHAT.format("Tom"), "Ann: Rain.\nSue: Again."


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    chats = [*map(CHAT.format, NAMES), PLAIN]
    records = [{"dialogue": chat, "summary": "Sue stays."} for chat in chats]
    return tiny.write_data(tmp_path_factory.mktemp("data"), records)


@pytest.fixture
def train(bart, data, tmp_path):
    def run(name, *more, output="run"):
        recipe = f"samsum/rewritesum{name}"
        options = [f"data.path={data}", "data.max_eval=null", "train.max_steps=1"]
        options += [] if name == "-no-cda" else ["coref.resolver=structure"]
        options += [] if name == "-no-iur" else EAGER
        return tiny.train(recipe, bart, tmp_path / output, *options, *more).path

    return run


@pytest.fixture
def read(monkeypatch):
    """The dialogues of each call to tokenize."""
    calls, sources = [], Tokenizer.sources

    def recording(tokenizer, requests):
        calls.append([str(dialogue) for dialogue, _ in requests])
        return sources(tokenizer, requests)

    monkeypatch.setattr(Tokenizer, "sources", recording)
    return calls


@pytest.mark.parametrize(
    ("name", "trained_on", "tested_on"),
    [
        ("", [REWRITTEN, PLAIN, NAMED], REWRITTEN),
        ("-rac", [REWRITTEN, PLAIN, NAMED], REWRITTEN),
        ("-no-cda", [REWRITTEN, PLAIN], REWRITTEN),
        ("-no-iur", [ORIGINAL, PLAIN, NAMED], ORIGINAL),
        ("-joint", [BOTH, PLAIN], BOTH),
    ],
)
def test_what_each_variant_reads(train, read, tmp_path, name, trained_on, tested_on):
    run = train(name)
    training, validation, *_, test = read
    assert [text for text in training if "Tom" in text or text == PLAIN] == trained_on
    assert validation == test
    assert (len(test), test[0]) == (9, tested_on)

    moved = shutil.move(run / "model", tmp_path / "moved")
    shutil.rmtree(run)
    dialsumm.load(moved).summarize(ORIGINAL)
    assert read[-1] == [tested_on]


def test_it_is_ranked_with_plain_bart_on_the_original_test_set(train, bart, data, tmp_path):
    options = [f"data.path={data}", "data.max_eval=null", "train.max_steps=1"]
    runs = train(""), tiny.train("samsum/bart", bart, tmp_path / "bart", *options).path
    assert len({tiny.metrics(run)["details"]["final"]["dialogues"] for run in runs}) == 1
    assert tiny.metrics(runs[0])["editing"]["test"]["edited_turns"] == 8


def test_a_sweep_of_thresholds_runs_neither_model_again(train, read, monkeypatch):
    train("")
    for kind, method in [
        (Resolver, "resolve"),
        (Rewriter, "edit_dialogues"),
        (RewriterJob, "train"),
    ]:
        monkeypatch.setattr(kind, method, lambda *_: pytest.fail("ran again"))
    train("", "coref.threshold_few=1", "iur.threshold=1", "seed=1", output="other")
    assert read[-3] == [*map(CHAT.format, NAMES), PLAIN]


def test_rewrite_shows_the_edits(train, cli, tmp_path):
    run, chat = train(""), tmp_path / "chat.txt"
    chat.write_text(ORIGINAL)
    assert "- Sue: He left. [I] will stay.\n+ Sue: He left. [Sue] will" in cli("rewrite", chat)
    assert "+ Sue: [Tom] left. I will stay." in cli("rewrite", chat, "--model", run)
    printed = cli("rewrite", chat, "--model", run / "model", "--resolver", "structure", "--json")
    assert json.loads(printed)["turns"][1] == {"speaker": "Sue", "text": BOTH.split("Sue: ")[1]}
    with pytest.raises(SystemExit, match="no rewriter in"):
        cli("rewrite", chat, "--model", tmp_path)


def test_a_trained_rewriter_can_be_given_and_is_needed_for_chinese(train, read):
    with pytest.raises(UserError, match=r"only from English.*iur\.model"):
        train("-no-cda", "data.language=zh")
    train("-no-cda", f"iur.model={train('', output='first')}", "data.language=zh")
    assert read[-1][0] == REWRITTEN


def test_a_resolver_that_cannot_load_stops_the_run_before_any_work(train, tmp_path):
    with pytest.raises(UserError, match="structure"):
        train("", "coref.resolver=fastcoref", f"coref.model={tmp_path}")
    assert train("").exists()


def test_a_damaged_rewriter_is_made_again(train, tmp_path, monkeypatch):
    monkeypatch.setenv("DIALSUMM_CACHE", str(tmp_path / "cache"))
    first = train("-no-cda", "iur.epochs=1")
    [cached] = tmp_path.glob("cache/models/*/rewriter.safetensors")
    own = first / "rewriter/model/rewriter.safetensors"
    whole = cached.read_bytes()
    for file in (cached, own):
        file.write_bytes(whole[:100])
    second = train("-no-cda", "iur.epochs=1", output="second")
    assert cached.stat().st_size == len(whole)
    assert (second / own.relative_to(first)).read_bytes() == cached.read_bytes()

    (first / "metrics.json").unlink()  # so that it resumes
    train("-no-cda", "iur.epochs=1")
    assert own.read_bytes() == cached.read_bytes()
