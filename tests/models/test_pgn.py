"""PGN against a plain loop over its paper's equations, and its vocabulary."""

import numpy as np
import pytest
import torch

import dialsumm
import tiny
from dialsumm import UserError
from dialsumm.data.words import UNKNOWN, WordTokenizer, split_words


def by_the_paper(network, example, covering):
    """One example's loss, with torch's own bidirectional LSTM."""
    [cell], size = network.cells, network.words.num_embeddings
    encoder = torch.nn.LSTM(16, 32, bidirectional=True)
    backwards = {f"{key}_reverse": x for key, x in network.lstm.leftwards.state_dict().items()}
    encoder.load_state_dict(network.lstm.rightwards.state_dict() | backwards)

    ids, [target] = torch.tensor(example.source.ids), example.targets
    h, (ends, _) = encoder(network.words(ids.where(ids < size, UNKNOWN)))
    s, c = cell.bridge(ends.flatten()).relu().chunk(2)
    output, coverage, word, loss = torch.zeros(32), torch.zeros(len(ids)), network.markers.start, 0
    for wanted in target:
        x = network.words.weight[word if word < size else UNKNOWN]
        s, c = cell.lstm(torch.cat([x, output]), (s, c))
        features = cell.key(h) + cell.query(s) + covering * coverage[:, None] * cell.covered
        a = (features.tanh() @ cell.score).softmax(0)
        output = cell.fuse(torch.cat([s, a @ h])).tanh()
        p_gen = cell.gate(torch.cat([s, a @ h, x])).softmax(0)[0]
        generated = cell.generate(output).softmax(0)[wanted] if wanted < size else 0
        loss += -(p_gen * generated + (1 - p_gen) * a[ids == wanted].sum()).log()
        loss += covering * torch.minimum(a, coverage).sum()
        coverage, word = coverage + a, wanted
    return loss


@pytest.mark.parametrize("progress", [0.74, 0.75], ids=["first stage", "coverage"])
def test_the_loss_equals_the_equations(progress):
    network = tiny.network(None, "pgn", pgn={"vocabulary": 200})
    network.cells[0].covered.data.normal_()
    examples = tiny.examples(network, tiny.ENGLISH[:6])
    assert any(example.targets[0].max() >= 200 for example in examples), "some are copied"
    expected = sum(by_the_paper(network, example, progress >= 0.75) for example in examples)
    torch.testing.assert_close(network(examples, progress), expected, rtol=1e-5, atol=0)


@pytest.mark.parametrize("coverage_from", [1, 0], ids=["coverage off", "coverage on"])
def test_an_unknown_name_is_copied(tmp_path, coverage_from):
    records = [{"dialogue": f"N{n}: I quit", "summary": f"N{n} quits"} for n in range(64)]
    data = tiny.write_data(tmp_path / "data", records)
    options = f"data.path={data} pgn.vocabulary=16 pgn.coverage_from={coverage_from}"
    length = ["train.max_steps=120", "train.validate_every=120"]
    tiny.train("samsum/pgn", None, tmp_path / "run", *options.split(), *length)
    assert dialsumm.load(tmp_path / "run").summarize("Zyx: I quit") == ["Zyx quits"]


@pytest.mark.parametrize(
    "text",
    [
        "#Person1# won't take Ann's well-known bus (the 10:30), so it's £20.50!",
        "用户询问iPhone 13的运费[数字]。",
    ],
)
def test_words_join_up_as_they_were_written(text):
    tokenizer = WordTokenizer.learn([], ["the bus"], 16, None)
    [source] = tokenizer.sources(
        [(dialsumm.Dialogue("1", (dialsumm.Turn("", "", text),)), "final")]
    )
    assert tokenizer.decode(tokenizer.targets([text], [source])[0], source) == text


def test_chinese_is_split_into_words():
    assert list(split_words("用户询问运费。")) == ["用户", "询问", "运费", "。"]


def test_role_prompts_are_in_the_smallest_vocabulary():
    network = tiny.network(None, "pgn", pgn={"vocabulary": 16}, rac={}, roles=("user", "agent"))
    assert {"User", "Agent"} <= set(network.tokenizer.words)


@pytest.mark.parametrize("header", ["", "3 2\n"], ids=["GloVe", "word2vec"])
def test_pretrained_vectors(tmp_path, header):
    path = tmp_path / "vectors.txt"
    path.write_text(f"{header}customer 1 2\nthe end 5 6\nthe 3 4 \n")
    network = tiny.network(None, "pgn", pgn={"embedding": 2, "vectors": str(path)})
    rows = [network.tokenizer.words.index(word) for word in ("customer", "Customer", "the")]
    assert np.array_equal(network.words.weight[rows].detach(), [[1, 2], [1, 2], [3, 4]])
    with pytest.raises(UserError, match=r"has 2 numbers, but pgn\.embedding is 16"):
        tiny.network(None, "pgn", pgn={"vectors": str(path)})
