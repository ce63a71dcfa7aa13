"""The words around a possible score. Each has a category, so that what is learnt of "Yelp" holds for "Expedia"."""

import re
import tomllib
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

_TOKEN = re.compile(
    r"""\d+(?:[.,]\d+)?(?:(?:\ ?/\ ?|\ out\ of\ )\d+)?   # A number, or another score
      | \w+\.com\b | [^\W\d]+?(?=n't\b) | n't\b | '(?:s|d|m|re|ve|ll)\b | [^\W\d]+
      | (?<!\w)-+ | -+(?![a-z])                          # A dash, but no hyphen
      | \.+ | [!?]+ | [^\w\s'-]""",
    re.VERBOSE | re.IGNORECASE,
)


class Word(NamedTuple):
    text: str  # In lower case.
    category: str
    is_capitalised: bool = False


EDGE = Word("", "edge")  # Of the sentence.


def split_words(text: str, *, backwards: bool = False) -> list[Word]:
    """Return the text's words, or with `backwards` the last first. EDGE ends the list, so it is never empty."""
    words = [_word(token) for token in _TOKEN.findall(text)]
    if backwards:
        words.reverse()
    elif words and words[-1].category == "stop":
        words.pop()  # Whether a sentence has its full stop says nothing of a score.
    return [*words, EDGE]


@lru_cache(maxsize=1 << 14)
def _word(token: str) -> Word:
    """Give a token its category: the one that words.toml lists, or else a guess from its spelling."""
    text = token.lower()
    if text[0].isdigit():
        category = "score" if "/" in text or "of" in text else "number"
        return Word(category, category)  # Its value is left out, so that a date reads the same on any day.
    if not text[0].isalpha() and text[0] != "'":  # A run of punctuation counts as one mark.
        text = ".." if text.startswith("..") else text[0]
    return Word(text, _categories().get(text) or _category_by_spelling(token), token.istitle())


def _category_by_spelling(token: str) -> str:
    text = token.lower()
    if not text[0].isalpha():
        return "symbol"
    if text.endswith(".com"):
        return "site"
    if text.endswith("ly"):
        return "adverb"
    if text.endswith("ed"):
        return "past"
    if token[0].isupper():
        return "name"
    return "plural" if text.endswith("s") and not text.endswith(("ss", "us")) else "word"


@cache
def _categories() -> dict[str, str]:
    listed = tomllib.loads(Path(__file__).with_name("words.toml").read_text(encoding="utf-8"))
    return {word: category for category, words in listed.items() for word in words.split()}
