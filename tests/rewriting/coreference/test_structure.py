"""Name replacement by turn structure: the wording, the rules, the thresholds and real scenes."""

import json
import logging
import runpy
import time

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import tiny
from dialsumm.config.rewriting import CorefSettings
from dialsumm.dialogue import Dialogue, Turn
from dialsumm.io.transcripts.turns import parse_turns
from dialsumm.rewriting.coreference.cast import name_in
from dialsumm.rewriting.coreference.chains import Link, gather, replacements
from dialsumm.rewriting.coreference.resolver import Resolver
from dialsumm.rewriting.coreference.structure import PRECISIONS
from dialsumm.rewriting.edits import edited, splice
from dialsumm.rewriting.english.inflection import name_edit
from dialsumm.rewriting.english.pronouns import find_pronouns

STRUCTURE = CorefSettings(resolver="structure")
EVERYTHING = CorefSettings(resolver="structure", threshold_many=0, threshold_few=0)


def resolve(dialogue):
    resolved = Resolver(STRUCTURE, torch.device("cpu")).resolve([dialogue])
    return json.loads(json.dumps(resolved))[0]


def replaced(text, settings=EVERYTHING):
    dialogue = Dialogue("1", parse_turns(text))
    return str(edited(dialogue, replacements(resolve(dialogue), settings)))


def as_kim(text):
    return splice(text, filter(None, (name_edit(text, p, "Kim") for p in find_pronouns(text))))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I'll call, im late and I’m sorry", "Kim will call, Kim is late and Kim is sorry"),
        ("I am here. I really like it", "Kim is here. Kim really likes it"),
        ("i try, I go, I wanna see", "Kim tries, Kim goes, Kim wants to see"),
        ("I saw it. I put it there. I can go", "Kim saw it. Kim put it there. Kim can go"),
        ("I'd left, I'd go, ive won", "Kim had left, Kim would go, Kim has won"),
        ("Do you want it? Did you go?", "Does Kim want it? Did Kim go?"),
        ("you don't care, r u ok? you were late", "Kim doesn't care, is Kim ok? Kim was late"),
        ("Why don't you come?", "Why doesn't Kim come?"),
        ("nice to have you here", "nice to have Kim here"),
        ("we will let you know soon", "we will let Kim know soon"),
        ("we'll call you back", "we'll call Kim back"),
        ("hope you like the book you have", "hope Kim likes the book Kim has"),
        ("Tom and I have a car", "Tom and Kim have a car"),
        ("ur late and ur dog is mine", "Kim is late and Kim's dog is Kim's"),
        ("your not alone", "Kim is not alone"),
        ("Tell her that her cat is hers", "Tell Kim that Kim's cat is Kim's"),
        ("let her go, give her money", "let Kim go, give Kim money"),
        ("we saw her yesterday with her new car", "we saw Kim yesterday with Kim's new car"),
        ("He's late, she's got it", "Kim is late, Kim has got it"),
        ("he's made a cake, he's worried", "Kim has made a cake, Kim is worried"),
        ("İİİ, do you?", "İİİ, does Kim?"),
        ("mail my.name@a.org for my key", "mail my.name@a.org for Kim's key"),
        ("ok.I like it.You go...my turn", "ok.Kim likes it.Kim goes...Kim's turn"),
        ("the type I like, the part I can't do", "the type Kim likes, the part Kim can't do"),
        ("after class I went. May I?", "after class Kim went. May Kim?"),
        ("Tom I think so", "Tom Kim thinks so"),
        ("Can I at least go?", "Can Kim at least go?"),
        ("I, for one, can go", "Kim, for one, can go"),
    ],
)
def test_a_name_fits_its_sentence(text, expected):
    assert as_kim(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Thank you! You're welcome. See you",
        "It is, you know, late. I mean, oh my god",
        "I'm Kim. My name is Kim",
        "I hurt myself",
        "We told them. you guys and all of you",
        'Tom said "I know you" and left',
        "https://a.io/i/me?you=he <file_me> me@you.com i.e. a u-turn, he/she, he he",
        "a gold mine after World War I",
        "my.name@example.org me+bills@a.io tom.he@a.io tom@my.example.org My.Name@a.io",
        "about.me/tom, you.com, YOU.COM, my.cv.pdf, My.Account.org and a.io/?me",
        "Type I diabetes, a type I error, stage I is over, the Level I exam, act I opens",
        "Elizabeth I of England, Queen Mary I was, parts I and II, (i) first",
        "I, for one, am tired",
        "I (sadly) have none. You, however, are late. I - as ever - really need it",
        "I for one think so. I, Tom, the cook, am here",
    ],
)
def test_what_a_name_would_spoil_stays(text):
    assert as_kim(text) == text


def test_a_mail_address_calls_nobody():
    chat = "Sue: Hello.\nBob: Hi.\nAnn: Did you write to sales@sue.org?"
    assert replaced(chat).endswith("Did Bob write to sales@sue.org?")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ann: I miss you\nBob: Me too", "Ann: Ann misses Bob\nBob: Bob too"),
        ("#Person1#: Are you my guide?\n#Person2#: Yes", "Is #Person2# #Person1#'s guide?"),
        ("Customer: I need help\nAgent: What is your id?", "What is Customer's id?"),
        ("Ann Lee: I won\nBob Day: Ok", "Ann Lee: Ann won"),
        ("Ann Lee: I won\nAnn Day: Ok", "Ann Lee: Ann Lee won"),
        ("Dr. Lee: I won\nBob: Ok", "Dr. Lee: Dr. Lee won"),
        ("Ann: Hi\nBob: Are you in?\nann: I am", "Bob: Is Ann in?\nann: Ann is"),
        ("Rachel: Hi\nBob: Hi\nTom: Rach, are you in?", "Tom: Rach, is Rachel in?"),
        ("Ann: Hi\nBob: Hi\nTom: Are you in?", "Tom: Is Bob in?"),
        ("Me: I won\nBob: I lost", "Me: I won\nBob: Bob lost"),
        ("Ann: Hi\nAnn and Bob: I do", "Ann and Bob: I do"),
        ("Ann: Are you there?", "Ann: Are you there?"),
        ("I am nobody\nand you know it", "I am nobody\nand you know it"),
        ("Ann: Tom says he is late\nBob: Ok", "Tom says he is late"),
    ],
)
def test_turn_structure_names_the_person(text, expected):
    assert expected in replaced(text)


def test_a_guess_among_several_speakers_is_below_the_default_thresholds():
    text = "Ann: Hi\nBob: Hi\nTom: Are you in?"
    assert replaced(text, STRUCTURE) == text


@pytest.mark.parametrize(
    "text", ["用户: 我的 i phone 坏了\n客服: 您好", "Ola: Ala i Ewa idą, a my nie\nJan: Dobrze"]
)
def test_other_languages_stay_as_they_are(text, caplog):
    with caplog.at_level(logging.WARNING, "dialsumm"):
        assert replaced(text) == text
    assert "English pronouns only" in caplog.text


@pytest.mark.parametrize(
    ("mention", "name"),
    [
        ("Bob", "Bob"),
        ("rick", "Rick"),
        ("Mr. Smith 's", "Mr. Smith"),
        ("my old friend Bob", "Bob"),
        ("Bob , who called", "Bob"),
        ("Bob 's wife", ""),
        ("a friend of Bob", ""),
        ("Ann and Bob", ""),
        ("Someone", ""),
        ("Dinner", ""),
        ("'s", ""),
    ],
)
def test_the_name_in_a_mention(mention, name):
    assert name_in(mention.split()) == name


@pytest.mark.parametrize(
    ("count", "probability", "replaces"),
    [(5, 0.5, True), (5, 0.49, False), (4, 0.79, False), (4, 0.8, True)],
)
def test_the_papers_thresholds(count, probability, replaces):
    dialogue = Dialogue("1", (Turn("Ann", "Ann", "he left. " * count),))
    links = [Link(0, each, "Bob", probability) for each in find_pronouns("he left. " * count)]
    assert len(replacements(gather(dialogue, links), CorefSettings())[0]) == count * replaces


WORDS = "I i'm you u ur do are don't have her he's my me like really and to Ann , ? \" İ 😀 我 \n _"
TEXTS = st.lists(st.sampled_from(WORDS.split(" ")), max_size=12).map(" ".join)
TURNS = st.builds(Turn, st.sampled_from(["Ann", "Bob Day", "#Person1#", ""]), st.just(""), TEXTS)
DIALOGUES = st.builds(Dialogue, st.just("1"), st.lists(TURNS, max_size=6).map(tuple))
SHARES = st.floats(0, 1)


@given(DIALOGUES)
def test_only_pronouns_and_their_verbs_change(dialogue):
    edits = replacements(resolve(dialogue), EVERYTHING)
    after = edited(dialogue, edits)
    for old, new, changes in zip(dialogue.turns, after.turns, edits, strict=True):
        assert new.speaker == old.speaker
        restored = new.text
        for start, end, text, _ in changes:
            assert restored[start:].startswith(text)
            restored = restored[:start] + old.text[start:end] + restored[start + len(text) :]
            assert any(start <= pronoun.start < end for pronoun in find_pronouns(old.text))
            assert not set(old.text[start:end]) & set(',?"İ😀我\n_')
        assert restored == old.text


@given(DIALOGUES, st.tuples(SHARES, SHARES).map(sorted), st.tuples(SHARES, SHARES).map(sorted))
def test_raising_a_threshold_never_adds_a_replacement(dialogue, many, few):
    resolved = resolve(dialogue)
    low, high = (
        replacements(resolved, CorefSettings(threshold_many=many[i], threshold_few=few[i]))
        for i in (0, 1)
    )
    assert all(set(fewer) <= set(more) for more, fewer in zip(low, high, strict=True))


def test_time_grows_with_the_length_of_a_turn_and_no_faster():
    def seconds(repeats):
        text = "I think you do " * repeats + "a" * 20 * repeats + " “<" * repeats
        started = time.process_time()
        resolve(Dialogue("1", (Turn("Ann", "", text), Turn("Bob", "", "Ok"))))
        return time.process_time() - started

    seconds(1)
    assert seconds(3200) < 20 * seconds(400)


def test_the_bundled_sample_gets_names():
    dialogues = tiny.ENGLISH[:20]
    assert sum(any(replacements(resolve(each), STRUCTURE)) for each in dialogues) >= 15


@pytest.fixture(scope="module")
def benchmark():
    return runpy.run_path(str(tiny.ROOT / "benchmarks" / "names.py"))


def test_each_rules_probability_is_its_precision_on_gum(real_data, benchmark):
    counts = benchmark["rule_counts"](real_data / "coreference" / "gum")
    assert {rule: round(right / made, 2) for rule, (right, made) in counts.items()} == PRECISIONS


def test_nine_in_ten_names_are_right_on_friends(real_data, benchmark):
    path = real_data / "coreference" / "friends" / "character-identification-dev.json"
    tally = benchmark["friends_counts"](path, STRUCTURE)["all"]
    assert tally["right"] >= 0.9 * tally["replaced"] > 1000
