"""The exact checks: what a summary names or counts, and its dialogue lacks."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialsumm_eval import score
from dialsumm_eval.faithfulness.entities import Inventory


def lacks(said, sentence):
    return Inventory([("Ann", said), ("Tommy", "Fine.")]).lacks(sentence)


@pytest.mark.parametrize(
    ("said", "right", "wrong"),
    [
        ("five of them", "5", "6"),
        ("15 cats", "fifteen", "3"),
        ("one hundred and five", "105", "150"),
        ("25", "twenty-five", "twenty"),
        ("1,500 people", "1500", "150"),
        ("about 2k", "2,000", "20,000"),
        ("3.5 kg", "3,5", "5.3"),
        ("by 19:00", "7pm", "7am"),
        ("at 7 p.m.", "19:00", "19:30"),
        ("by 19:00", "7", "8"),
        ("half past seven", "7:30", "7:15"),
        ("at 630", "6.30", "6.45"),
        ("around noon", "12:00", "13:00"),
        ("20 bucks", "$20", "20 euros"),
        ("it is 20", "£20", "£30"),
        ("see you Mon", "Monday", "Friday"),
        ("on 12/05", "May", "June"),
        ("2019-05-12", "12.05.2019", "12.05.2018"),
        ("the twelfth", "12th", "13th"),
        ("三百二十块", "320元", "500元"),
        ("hello", "Tom", "Tim"),
        ("ask zoë", "Zoe", "Ben"),
        ("we flew to NY", "New York", "Los Angeles"),
        ("saw it on fb", "Facebook", "Twitter"),
        ("#Person1# said 3", "Person1", "Person3"),
    ],
)
def test_another_spelling_is_no_fault_and_another_value_is(said, right, wrong):
    assert lacks(said, f"Ann said {right}.") == ()
    assert lacks(said, f"Ann said {wrong}.") == (wrong,)


def test_only_a_given_name_or_a_day_counts_at_the_start_of_a_sentence():
    assert lacks("hello", "Everyone left with Mr. Ann and two friends.") == ()
    assert lacks("hello", "Robert left.") == ("Robert",)
    assert lacks("hello", "Sunday is free.") == ("Sunday",)


@given(
    st.lists(st.sampled_from([*"0719٣²¼.,:/-$ 万十", "pm", "half past ", "ſix", "k"])).map("".join)
)
def test_a_text_lacks_nothing_of_itself(text):
    assert lacks(text, text) == ()


def test_the_score_is_the_share_of_entities_and_needs_no_reference():
    dialogue = [("Ann", "I land on Mon at 19:00."), ("Bob", "See you.")]
    summaries = ["Ann lands on Monday at 8pm. Ann is glad.", "They will meet."]
    report = score(summaries, None, "entities", dialogues=[dialogue] * 2)
    assert report.per_example["entity_invented"] == [pytest.approx(100 / 3), None]
    assert report.legend["entity_invented"].lower_is_better
