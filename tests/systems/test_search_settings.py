"""The search of a loaded model: its own settings, a user's, and those of a model from elsewhere."""

import json
import re

import pytest

import dialsumm
import tiny
from dialsumm import UserError
from dialsumm.systems.saved import restore

RUN = tiny.STORED / "rac"
DIALOGUE = str(tiny.ENGLISH[0])


def test_the_command_and_python_take_decode_keys(cli, bart, tmp_path):
    (chat := tmp_path / "chat.txt").write_text(DIALOGUE)
    short, longer = (
        dialsumm.load(bart, overrides={"decode.beams": 1, "decode.max_tokens": limit})
        .summarize(DIALOGUE)
        .pop()
        for limit in (4, 12)
    )
    assert longer.startswith(short)
    assert len(longer) > len(short)
    assert cli("summarize", bart, chat, "decode.beams=1", "decode.max_tokens=4") == f"{short}\n"
    line = cli("summarize", bart, chat, "decode.beams=1", "--json", "--decode.max_tokens=12")
    assert json.loads(line)["summary"] == longer


def test_a_models_own_settings_hold_where_none_is_given():
    own = restore(str(RUN / "model")).card.decode
    assert own.model_dump() == json.loads((RUN / "model/dialsumm.json").read_text())["decode"]
    changed = restore(str(RUN / "model"), ["decode.beams=7", "decode.max_tokens=4096"]).card.decode
    positions = json.loads((RUN / "model/config.json").read_text())["max_position_embeddings"]
    assert changed == own.model_copy(update={"beams": 7, "max_tokens": positions})


def test_a_model_from_elsewhere_cannot_loop(bart):
    """An untrained network does, unless it is kept from it."""

    def loops(**decode):
        model = dialsumm.load(bart, "fp32", overrides={"decode": {"max_tokens": 40, **decode}})
        return re.search(r"(.+)\1{5}", model.summarize(DIALOGUE)[0])

    assert loops(no_repeat_ngram=0)
    assert not loops()


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"beams": 1}, r"Only decode keys can be set here, not beams\. Did you mean decode\.beams"),
        ({"decode.beam": 1}, r"unknown key decode\.beam\. Did you mean decode\.beams"),
        ({"decode.beams": 0}, r"decode\.beams cannot be"),
        ({"decode.min_tokens": 200}, r"must be below decode\.max_tokens"),
        (["decode.beams=1"], "as a dict"),
    ],
)
def test_a_wrong_setting_is_refused(overrides, message):
    with pytest.raises(UserError, match=message):
        dialsumm.load(RUN, overrides=overrides)
