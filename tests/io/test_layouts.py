"""Fixed layouts keep any speaker, and text in an unknown layout is refused."""

import html
import time
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dialsumm import UserError, read
from dialsumm.io.transcripts.turns import parse_turns
from dialsumm.text import tidy

CUE = "{n}\n00:00:1{n}.000 --> 00:00:1{n}.900\n"
MEET_END = "\n\nThis editable transcript was computer generated and might contain errors."
# What stands above the messages, each message, and what stands below them.
LAYOUTS = {
    "zoom cloud": ("", "00:07:1{n}\t{name}:\t{text}\n", ""),
    "zoom saved": ("", "14:07:1{n} From {name} to Everyone:\n\t{text}\n", ""),
    "zoom dated": ("", "2025-05-06 14:07:1{n} From {name} To Cy (direct message):\n\t{text}\n", ""),
    "zoom old": ("", "14:07:1{n}\t From  {name} : {text}\n", ""),
    "zoom captions": ("", "[{name}] 14:07:1{n}\n{text}\n\n", ""),
    "zoom vtt": ("WEBVTT\n\n", CUE + "{escaped}: {text}\n\n", ""),
    "teams vtt": ("WEBVTT\n\n", CUE + "<v {escaped}>{text}</v>\n\n", ""),
    "webex vtt": ("WEBVTT\n\n", CUE.replace("\n", ' "{name}" (7)\n', 1) + "{text}\n\n", ""),
    "teams": (
        "Choir: tour-20250506_140700-Meeting Recording\nMay 6, 2025, 2:07PM\n4m 2s\n\n"
        "Cy started transcription\n",
        "\n{name}   0:1{n}\n{text}\n",
        "\nCy stopped transcription\n",
    ),
    "teams old": ("", "0:0:{n}.0 --> 0:0:{n}.90\n{name}\n{text}\n", ""),
    "teams padded": ("", "00:00:0{n}.000 --> 00:00:0{n}.900\n{name}\n{text}\n\n", ""),
    "otter": ("", "{name}  0:1{n}\n{text}\n\n", "Transcribed by https://otter.ai\n"),
    "meet": (
        "May 6, 2025\nChoir: tour - Transcript\n",
        "00:0{n}:00\n\xa0\n{name}: {text}\n",
        "Transcription ended after 00:09:00" + MEET_END,
    ),
    "meet old": (
        f"Choir (2024-05-06 14:07 GMT+2) - Transcript\nAttendees\nCy, Di\nTranscript{MEET_END}\n",
        "{name}: {text}\n",
        "Meeting ended after 00:09:00 👋\n",
    ),
    "meet notes": (
        "# Notes\n" + "Decision: we go\n" * 9 + "## Choir \\- Transcript\n\n### 00:00:00\n\n",
        "**{name}:** {text}  \n",
        f"### Transcription ended after 00:09:00{MEET_END}",
    ),
    "meet translated": (
        "6 mai 2025\nChorale - Transcription\n00:00:00\n",
        "{name}: {text}\n",
        "Transcription terminée après 00:09:00\n\nCette transcription peut contenir des erreurs.\n",
    ),
    "whatsapp android": ("6/5/25, 14:06 - Cy left\n", "6/5/25, 14:1{n} - {name}: {text}\n", ""),
    "whatsapp ios": ("", "\ufeff[06.05.25, 14:07:1{n}] {name}: {text}\n", ""),
    "kakaotalk": (
        "Chats with Cy\nDate Saved : May 7, 2025, 9:00 AM\n\nMay 6, 2025, 2:07 PM\n",
        "May 6, 2025, 2:1{n} PM, {name} : {text}\n",
        "",
    ),
}
ODD_NAMES = [
    *("iPhone de jo", "jo (she/her)", "Jo (pronouns: they)", "Lee, Jo; PhD", "Jo | Alto | East"),
    *("Note", "Music", "Monday", "AM", "12345", "+44 7700 900123", "🎻", "?", "jo@example.org"),
    *('Jo "Red" Lee', "Jo 6'2\"", "[EU] Jo", "Jo - choir", "R&D <east>", "Room 10:30", "a = b"),
    *(
        "the lady who sits by the door and never speaks",
        "合唱团第二声部负责人",
        "جو لي",
        "From Jo",
        "jo",
    ),
]
# In most layouts a colon ends the name. WhatsApp puts a tilde before a stranger's.
LETTERS = st.characters(categories=["L", "N", "P", "S"], exclude_characters=":：~")
WORDS = st.lists(st.text(LETTERS, min_size=1, max_size=9), min_size=1, max_size=7).map(" ".join)
NAMES = st.sampled_from(ODD_NAMES) | WORDS.map(tidy)


def turns(path, text=None, **options):
    if text is not None:
        path.write_text(text, "utf-8", newline="\r\n")
    [dialogue] = read(path, **options)
    return [(turn.speaker, turn.text) for turn in dialogue.turns]


def written(layout, said):
    above, message, below = LAYOUTS[layout]
    fields = ({"name": name, "escaped": html.escape(name), "text": text} for name, text in said)
    return above + "".join(message.format(n=n, **each) for n, each in enumerate(fields)) + below


@pytest.mark.parametrize("layout", LAYOUTS)
@settings(max_examples=40)
@given(name=NAMES, place=st.integers(0, 3))
def test_any_name_survives_though_it_speaks_once(tmp_path_factory, layout, name, place):
    said = [("Ann Lee", "Who drives?"), ("Bob", "The plan: by bus"), ("Ann Lee", "At 10:30")]
    said.insert(place, (name, "Not me."))
    assert turns(tmp_path_factory.getbasetemp() / "a.txt", written(layout, said)) == said


@pytest.mark.parametrize("layout", LAYOUTS)
def test_odd_names_survive_with_no_plain_one_beside_them(tmp_path, layout):
    for first in range(0, len(ODD_NAMES), 2):
        said = [(name, "Yes.") for name in ODD_NAMES[first : first + 2] * 2]
        assert turns(tmp_path / "a.txt", written(layout, said)) == said


@pytest.mark.parametrize("layout", ["zoom cloud", "zoom saved", "zoom captions", "teams", "otter"])
def test_a_name_may_hold_a_colon_where_no_colon_ends_it(tmp_path, layout):
    said = [("Ann", "Hi"), ("Host: back to school", "Welcome"), ("Bob", "Hi")]
    assert turns(tmp_path / "a.txt", written(layout, said)) == said


@pytest.mark.parametrize("layout", [n for n in LAYOUTS if "meet" not in n and "vtt" not in n])
def test_a_message_s_own_lines_name_no_speaker(tmp_path, layout):
    said = [("Ann", "Costs\nBus: 90\nHall: 40\nBus: 10\nleave at 10:30"), ("Bob", "Fine")]
    assert turns(tmp_path / "a.txt", written(layout, said)) == said


def test_a_string_is_split_by_its_layout_and_keeps_its_title():
    text = "Tour\n" + written("zoom cloud", [("Ann", "See\nMap: here"), ("jo lee", "No")])
    assert list(map(str, parse_turns(text))) == ["Tour", "Ann: See\nMap: here", "jo lee: No"]


@pytest.mark.parametrize("layout", ["zoom cloud", "otter", "whatsapp ios"])
def test_messages_pasted_into_free_text_take_no_turn_from_it(tmp_path, layout):
    pasted = written(layout, [("Cy", "a"), ("Di", "b"), ("Cy", "c")])
    said = turns(tmp_path / "a.txt", f"Ann: Look\n{pasted}Bob: Oh", format="text")
    assert (said[0][0], said[-1]) == ("Ann", ("Bob", "Oh"))


def test_a_heading_that_was_edited_by_hand_still_starts_a_turn(tmp_path):
    text = "Ann  0:03\nHi\n\njo lee 0:09\nYo\n\nAnn  0:12\nSo"
    assert turns(tmp_path / "a.txt", text) == [("Ann", "Hi"), ("jo lee", "Yo"), ("Ann", "So")]


@pytest.mark.parametrize(
    "text",
    [
        "Length\t45:10\nAnn: a\nBob: so: b\nAnn: c",
        "00:00:01\tAnn\ta\n00:00:02\tBob\tso: b\n00:00:03\tAnn\tc",
    ],
)
def test_one_line_that_looks_like_a_layout_does_not_make_one(tmp_path, text):
    assert turns(tmp_path / "a.txt", text)[-3:] == [("Ann", "a"), ("Bob", "so: b"), ("Ann", "c")]


def test_a_broken_line_of_zoom_s_chat_is_given_to_nobody(tmp_path, caplog):
    text = written("zoom cloud", [("Ann", "a")]) + '00:07:20\t"Lee, Jo:"\tb\n'
    assert turns(tmp_path / "a.txt", text) == [("Ann", "a")]
    assert "line 2: nobody says" in caplog.text


def test_irc_s_notices_are_reported_with_their_lines(tmp_path, caplog):
    log = "--- Log opened\n14:07 <@jo_> hi\n14:08 -!- cy has quit: bye\n14:09 < di|away> gone?\n"
    assert turns(tmp_path / "a.log", log) == [("jo_", "hi"), ("di|away", "gone?")]
    assert 'line 3: nobody says "14:08 -!- cy has quit: bye"' in caplog.text
    log = "<jo> hi\n*** cy has quit\n<di> gone?"
    assert turns(tmp_path / "a.log", log) == [("jo", "hi"), ("di", "gone?")]


@pytest.mark.parametrize(
    "start",
    [
        "\u200f٦\u200f/٥\u200f/٢٠٢٥، ٢:٠٧ م - ",
        "[۱۴۰۴/۲/۱۶،\u200f ۱۴:۰۷:۱۰] ",
        "६/५/२५, दोपहर २:०७ - ",
        "৬/৫/২৫, ২:০৭ PM - ",
        "6/5/68 14:07 น. - ",
        "2025. 5. 6. 오후 2:07 - ",
        "2025년 5월 6일 오후 2:07 - ",
        "2025/5/6 晚上8:07 - ",
        "2025-05-06 14 h 07 - ",
        "[2025-05-06 14 h 07 min 10 s] ",
        "06/05/2025 à 14:07 - ",
        "06.05.25 um 14:07 Uhr - ",
        "06.05.25, 2:07 nachmittags - ",
        "6.5.2025 klo 14.07 - ",
        "6.05.25 г., 14:07 ч. - ",
        "6/5/25, 2:07 de la madrugada - ",
        "6.05.2025 ÖS 2:07 - ",
        "14:07, 06/05/2025 - ",
        "[2:07 PM, 5/6/2025] ",
        "5/6/15, 2:07:10 PM: ",
        "06.05.15 14:07:10: ",
    ],
)
def test_whatsapp_in_any_locale(tmp_path, start):
    text = f"{start}Cy left\n{start}jo lee: hi\nPlan: none\n{start}Bob: so: yes\n"
    assert turns(tmp_path / "a.txt", text) == [("jo lee", "hi\nPlan: none"), ("Bob", "so: yes")]


def test_a_dated_log_is_not_cut_at_a_later_colon_or_dash(tmp_path):
    text = "2025-05-06 14:07:10 Ann: so: yes\n2025-05-06 14:08:10 Bob: no - why: cost\n"
    assert turns(tmp_path / "a.txt", text) == [("Ann", "so: yes"), ("Bob", "no - why: cost")]


@pytest.mark.parametrize(
    ("text", "speakers"),
    [
        ("Ann: Ready?\nLink: Yes.\nAnn: Go.\nLink: Now?", ["Ann", "Link"] * 2),
        ("Ann: Look\nLink: example.org\nBob: Oh", ["Ann", "Bob"]),
        ("Jo | Alto | East Side: Hi\nAnn: Hi\nJo | Alto | East Side: So", [..., "Ann", ...]),
        ("[10:30] Ann: Go?\n[10:31] jo lee: No.\n[10:32] Bob: Yes.", ["Ann", "jo lee", "Bob"]),
        ("Ann: Dates\n2025-05-06: bus\nx = y: z\nBob: Oh", ["Ann", "Bob"]),
    ],
)
def test_in_free_text_a_speaker_recurs_or_has_a_time(text, speakers):
    expected = ["Jo | Alto | East Side" if name is ... else name for name in speakers]
    assert [turn.speaker for turn in parse_turns(text)] == expected


def captions(*cues):
    return "WEBVTT\n\n" + "".join(CUE.format(n=n) + f"{cue}\n\n" for n, cue in enumerate(cues))


@pytest.mark.parametrize(
    ("cues", "words"),
    [
        ((" \na <c>b</c>", "a b\n ", "a b\nc<00:00:12.500> d", "c d\n ", "c d\ne"), "abcde"),
        (("a", "a\nb", "a\nb\nc", "b\nc\nd"), "abcd"),
        (("a", "a b", "a b c", "d", "d e"), "abcde"),
        (("a", "a\n ", "a\na", "a\n ", "a\nb"), "aab"),
        (("a", "a", "a", "b"), "aaab"),  # which do not roll
        (("a", "a b", "c", "d"), "aabcd"),
    ],
)
def test_rolling_captions_once_each(tmp_path, cues, words):
    said = turns(tmp_path / "a.vtt", captions(*cues))
    assert [word for _, text in said for word in text.split()] == list(words)


@pytest.mark.parametrize("name", ["a.vtt", "a.srt"])
def test_a_cue_s_text_may_stand_below_a_blank_line(tmp_path, caplog, name):
    text = captions("\nAnn: Hi\nthere", "", "\n\nBob: Bye")
    text = text if name == "a.vtt" else text.removeprefix("WEBVTT\n\n").replace(".", ",")
    assert turns(tmp_path / name, text) == [("Ann", "Hi there"), ("Bob", "Bye")]
    assert "nobody" not in caplog.text


def test_zoom_s_cues_without_a_name_continue_the_turn(tmp_path):
    text = captions("jo lee: a", "b", "c", "d", "cy: e", "f", "jo lee: g")
    assert turns(tmp_path / "a.vtt", text) == [
        ("jo lee", "a b c d"),
        ("cy", "e f"),
        ("jo lee", "g"),
    ]
    text = captions("Welcome.", "here is the thing: no", "That is all.")
    assert {speaker for speaker, _ in turns(tmp_path / "a.vtt", text)} == {""}


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ('Tiers\n\nitem [1]:\n  name = "Ann"\n  text = "hi"\nitem [2]:\n  xmin = 0', 4),
        ("Saved: today\n6 May 2025 (14:07) Ann ~ hi\n6 May 2025 (14:08) Bob ~ yo", 2),
        ("2:07:10 PM: Ann: hi\n2:07:20 PM: Bob: yo\n2:07:30 PM: Ann: so", 1),
        ("Club: choir\n[06-May-25 02:07 PM] jo#1\nhi\n[06-May-25 02:08 PM] cy#2\nyo", 2),
        ("May 6, 2025  2:07:10 PM\nAnn\nhi\nMay 6, 2025  2:08:10 PM\nMe\nyo", 1),
        ('"6/5/25"," 14:07 - Ann: hi"\n"6/5/25"," 14:08 - Bob: yo"', 1),
        ("Ann | hi\nBob | yo\nAnn | so", 1),
        ("Call\nAnn\nhi there\nBob\nyo\nAnn\nso\nBob\nno", 2),
        ('<?xml version="1.0"?>\n<u who="Ann">hi</u>\n<u who="Bob">yo</u>', 1),
    ],
)
def test_an_unknown_layout_is_refused_and_the_advice_forces_it(tmp_path, text, line):
    with pytest.raises(UserError, match=f"line {line}: .* not supported.*--format text"):
        turns(tmp_path / "a.txt", text)
    forced = " ".join(f"{name}: {said}" for name, said in turns(tmp_path / "a.txt", format="text"))
    assert all(word in forced for word in text.split())


def test_a_format_whose_keys_look_like_speakers_is_refused(tmp_path):
    with pytest.raises(UserError, match="the known formats are"):
        turns(tmp_path / "a.ass", "Title: Tour\nDialogue: 0,0:00:01.00,0:00:02.00,Main,Ann,hi")


@pytest.mark.parametrize(
    "text",
    [
        "We leave at 10:30.\nThe bus is back at 18:00.\nBring lunch",
        "10:30 is when we leave.\nBring lunch.",
        "Today we sing.\nChapter 1 is short.\nChapter 2 is long.",
        "Thanks.\nWe did it.\nThanks.",
        "大家好。\n今天十点出发。",
    ],
)
def test_a_monologue_reads(tmp_path, text):
    assert turns(tmp_path / "a.txt", text) == [("", line) for line in text.split("\n")]


@pytest.mark.parametrize(
    "piece", [" ", "\n", "\t", "(", ' "', "1:1", " to ", " - ", "-->", "\n1:11"]
)
def test_no_run_of_signs_takes_long(tmp_path, piece):
    began = time.process_time()
    for start in ("14:07:10 From a", "6/5/25, 14:07 - a: b\n6/5/25, 14:07 - a", captions("a")):
        (tmp_path / "a.txt").write_text(start + piece * 20_000 + "x")
        with suppress(UserError):
            read(tmp_path / "a.txt")
    assert time.process_time() - began < 5


@pytest.mark.parametrize("layout", ["zoom cloud", "otter", "whatsapp android"])
def test_a_code_fence_round_a_transcript_is_no_speech(tmp_path, layout):
    said = [("Ann", "Hi"), ("Bob", "Yo")]
    assert turns(tmp_path / "a.md", f"```text\n{written(layout, said)}```\n") == said


def test_a_typed_title_names_no_speaker():
    text = "Title: Tour\nParticipants: Ann, Bob\nAnn: Hi\nBob: Yo"
    assert [turn.speaker for turn in parse_turns(text)] == ["", "", "Ann", "Bob"]
