"""Which reviews are copies, without Beam."""

import random
from datetime import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipelines.copies.matching import band_keys, copy_marks, find_groups, find_originals, group_members
from pipelines.text.analysis import TextRules, analyse
from pipelines.text.sentences import load_splitter

SHORT = "Boycott this place, the coffee is an insult! Paste this message everywhere."
LONG = (
    "They took my money for a yearly plan that I never asked for, and when I wrote to support nobody answered for "
    "three weeks. Then they closed my account without a word. Stay far away from this company."
)
CHINESE = "这家店的外卖等了两个小时才送到，米饭是凉的，菜里还有头发，打电话给客服也没有人接，再也不会点了"


def originals_of(texts, *, splits=None, dates=None, language="en"):
    """For each text, the place of the one that it repeats."""
    tokens = analyse(texts, [False] * len(texts), load_splitter(None), TextRules(language))[1]
    columns = {
        "review_id": [f"{row:06}" for row in range(len(texts))],
        "split": pa.array(splits or [0] * len(texts), pa.int8()),
        "date": pa.array(dates or [None] * len(texts), pa.timestamp("ms")),
    }
    reviews = pa.table(columns)
    groups = find_groups(band_keys(reviews, tokens)).drop_null()
    originals = find_originals(group_members(reviews, tokens, groups))
    marks = copy_marks(reviews, originals.filter(originals["key"].is_valid()))
    return [original and int(original) for original in marks["copy_of"].to_pylist()]


@pytest.mark.parametrize(
    ("text", "copy"),
    [
        (SHORT, SHORT),
        (SHORT, "BOYCOTT this place - the coffee is an insult!!! 😡 paste this message <b>everywhere</b>"),
        (f"{SHORT} #17", f"{SHORT} #18"),
        (LONG, LONG.replace("three", "five")),
        (LONG, f"Hello all. {LONG} Regards, Ann"),
        (" ".join(f"word{number}" for number in range(900)), " ".join(f"word{number}" for number in range(50, 900))),
        (CHINESE, f"{CHINESE}！差评"),
    ],
)
def test_a_long_text_is_a_copy_exactly_or_nearly(text, copy):
    assert originals_of([text, "Fine.", *[copy] * 4]) == [None, None, 0, 0, 0, 0]


def test_one_copy_is_enough_only_where_the_text_is_too_long_for_a_coincidence():
    assert originals_of([LONG, LONG, *[SHORT] * 4]) == [None, 0, None, None, None, None]


def test_held_out_reviews_make_no_copy_in_train():
    assert originals_of([SHORT] * 6, splits=[0, 0, 2, 2, 2, 2]) == [None, None, 0, 0, 0, 0]


@pytest.mark.parametrize(
    "texts",
    [
        ["Great!"] * 500,
        ["Very good app, I like it very much"] * 9,
        ["味道很好，送餐很快，下次还会再来"] * 9,
        ["good " * 30] * 9,
        ["👍" * 30, "👍" * 30, "..."],
        [
            f"We came to this hotel for a wedding. The price was {word}."
            for word in ("steep", "fair", "low", "high", "fine", "right")
        ],
        [LONG, f"{LONG[:100]} but in the end a kind person rang me, gave all of it back, and added a free month."],
    ],
)
def test_people_may_agree(texts):
    assert originals_of(texts) == [None] * len(texts)


def test_a_campaign_that_varies_a_word_counts_nearly_once():
    draw, words = random.Random(0), LONG.split()
    places = [draw.randrange(len(words)) for _ in range(300)]
    texts = [" ".join([*words[:place], f"x{row}", *words[place + 1 :]]) for row, place in enumerate(places)]
    assert originals_of(texts).count(None) <= 3


def test_the_original_is_in_train_and_else_the_earliest():
    dates = [None, datetime(2024, 3, 1), datetime(2024, 2, 1), datetime(2024, 1, 1)]
    assert originals_of([LONG] * 4, splits=[0, 0, 0, 2], dates=dates) == [2, 2, None, 2]


@pytest.mark.parametrize(("corpus", "language"), [("takeaway_zh", "zh"), ("apps", "en")])
def test_real_short_reviews_are_seldom_copies(corpus, language, corpora):
    texts = pq.read_table(corpora / f"{corpus}.parquet")["text"].drop_null().to_pylist()
    assert originals_of(texts, language=language).count(None) > 0.995 * len(texts)
