"""Subtitles and chat exports."""

import html
import json
import zipfile
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialsumm import UserError, read

SAID = [("Zoë Lee", "It’s £20 & more."), ("Bob", "See you at 10:30")]

TEAMS = """WEBVTT

NOTE recorded

a1/12-0
0:0:0.0 --> 0:0:1.5
<v Zoë Lee>It’s <b>£20</b></v>

a1/12-1
00:00:01.500 --> 00:00:03.000 align:start
<v.loud Zoë Lee>&amp;
more.

00:03.000 --> 00:04.000
<v Bob>See you at 10:30</v>
"""
ZOOM = """WEBVTT

1
00:00:00.000 --> 00:00:01.500
Zoë Lee: It’s £20

2
00:00:01.500 --> 00:00:03.000
Zoë Lee: & more.

3
00:00:03.000 --> 00:00:04.000
Bob: See you
at 10:30
"""
SRT = """
1
00:00:00,000 --> 00:00:01,500
- Zoë Lee: <i>It’s £20</i>

2
00:00:01,500 --> 00:00:03,000
& more.
- Bob: See you at 10:30
"""
ANDROID = """02/01/2024, 15:03 - Messages and calls are end-to-end encrypted.
02/01/2024, 15:04 - Zoë Lee: It’s £20 & more.
02/01/2024, 15:04 - Bob changed the subject to "Re: lunch"
02/01/2024, 15:05 - Bob: See you at 10:30 <This message was edited>
"""
PLAIN = "Zoë Lee  0:03\nIt’s £20 & more.\n\nBob  1:00:09\nSee you at 10:30\n"


def turns(path, **options):
    [dialogue] = read(path, **options)
    return [(turn.speaker, turn.text) for turn in dialogue.turns]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("name", "text"),
    [("a.vtt", TEAMS), ("b.vtt", ZOOM), ("a.srt", SRT), ("a.txt", ANDROID), ("b.txt", PLAIN)],
    ids=["teams", "zoom", "srt", "android", "otter"],
)
def test_a_transcript_under_any_name_as_windows_saves_it(tmp_path, caplog, name, text, encoding):
    for path in (tmp_path / name, tmp_path / "unnamed"):
        path.write_text(text, encoding, newline="\r\n")
        assert turns(path) == SAID
    assert ("Skipped" in caplog.text) == (text is ANDROID)


@pytest.mark.parametrize("cue", ["<v Ann>Hi</v>", "<v Ann>Hi", "Ann: Hi"])
def test_a_voice_tag_or_a_name_gives_the_same_turn(tmp_path, cue):
    (tmp_path / "a.vtt").write_text(f"WEBVTT\n\n00:01.000 --> 00:02.000\n{cue}\n")
    assert turns(tmp_path / "a.vtt") == [("Ann", "Hi")]


@pytest.mark.parametrize("start", ["WEBVTT\n\n", "\n\nWEBVTT\n\n", ""])
def test_a_cue_that_cannot_be_read_is_reported(tmp_path, caplog, start):
    text = f"{start}00:01.000 --> 00:02.000\nAnn: Hi\n\nsoon --> 00:03.000\nBob: Bye\n\n"
    (tmp_path / "a.vtt").write_text(text)
    assert turns(tmp_path / "a.vtt") == [("Ann", "Hi")]
    line = text.split("\n").index("soon --> 00:03.000") + 1
    assert f"line {line}: it starts no cue" in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        SRT.replace("00:00:01,500 -->", "soon -->"),
        SRT.replace("& more", "&amp; more"),
        SRT.replace("<i>", '{\\an8}<font color="red">').replace("</i>", "</font>"),
    ],
    ids=["bad times", "entity", "styles"],
)
def test_an_untidy_srt_gives_the_same_turns(tmp_path, caplog, text):
    (tmp_path / "a.srt").write_text(text, "utf-8")
    assert turns(tmp_path / "a.srt") == SAID
    assert "Skipped" not in caplog.text


@pytest.mark.parametrize(
    "start",
    [
        "[1/2/24, 3:04:05\u202fPM] ",
        "[02.01.24, 15:04:05] ~\u202f",
        "[2024/1/2 下午3:04:05] ",
        "1/2/24, 3:04\u202fPM - ",
        "2/1/24, 3:04 p.\xa0m. - ",
        "02.01.24 15.04 - ",
    ],
)
def test_a_whatsapp_message_of_two_lines_is_one_turn(tmp_path, start):
    (tmp_path / "a.txt").write_text(f"{start}Ann: hi\nBob: is his line\n", "utf-8")
    assert turns(tmp_path / "a.txt") == [("Ann", "hi\nBob: is his line")]


@pytest.mark.parametrize("title", ["Chat with Bob\n\n", "WhatsApp Chat: Lunch\nFor the record\n"])
def test_a_whatsapp_export_may_have_a_title(tmp_path, caplog, title):
    (tmp_path / "a.txt").write_text(title + ANDROID, "utf-8")
    assert turns(tmp_path / "a.txt") == SAID
    assert f'line 1: nobody says "{title[:8]}' in caplog.text


def test_a_message_pasted_into_a_transcript_makes_it_no_whatsapp_export(tmp_path):
    (tmp_path / "a.txt").write_text("Ann: Look\n1/2/24, 3:04 PM - Cy: no\nBob: Oh\nAnn: Yes")
    said = turns(tmp_path / "a.txt")
    assert [said[0][0], *said[-2:]] == ["Ann", ("Bob", "Oh"), ("Ann", "Yes")]


def test_a_whatsapp_archive_gives_its_chat_without_notices(tmp_path):
    chat = (
        "[1/2/24, 3:04:05 PM] Team: \u200eMessages and calls are end-to-end encrypted.\n"
        "\u200e[1/2/24, 3:04:06 PM] \u202a+1 555 0100\u202c: \u200eimage omitted\n"
    )
    with zipfile.ZipFile(tmp_path / "Team.zip", "w") as archive:
        archive.writestr("_chat.txt", chat)
        archive.writestr("00000012-list.txt", "Milk: two")
    assert turns(tmp_path / "Team.zip") == [("+1 555 0100", "image omitted")]
    assert read(tmp_path)[0].id == "Team"


def message(user, text, ts, **more):
    return {"type": "message", "user": user, "text": text, "ts": f"{ts}.000100", **more}


SLACK = {
    "users.json": [{"id": "U1", "name": "ann", "profile": {"real_name": "Ann Lee"}}],
    "channels.json": [{"id": "C1", "name": "general"}],
    "general/2024-01-02.json": [
        message("U2", "<@U2> has joined the channel", 1, subtype="channel_join"),
        message("U2", "<@U1> &lt;b&gt; see <#C1|general> <https://example.com|this>", 2),
        message("U1", "<!here>", 3, files=[{"name": "a.png"}]),
    ],
    "general/2024-01-03.json": [
        message("U1", "thanks <@U2>", 4, thread_ts="2.000100"),
        message("U1", "morning", 5),
    ],
}


def test_a_slack_export_as_a_folder_an_archive_or_a_part(tmp_path):
    export = tmp_path / "export"
    (export / "general").mkdir(parents=True)
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        for name, content in SLACK.items():
            (export / name).write_text(json.dumps(content, indent=1))
            archive.write(export / name, name)
    expected = [
        "U2: @Ann Lee <b> see #general this (https://example.com)\n"
        "Ann Lee: thanks @U2\nAnn Lee: @here\n<file: a.png>",
        "Ann Lee: morning",
    ]
    for source in (export, tmp_path / "export.zip", export / "general"):
        assert list(map(str, read(source))) == expected
    assert [each.id for each in read(export)] == ["general/2024-01-02", "general/2024-01-03"]
    assert turns(export / "general/2024-01-03.json")[0] == ("Ann Lee", "thanks @U2")


TEXT = st.lists(st.sampled_from([*"ab :<>&-[1用", "Bob: ", "\nx", "<v "])).map(
    lambda pieces: "x" + "".join(pieces)
)
WRITERS = {
    "a.vtt": lambda said: (
        "WEBVTT\n\n"
        + "".join(
            f"00:01.000 --> 00:02.000\n<v {name}>{html.escape(text)}\n\n" for name, text in said
        )
    ),
    "a.txt": lambda said: "".join(f"1/2/24, 15:04 - {name}: {text}\n" for name, text in said),
    "a.json": lambda said: json.dumps(
        [message(name, html.escape(text), n) for n, (name, text) in enumerate(said)]
    ),
}


@pytest.mark.parametrize("name", WRITERS)
@given(said=st.lists(st.tuples(st.sampled_from(["Ann", "李明"]), TEXT), min_size=1, max_size=6))
def test_every_character_stays_with_its_speaker(tmp_path_factory, name, said):
    def spoken(pairs):
        return [(speaker, letter) for speaker, text in pairs for letter in "".join(text.split())]

    path = tmp_path_factory.getbasetemp() / name
    path.write_text(WRITERS[name](said), "utf-8")
    assert spoken(turns(path)) == spoken(said)


@given(
    st.lists(
        st.sampled_from("".join([TEAMS, SRT, ANDROID, PLAIN, "9:99:99,0 --> 0:0:0,0"]).split("\n"))
    ),
    st.sampled_from(["vtt", "srt", "whatsapp", "csv", "mc", None]),
)
def test_no_jumble_of_lines_gives_a_traceback(tmp_path_factory, lines, format):
    path = tmp_path_factory.getbasetemp() / "jumble"
    path.write_text("\n".join(lines), "utf-8")
    with suppress(UserError):
        assert read(path, format=format)
