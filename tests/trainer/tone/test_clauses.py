"""Cutting sentences into clauses, and telling short foreign texts from English. All texts are synthetic."""

import random

import pytest

from tests.trainer.tone.conftest import clauses_of

CUT = [
    ("en", "Fine cast, |dire script."),
    ("en", "Nice room |but noisy"),
    ("en", "The beds are soft |and the walls are thin."),
    ("en", "The view from the terrace was lovely, |the coffee that they served there was cold."),
    ("en", "Although it costs a small fortune these days, |we liked the food."),
    ("en", "Lovely pool - |pity about the bar; |odd staff"),
    ("en", "Tolle Lage, |aber sehr laut"),  # Too short for its language to be detected.
    ("de", "Schöne Zimmer, |unfreundliches Personal."),
    ("de", "Das Essen war gut |und der Wein war sauer."),
    ("es", "Buena comida, |mal servicio."),
    ("ru", "Хороший номер, |но очень шумно."),
    ("zh", "好吃，|但是送得太慢了"),
    ("zh", "味道很好,|分量太少"),
    ("ja", "部屋は広いが、|壁が薄い。"),
    ("ko", "음식은 맛있지만 |배달이 느려요"),
    ("th", "อาหารอร่อย |แต่บริการแย่"),
    ("fi", "Hyvä ruoka, |huono palvelu."),  # A language with no word lists.
]
WHOLE = [
    ("en", "I have nothing but praise for them."),
    ("en", "If you want a quiet, clean room, go elsewhere."),
    ("en", "Not a quiet, clean room."),
    ("en", "No soap, shampoo or towels."),
    ("en", "The food and the service were poor."),
    ("en", "The room was clean and was quiet."),
    ("en", "We had the suite, which was tiny."),
    ("en", "Clean, quiet, cheap."),
    ("en", "It took 3 - 4 days and cost 1,200 dollars."),
    ("en", "I liked it though."),
    ("de", "Ich finde es schade, dass es laut ist."),
    ("zh", "一共花了1,200块钱"),
    ("ja", "私たちは、駅の近くのホテルに泊まりました。"),
]


@pytest.mark.parametrize(("code", "marked"), [*CUT, *WHOLE])
def test_a_sentence_is_cut_between_opinions_and_nowhere_else(code, marked):
    texts = clauses_of((code, marked.replace("|", ""))).texts.to_pylist()
    assert texts == [part.rstrip() for part in marked.split("|")]


@pytest.mark.slow
def test_clauses_cover_any_sentence_and_do_not_depend_on_their_batch():
    draw = random.Random(0)
    parts = [
        ", ",
        "; ",
        " - ",
        " but ",
        " and ",
        " was ",
        "nothing",
        "é",
        "好吃",
        "，",
        "が、",
        "\x1f",
        " ",
        "1",
        "a b",
    ]

    def sentence():
        return "".join(draw.choices(parts, k=draw.randrange(12)))

    reviews = [(draw.choice(["en", "zh", "de"]), sentence(), sentence()) for _ in range(150)]
    together = clauses_of(*reviews)
    texts = together.texts.to_pylist()
    assert len(texts) > 2 * len(reviews) + 50
    assert texts == [text for review in reviews for text in clauses_of(review).texts.to_pylist()]
    rebuilt = [["", ""] for _ in reviews]
    for text, review, number, offset in zip(texts, together.reviews, together.numbers, together.offsets, strict=True):
        assert reviews[review][1 + number].startswith(text, offset)
        rebuilt[review][number] += text
    assert ["".join("".join(parts).split()) for parts in rebuilt] == [
        "".join("".join(review[1:]).split()) for review in reviews
    ]


def test_no_reviews_have_no_clauses():
    assert len(clauses_of().texts) == 0


def test_a_short_foreign_text_is_not_english():
    foreign = ["Die Lage war toll", "No funciona bien", "Trop cher", "Muito ruim", "Плохо", "جيد جدا"]
    english = ["Super", "Top hotel", "Nice", "No", "dont like it", "terible servis", "Bad pain", "5/5", "👍", "OK app"]
    languages = clauses_of(*(("en", text) for text in foreign + english)).languages
    assert (languages == "en").tolist() == [False] * len(foreign) + [True] * len(english)
