"""The words of a header or an answer: finding listed ones among them, and showing a long header briefly."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import pairwise

from pipelines.ingest.known import known
from schemas.unicode_forms import normalised

WORD = re.compile(r"[\u0e00-\u0eff]{1,4}|[\u3040-\u9fff]{1,2}|[^\W\d_]+")  # Scripts without spaces go by length.
RATING_QUESTION_WORDS = ("overall", "satisfaction", "rating", "recommending", "recommended")  # Lists, for `mentions`.

_TOKEN = re.compile(r"[^\W\d_]+|\d+|[☹\U0001f600-\U0001f64f]")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff\uac00-\ud7af☹\U0001f600-\U0001f64f]")
_LONGEST_LABEL = 7  # In words. A longer header is a question or a statement.
_SHORT_NAME = 60  # In characters, as is the next.
_SHARED_START = 20


@lru_cache(maxsize=1 << 12)
def folded(text: str) -> str:
    """Return the text's words in lower case and without accents, one space apart. "StarRating" is two words."""
    text = _CAMEL_HUMP.sub(" ", text).casefold()
    if not text.isascii():
        letters = (letter for letter in normalised("NFKD", text) if not "\u0300" <= letter <= "\u036f")
        text = normalised("NFC", "".join(letters))
    return " ".join(_TOKEN.findall(text))


@cache
def word_list(name: str) -> re.Pattern[str]:
    """Return a pattern that finds, in `folded` text, the words of a list in questions.toml: "asking.overall", say.

    An entry that ends in * matches any word that starts so. Those in scripts without spaces match anywhere.
    """
    table, _, key = name.partition(".")
    spaced: list[str] = []
    unspaced: list[str] = []
    for entry in sorted(known("questions")[table][key].split(), key=len, reverse=True):
        pattern = folded(entry) + (r"\w*" if entry.endswith("*") else "")
        (unspaced if _UNSPACED.match(entry) else spaced).append(pattern)
    return re.compile("|".join([rf"\b(?:{'|'.join(spaced)})\b", *unspaced]))


def mentions(text: str, *lists: str) -> bool:
    """Whether a text has a word of any of these lists, which are in the table `asking` of questions.toml."""
    return any(word_list(f"asking.{name}").search(folded(text)) for name in lists)


@lru_cache(maxsize=1 << 12)
def is_question(header: str) -> bool:
    """Whether a header asks something of a respondent, or is a statement to agree with, and is no mere label."""
    if any(mark in header for mark in "?¿？؟"):
        return True
    words = len(WORD.findall(_CAMEL_HUMP.sub(" ", header)))
    return words > _LONGEST_LABEL or (words >= 3 and mentions(header, "prompts"))


def short_names(headers: Sequence[str]) -> list[str]:
    """Return a distinct short name for each header. A long one loses the start that it shares, and then its end."""
    headers = [" ".join(header.split()) for header in headers]
    shared_lengths = dict.fromkeys(headers, 0)  # By header: the longest start that it shares with another.
    for pair in pairwise(sorted(shared_lengths)):  # Sorted, a header lies beside the one that it shares most with.
        length = len(os.path.commonprefix(pair))  # noqa: RUF071 (They are not paths.)
        for header in pair:
            if length < len(header):  # Else nothing would be left of it.
                shared_lengths[header] = max(shared_lengths[header], length)
    names = [_shortened(header, shared_lengths[header]) for header in headers]
    counts = Counter(names)
    return [name if counts[name] == 1 else f"{name} (@{number})" for number, name in enumerate(names, 1)]


def _shortened(header: str, shared: int) -> str:
    """Shorten a long header, of which another header shares the first `shared` characters."""
    if len(header) <= _SHORT_NAME:
        return header
    if shared >= _SHARED_START:
        bracket = header.rfind("[", 0, shared)
        if bracket > 0 and header.endswith("]") and len(header) - bracket <= _SHORT_NAME:
            return header[bracket + 1 : -1]  # A row of a grid, as Google Forms writes it.
        word_start = header.rfind(" ", 0, shared) + 1
        cut = word_start if shared - word_start < _SHARED_START else shared  # Keep a whole word, unless it is long.
        header = "..." + header[cut:]
    return header if len(header) <= _SHORT_NAME else header[: _SHORT_NAME - 3].rstrip() + "..."
