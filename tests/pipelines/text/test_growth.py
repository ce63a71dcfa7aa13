"""Cleaning, and all else that reads a review's whole text, takes time in proportion to a text's length."""

import random
import re
import time

import pyarrow as pa
import pytest

from pipelines.text.residue import clean
from schemas import twins
from trainer.history.keys import text_keys

# What the rules look for, and pieces of it.
PIECES = [
    *"\\@.-+_/:,;()[]<>&#=!?%'\" \n\t$€x01aAr",
    *(
        "\u0301",
        "\u0316",
        "\u0f73",
        "\u0345",
        "\u200d",
        "\u1161",
        "ﾞ",
        "ｱ",
        "１",
        "\x1b",
        "\x1b[",
        "…",
        "😀",
        "好",
        "ж",
        "é",
    ),
    *(
        "Ã",
        "Ã©",
        "â€™",
        "Â ",
        "鈥",
        "&amp;",
        "&#769;",
        "&#790;",
        "amp;",
        "<a ",
        "</",
        "<!--",
        "<script>",
        "<b>",
        "<br/>",
    ),
    *("[img]", "[url=", "[/", "[b]", "_x000D_", "000", "1994", "555", " - ", "ext", ".com", "jo@", "Rp", "v"),
    *("(Translated by Google)", "(Original)", "Google", "Verified", "... More"),
]
KNOWN_UNITS = ["\u0301\u0316", "\u0301<b>\u0316", "&#769;&#790;", "\u0f73\u0f72", "a@a.", "1 ", "100 ", "1."]
KNOWN_UNITS += [" @example.com", "jo@example.com ", "4155550199 ", "Rp 1234567, "]
SHORT, GROWTH = 1_000, 16
# Linear time grows 16-fold and quadratic time 256-fold. CPU time, unlike the clock, hardly minds a busy machine.
MOST_SLOWDOWN = 4 * GROWTH


def generated_texts():
    """(Start, repeated unit, end): the start and the end switch on rules that a cheap sign guards."""
    draw = random.Random(0)
    units = PIECES + KNOWN_UNITS + ["".join(draw.choices(PIECES, k=draw.randint(2, 4))) for _ in range(300)]
    starts, ends = ["", "Ã© 4155550199 [b] <b> &amp; jo@", "é"], ["", "@example.com 4155550199 Google More"]
    return [(draw.choice([*starts, draw.choice(PIECES)]), unit, draw.choice(ends)) for unit in units]


def cpu_seconds(cleaner, text, tries):
    def once():
        started = time.thread_time()
        cleaner([text])
        return time.thread_time() - started

    return min(once() for _ in range(tries))


def grows_faster_than_linearly(cleaner, start, unit, end):
    def slowdown(length, tries):
        short, long = (start + unit * (size // len(unit)) + end for size in (length, length * GROWTH))
        return cpu_seconds(cleaner, long, tries) / max(cpu_seconds(cleaner, short, tries + 1), 1e-6)

    # A suspect is measured again with more care, so that one hiccup fails nothing.
    return slowdown(SHORT, tries=1) > MOST_SLOWDOWN and slowdown(2 * SHORT, tries=3) > MOST_SLOWDOWN


def test_cleaning_grows_linearly():
    assert [parts for parts in generated_texts() if grows_faster_than_linearly(clean, *parts)] == []


@pytest.mark.parametrize(("pattern", "is_quadratic"), [(r"\\+n", True), (r"(?<!\\)\\++n", False)])
def test_a_quadratic_rule_would_be_noticed(pattern, is_quadratic):
    assert grows_faster_than_linearly(lambda texts: re.sub(pattern, "", texts[0]), "", "\\", "") == is_quadratic


@pytest.mark.parametrize(
    "hashed",
    [lambda texts: twins.canonical_text(texts[0]), lambda texts: text_keys(pa.table({"text": texts}))],
    ids=["twin_key", "text_key"],
)
def test_hashing_grows_linearly(hashed):
    units = [*KNOWN_UNITS, "\u0301ﾞ"]
    assert [unit for unit in units if grows_faster_than_linearly(hashed, "é", unit, "")] == []
