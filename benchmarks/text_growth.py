"""Finds texts on which cleaning or hashing takes more than linear time, as a careless regular expression does.

    python -m benchmarks.text_growth

Run it after changing a rule that reads a review's whole text. It lists such texts, and fails if there is one.
"""

import random
import re
import sys
import time
from collections.abc import Callable
from typing import NamedTuple

import pyarrow as pa

from pipelines.text.residue import clean
from schemas import twins
from trainer.history.keys import text_keys

Step = Callable[[str], object]

# What the rules look for, and pieces of it.
PIECES = [
    *"\\@.-+_/:,;()[]<>&#=!?%'\" \n\t$€x01aAr",
    *"\u0301\u0316\u0f73\u0345\u200d\u1161ﾞｱ１\x1b",
    "\x1b[",
    *"…😀好жé",
    *("Ã", "Ã©", "â€™", "Â ", "鈥", "&amp;", "&#769;", "&#790;", "amp;"),
    *("<a ", "</", "<!--", "<script>", "<b>", "<br/>"),
    *("[img]", "[url=", "[/", "[b]", "_x000D_", "000", "1994", "555", " - ", "ext", ".com", "jo@", "Rp", "v"),
    *("(Translated by Google)", "(Original)", "Google", "Verified", "... More"),
]
KNOWN_UNITS = ["\u0301\u0316", "\u0301<b>\u0316", "&#769;&#790;", "\u0f73\u0f72", "a@a.", "1 ", "100 ", "1."]
KNOWN_UNITS += [" @example.com", "jo@example.com ", "4155550199 ", "Rp 1234567, "]
SHORT, GROWTH = 1_000, 16
# Linear time grows 16-fold and quadratic time 256-fold. CPU time, unlike the clock, hardly minds a busy machine.
MOST_SLOWDOWN = 4 * GROWTH


class Repetition(NamedTuple):
    """A text that repeats one unit. Its start and end switch on rules that a cheap sign guards."""

    unit: str
    start: str = ""
    end: str = ""

    def of_length(self, length: int) -> str:
        return self.start + self.unit * (length // len(self.unit)) + self.end


def generated_repetitions() -> list[Repetition]:
    draw = random.Random(0)
    units = PIECES + KNOWN_UNITS + ["".join(draw.choices(PIECES, k=draw.randint(2, 4))) for _ in range(300)]
    starts, ends = ["", "Ã© 4155550199 [b] <b> &amp; jo@", "é"], ["", "@example.com 4155550199 Google More"]
    return [Repetition(unit, draw.choice([*starts, draw.choice(PIECES)]), draw.choice(ends)) for unit in units]


def cpu_seconds(step: Step, text: str, tries: int) -> float:
    def once() -> float:
        started = time.thread_time()
        step(text)
        return time.thread_time() - started

    return min(once() for _ in range(tries))


def grows_faster_than_linearly(step: Step, repetition: Repetition) -> bool:
    def slowdown(length: int, tries: int) -> float:
        short, long = repetition.of_length(length), repetition.of_length(length * GROWTH)
        return cpu_seconds(step, long, tries) / max(cpu_seconds(step, short, tries + 1), 1e-6)

    # A suspect is measured again with more care, so that one hiccup fails nothing.
    return slowdown(SHORT, tries=1) > MOST_SLOWDOWN and slowdown(2 * SHORT, tries=3) > MOST_SLOWDOWN


def main() -> None:
    if not grows_faster_than_linearly(re.compile(r"\\+n").search, Repetition("\\")):
        sys.exit("A rule that is known to be quadratic went unnoticed, so these timings cannot be trusted.")
    to_hash = [Repetition(unit, start="é") for unit in [*KNOWN_UNITS, "\u0301ﾞ"]]
    steps: dict[str, tuple[Step, list[Repetition]]] = {
        "cleaning": (lambda text: clean([text]), generated_repetitions()),
        "twin_key": (twins.canonical_text, to_hash),
        "text_key": (lambda text: text_keys(pa.table({"text": [text]})), to_hash),
    }
    has_failed = False
    for name, (step, repetitions) in steps.items():
        slow = [repetition for repetition in repetitions if grows_faster_than_linearly(step, repetition)]
        print(f"{name}: {len(slow)} of {len(repetitions)} texts take more than linear time", *slow, sep="\n  ")
        has_failed |= bool(slow)
    sys.exit(1 if has_failed else 0)


if __name__ == "__main__":
    main()
