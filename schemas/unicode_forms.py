"""Unicode normalisation in linear time, for text of any length."""

import unicodedata
from itertools import pairwise
from typing import Literal

import regex

# As many as Unicode's stream-safe format allows on one letter. The last two are letters that decompose into marks.
_HEAP_OF_MARKS = regex.compile(r"[\p{M}\uff9e\uff9f]{30}")


def normalised(form: Literal["NFC", "NFKD"], text: str) -> str:
    """Return `unicodedata.normalize` of the text, taken in pieces that are cut after every 30 combining marks in a row.

    That function sorts a letter's marks in quadratic time, so a letter with thousands of them would stall it.
    """
    if text.isascii() or (form == "NFC" and unicodedata.is_normalized(form, text)):
        return text
    cuts = [0, *(heap.end() for heap in _HEAP_OF_MARKS.finditer(text)), len(text)]
    return "".join(unicodedata.normalize(form, text[start:end]) for start, end in pairwise(cuts))
