"""From training to a saved model, and from a saved model to summaries."""

import json
import re
import shutil
from itertools import islice
from pathlib import Path

import pytest
from transformers import AutoModelForSeq2SeqLM

import dialsumm
import tiny
from dialsumm import UserError
from dialsumm.systems.abstractive import Abstractive
from dialsumm.systems.base import Summary
from dialsumm.systems.saved import restore

OVERFIT = [
    *("train.max_steps=150", "train.validate_every=150", "train.lr=5e-3"),
    *("model.dropout=0", "decode.max_tokens=30"),
]
SUPPORT = {
    "dialogue": "Customer: my parcel is late\nAgent: I will refund it\nBob: thanks",
    "summaries": {"final": "Ann is late.", "user": "#Person1# waits.", "Bob": "Bob is glad."},
}


def overfit(recipe, pretrained, folder, records, *more, test=None):
    data = tiny.write_data(folder / "data", records, test)
    tiny.train(recipe, pretrained, folder / "run", f"data.path={data}", *OVERFIT, *more)
    return folder / "run"


@pytest.fixture(scope="module")
def rac(bart, tmp_path_factory):
    folder = tmp_path_factory.mktemp("rac")
    return overfit("sample/bart-rac", bart, folder, [SUPPORT], "data.roles=final,user,speakers")


def test_one_rac_model_writes_each_roles_summary(rac):
    summarizer = dialsumm.load(rac)
    for role, summary in SUPPORT["summaries"].items():
        assert summarizer.summarize([SUPPORT["dialogue"]], role=role) == [summary]
    assert [scores["rouge1"] for scores in tiny.metrics(rac)["test"].values()] == [100] * 3
    with pytest.raises(UserError, match=r"no role Zoe\. Its roles: final, user, Customer"):
        summarizer.summarize(SUPPORT["dialogue"], role="Zoe")


def test_transformers_refuses_a_rac_model_rather_than_drop_rac(rac):
    with pytest.raises(ValueError, match="dialsumm-bart-rac"):
        AutoModelForSeq2SeqLM.from_pretrained(rac / "model")


def test_rac_comes_along_from_the_hub_and_is_never_dropped(rac, tmp_path, monkeypatch):
    """From the Hub client's own cache, offline."""
    repository, commit = tmp_path / "models--me--rac", "0" * 40
    folder = shutil.copytree(rac / "model", repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(commit)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert dialsumm.load("me/rac").summarize(SUPPORT["dialogue"], "Bob") == ["Bob is glad."]

    (folder / "dialsumm.json").unlink()
    with pytest.raises(UserError, match=r"lacks its dialsumm\.json"):
        dialsumm.load(folder)


@pytest.mark.slow
def test_a_model_from_elsewhere_gets_our_search_settings():
    assert dialsumm.load("facebook/bart-base").summarize("Ann agrees.") == ["Ann agrees."]


def test_without_prompts_each_role_gets_its_own_model(bart, tmp_path):
    run = overfit("sample/bart", bart, tmp_path, [SUPPORT], "data.roles=final,user")
    summarizer = dialsumm.load(run)
    assert summarizer.summarize(SUPPORT["dialogue"]) == ["Ann is late."]
    assert summarizer.summarize(SUPPORT["dialogue"], "user") == ["#Person1# waits."]
    assert dialsumm.load(run / "model" / "user").roles == ["user"]
    assert dialsumm.load(run / "model").roles == ["final", "user"]
    with pytest.raises(UserError, match=r"no role agent\. Its roles: final, user"):
        summarizer.summarize(SUPPORT["dialogue"], "agent")


def test_a_checkpoints_own_search_settings_are_ignored(bart, tmp_path):
    pretrained = shutil.copytree(bart, tmp_path / "pretrained")
    carried = {"min_length": 56, "max_length": 142, "no_repeat_ngram_size": 1}
    for name in ("config.json", "generation_config.json"):
        options = json.loads((pretrained / name).read_text())
        (pretrained / name).write_text(json.dumps(options | carried))
    run = overfit(
        "sample/bart", pretrained, tmp_path, [{"dialogue": "Ann: yes", "summary": "Ann agrees."}]
    )
    assert dialsumm.load(run).summarize("Ann: yes") == ["Ann agrees."]
    assert "56" not in (run / "model" / "generation_config.json").read_text()
    assert tiny.metrics(run)["details"]["final"]["cut_summaries"] == 0


def test_chinese_defaults_can_repeat_a_phrase(chinese_bart, tmp_path):
    summary = "用户询问运费。用户询问发票。"
    records = [{"dialogue": "用户：运费？发票？", "summary": summary}]
    run = overfit("csds/bart-rac", chinese_bart, tmp_path, records, "data.roles=final")
    assert dialsumm.load(run).summarize(records[0]["dialogue"]) == [summary]
    assert tiny.metrics(run)["test"]["final"]["bleu"] == pytest.approx(100)


def test_cuts_are_counted_and_an_empty_test_dialogue_stays_aligned(bart, tmp_path):
    long = {"dialogue": "Ann: hi\n" * 200, "summary": "Ann says hi again and again and again."}
    test = [long, {"dialogue": "", "summary": "Nothing."}, long]
    limits = ["data.max_source_tokens=32", "decode.max_tokens=5"]
    run = overfit("sample/bart", bart, tmp_path, [long], *limits, test=test)

    lines = (run / "predictions" / "test.final.txt").read_text().splitlines()
    assert [bool(line) for line in lines] == [True, False, True]
    metrics = tiny.metrics(run)
    details = metrics["details"]["final"]
    assert (details["count"], details["cut_dialogues"], details["cut_summaries"]) == (3, 2, 2)
    assert metrics["training"][0]["cut_dialogues"] == 1


def test_the_end_of_a_long_dialogue_reaches_the_model(rac, monkeypatch):
    read, generate = [], Abstractive.generate

    def recording(model, sources, advance):
        read.extend(
            model.network.tokenizer.decode(source.ids.tolist(), source) for source in sources
        )
        return generate(model, sources, advance)

    monkeypatch.setattr(Abstractive, "generate", recording)
    long = "Ann: well, anyway\n" * 200 + "Bob: moved to Friday"
    assert len(dialsumm.load(rac).summarize([long], "user")) == 1
    assert len(read) > 1
    assert all(part.startswith("[User Summary] Ann: ") for part in read)
    assert read[-1].endswith("Bob: moved to Friday")


@pytest.mark.parametrize("brief", [False, True])
def test_the_merging_of_parts_fits_the_model_and_keeps_the_end(rac, monkeypatch, brief):
    """The stand-in for the search repeats the last turn that it reads."""
    rounds = []

    def last_turn(model, sources, advance):
        rounds.append(list(map(len, sources)))
        ends = [(x.ids[x.segments == x.segments.max()].tolist(), x) for x in sources]
        return [[Summary(model.network.tokenizer.decode(*end))] for end in ends]

    monkeypatch.setattr(Abstractive, "generate", last_turn)
    long = "".join(f"Ann: well, item {n} is done\n" for n in range(3000)) + "Bob: moved to Friday"
    [summary] = dialsumm.load(rac).summarize(long, brief=brief)
    assert len(rounds) == (3 if brief else 1)
    assert max(map(max, rounds)) <= 512
    assert summary.endswith("Bob: moved to Friday")
    assert ("Ann" in summary) != brief


def test_all_roles_come_in_order_before_the_input_ends(cli, rac, tmp_path, monkeypatch):
    monkeypatch.setattr("dialsumm.systems.summarizer.CHUNK", 700)
    source = iter([SUPPORT["dialogue"]] * 50)
    results = list(islice(dialsumm.load(rac).stream(source, "all"), 6))
    roles = ["final", "user", "Customer", "Agent", "Bob"]
    assert [each[:2] for each in results] == [*(("1", role) for role in roles), ("2", "final")]
    assert len(list(source)) > 40

    (tmp_path / "chat.txt").write_text(SUPPORT["dialogue"])
    lines = cli("summarize", rac, tmp_path / "chat.txt", "--role", "all").splitlines()
    assert (len(lines), lines[-1]) == (5, "chat\tBob\tBob is glad.")


def test_t5_from_elsewhere_reads_its_own_prefix(pretrained, tmp_path):
    folder = shutil.copytree(pretrained["en"]["t5"], tmp_path / "t5")
    config = json.loads((folder / "config.json").read_text())
    config["task_specific_params"] = {"summarization": {"prefix": "summarize: "}}
    (folder / "config.json").write_text(json.dumps(config))
    tokenizer = restore(str(folder)).network.tokenizer
    [source] = tokenizer.sources([(tiny.ENGLISH[0], "final")])
    assert tokenizer.decode(source.ids.tolist(), source).startswith("summarize: ")


def test_the_manuals_python_examples_run(rac, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(rac, "runs/demo/bart-rac")
    Path("chats.jsonl").write_text(json.dumps(SUPPORT))
    root, names = tiny.ROOT, {}
    for page in ("README.md", "docs/summarizing.md"):
        for example in re.findall("```python\n(.*?)```", (root / page).read_text("utf-8"), re.S):
            exec(example, names)
    assert names["summaries"] == ["#Person1# waits."]
    assert names["report"].scores["rouge1"] == 100


def test_summarize_and_score_give_the_runs_own_figures(cli, trained, tmp_path):
    lines = (tiny.SAMPLE / "en" / "test.jsonl").read_text("utf-8").splitlines(keepends=True)
    data, predictions = tmp_path / "test.jsonl", tmp_path / "predictions.jsonl"
    data.write_text("".join(lines[:4]), "utf-8")

    assert cli("summarize", trained, data) == (trained / "predictions/test.final.txt").read_text()
    predictions.write_text(cli("summarize", trained / "model", data, "--json"), "utf-8")
    assert predictions.read_bytes() == (trained / "predictions" / "test.jsonl").read_bytes()
    scored = json.loads(cli("score", predictions, data, "--json"))
    assert scored["scores"] == pytest.approx(tiny.metrics(trained)["test"]["final"])


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("dialsumm.json", '{"format": 99}', "later version"),
        ("dialsumm.json", "{", "damaged"),
        ("dialsumm.json", '{"format": 1, "roles": 3}', "damaged"),
        ("model.safetensors", "half", "Cannot load the model"),
        ("config.json", '{"model_type": "gpt2"}', "its type is gpt2"),
        ("tokenizer.json", None, "tokenizer"),
    ],
)
def test_a_model_that_cannot_be_opened_whole_is_refused(trained, tmp_path, file, content, message):
    folder = shutil.copytree(trained / "model", tmp_path / "model")
    (folder / file).unlink()
    if content:
        (folder / file).write_text(content)
    with pytest.raises(UserError, match=message):
        dialsumm.load(folder)


@pytest.mark.parametrize("given", [{"dialogue": "Ann: hi"}, Path("chat.txt"), None, [3]])
def test_what_is_no_dialogue_is_refused(rac, given):
    with pytest.raises(UserError, match="as text or as Dialogue"):
        dialsumm.load(rac).summarize(given)
