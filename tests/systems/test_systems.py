"""What must hold for every system, whatever its backbone and method."""

import pytest
import torch

import dialsumm
import tiny
from dialsumm.decoding.protocol import Move, Survivors
from dialsumm.systems.saved import restore

SYSTEMS = [
    f"{name}{method}" for name in ("pgn", "bertabs", "bart") for method in ("", "-both", "-rac")
]
ADAPTED = ["t5", "t5-rac", "pegasus-rac", "mbart-rac"]

CASES = [
    ("Customer: my bus is late\nAgent: sorry", "Ann is late.", "The agent is sorry."),
    (
        "Agent: yes?\nCustomer: it broke\nCustomer: today\nAgent: take a new one",
        "It is broken.",
        "The agent offers a new one.",
    ),
    (
        "Customer: is the shop open on Monday or not",
        "The customer asks about Monday.",
        "No answer.",
    ),
]


def build(system, pretrained, **options):
    name, _, method = system.partition("-")
    backbone = name if name in ("pgn", "bertabs") else "bart"
    sections = {"roles": ("user",), **({method: {}} if method else {}), **options}
    return tiny.network(pretrained["en"].get(name), backbone, dropout=0.0, **sections)


def assert_steps_equal_teacher_forcing(network, dialogues):
    """The reference moves between two beams, and sources leave as they finish."""
    examples, device = tiny.examples(network, dialogues), network.device
    streams = range(network.streams.count)
    inputs = [[torch.tensor(x) for x in network.shifted(examples, n)] for n in streams]
    stepped = [[[] for _ in examples] for _ in streams]
    decoder, active = network.start([each.source for each in examples]), torch.arange(len(examples))

    for t in range(max(len(x) for stream in inputs for x in stream)):
        tokens = torch.full((len(streams), len(active), 2), 7)
        for n, row in ((n, row) for n in streams for row in range(len(active))):
            if t < len(inputs[n][active[row]]):
                tokens[n, row, t % 2] = inputs[n][active[row]][t]
        for n, logits in enumerate(decoder.step(list(tokens.to(device)))):
            for row, index in enumerate(active):
                stepped[n][index].append(logits[row, t % 2])

        left = torch.tensor([[len(inputs[n][index]) - t - 1 for index in active] for n in streams])
        parents = torch.full((len(active), 2), t % 2, device=device)
        decoder.select([Move(parents, parents[:, 0], (each == 0).to(device)) for each in left])
        if survivors := Survivors((left <= 0).all(0).to(device)):
            decoder.keep(survivors)
            active = active[survivors.rows.cpu()]

    for n, forced in enumerate(network.teacher_forcing(examples).logits):
        found = [
            x for steps, ids in zip(stepped[n], inputs[n], strict=True) for x in steps[: len(ids)]
        ]
        torch.testing.assert_close(torch.stack(found), forced, atol=2e-4, rtol=1e-4)


@pytest.mark.parametrize("system", SYSTEMS + ADAPTED)
def test_overfit_save_load_and_generate(system, pretrained, tmp_path):
    name, dash, method = system.partition("-")
    records = [{"dialogue": d, "user_summary": u, "agent_summary": a} for d, u, a in CASES]
    data, run = tiny.write_data(tmp_path / "data", records), tmp_path / "run"
    roles = ["user", "agent"] if method else ["user"]
    steps = 300 if system in ADAPTED else 200
    options = [
        *(f"data.path={data}", f"data.roles={','.join(roles)}", "model.dropout=0"),
        *(f"train.max_steps={steps}", f"train.validate_every={steps}", "decode.max_tokens=40"),
        *("train.optimizer=adamw", "train.schedule=linear", "train.lr=1e-2", "train.new_lr=null"),
    ]
    recipe = f"tweetsumm/{'bart' if system in ADAPTED else name}{dash}{method}"
    tiny.train(recipe, pretrained["en"].get(name), run, *options)

    summarizer, unseen = dialsumm.load(run), tiny.SUPPORT[:4]
    for column, role in enumerate(roles, 1):
        expected = [case[column] for case in CASES]
        assert (run / "predictions" / f"test.{role}.txt").read_text().splitlines() == expected
        assert summarizer.summarize([case[0] for case in CASES], role) == expected
        alone = [summarizer.summarize(dialogue, role)[0] for dialogue in unseen]
        assert summarizer.summarize(unseen, role) == alone

    network = restore(str(run / "model")).network.eval()
    network.card = network.card.model_copy(
        update={"decode": network.card.decode.model_copy(update={"beams": 2})}
    )
    with torch.no_grad():
        network.to("cuda" if torch.cuda.is_available() else "cpu")
        assert_steps_equal_teacher_forcing(network, dialsumm.read(data / "test.jsonl"))


def gradient(network, examples):
    loss = network(examples)
    weights = [weight for weight in network.parameters() if weight.requires_grad]
    return torch.cat([each.flatten() for each in torch.autograd.grad(loss, weights)])


@pytest.mark.parametrize("system", [*SYSTEMS, "t5-rac", "bart-salience"])
def test_gradients_depend_on_neither_the_batch_nor_much_on_bf16(system, pretrained, device):
    """Every weight gets one, too, as DDP requires."""
    network = build(system, pretrained).to(device).train()
    examples = tiny.examples(network, tiny.SUPPORT[:6])
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        together = gradient(network, examples)
        apart = sum(gradient(network, [example]) for example in examples)
    assert (together - apart).norm() < 1e-4 * together.norm()

    with torch.autocast(device.type, torch.bfloat16):
        low = gradient(network, examples)
    assert 0 < (low - together).norm() < 0.1 * together.norm()


@pytest.mark.parametrize("system", ["pgn-both", "bertabs-both", "bart-both", "t5-rac"])
def test_trains_and_decodes_in_bf16(system, pretrained, tmp_path):
    name, _, method = system.partition("-")
    options = ["train.precision=bf16", "decode.precision=bf16", "train.max_steps=2"]
    recipe = f"tweetsumm/{name.replace('t5', 'bart')}-{method}"
    tiny.train(recipe, pretrained["en"].get(name), tmp_path, "data.name=sample", *options)
    assert len((tmp_path / "predictions" / "test.jsonl").read_text().splitlines()) == 8


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("lead3", "A: one B: a long turn A: hi"),
        ("longest", "B: a long turn B: four A: the longest turn"),
    ],
)
def test_the_baselines_without_training(name, expected, tmp_path):
    tiny.train(f"tweetsumm/{name}", None, tmp_path, "data.name=sample")
    dialogue = "A: one\nB: a long turn\nA: hi\nB: four\nA: the longest\nturn"
    assert dialsumm.load(tmp_path).summarize([dialogue, ""], "user") == [expected, ""]


@pytest.mark.parametrize("system", ["pgn-both", "bertabs-both", "bart-both"])
def test_a_run_can_start_from_all_of_an_earlier_models_weights(system, pretrained, tmp_path):
    name = system.partition("-")[0]
    options = ["data.name=sample", "train.max_steps=2"]
    tiny.train(f"tweetsumm/{system}", pretrained["en"].get(name), tmp_path, *options)
    saved = restore(str(tmp_path / "model")).network
    started = tiny.network(tmp_path / "model", name, both={})
    torch.testing.assert_close(started.state_dict(), saved.state_dict(), atol=0, rtol=0)


def test_lead3_gets_its_published_score(real_data, tmp_path):
    data = [f"data.path={real_data / 'samsum'}", "data.max_eval=null"]
    tiny.train("samsum/lead3", None, tmp_path, *data)
    scores = tiny.metrics(tmp_path)["test"]["final"]
    assert (scores["rouge1"], scores["rouge2"]) == pytest.approx((31.3, 8.7), abs=0.2)
