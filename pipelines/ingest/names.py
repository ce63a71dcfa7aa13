"""What a column's name says of it. The patterns are in known/names.toml.

A *field* is something that Palate needs of a review, such as its text or rating.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from typing import Any

from pipelines.ingest.known import known
from pipelines.ingest.wording import is_question

FIELDS = ("text", "title", "rating", "user_id", "item_id", "item_name", "review_id", "date", "split")
FILENAME, FILE_SPLIT = "@filename", "@filename:split"  # The columns that a file's name gives.
# A name's rank for a field is the number of the first pattern in known/names.toml that it matches. 0 is the surest.
LISTED = 2  # Ranks below this are names that Palate lists. The others are guesses.
WEAK = 3  # Names from this rank on often stand for something else.
WEAKEST = 4  # Such as "Sentiment" for the rating.


@lru_cache(maxsize=1 << 12)
def normalise_name(name: str) -> str:
    """Return the form in which names are compared: "Review_Text" and "review text" are both "reviewtext"."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKD", name[:200].casefold()))


def column_number(column: str) -> int | None:
    """Return the index that a name such as `@3` stands for, from 0. None for any other name."""
    return int(column[1:]) - 1 if re.fullmatch(r"@[1-9][0-9]{0,3}", column) else None


def column_keys(names: Sequence[str]) -> list[str]:
    """Return a distinct key for each column: its name, or `@` and its number where that is blank or shared."""
    counts = Counter(names)
    return [name if name and counts[name] == 1 else f"@{number}" for number, name in enumerate(names, 1)]


@lru_cache(maxsize=1 << 14)
def rank_of_name(field: str, name: str) -> int | None:
    """Return how surely a name stands for a field, where 0 is the surest. None if it does not at all.

    A name that matches only without its doubled letters, such as "Ratting", gets the best rank that is not listed.
    """
    for number, pattern in enumerate(known("names")["fields"][field]):
        if normalise_name(name) and _compiled(pattern).fullmatch(normalise_name(name)):
            return number
    undoubled = re.sub(r"([a-z])\1", r"\1", normalise_name(name))
    is_misspelt = undoubled != normalise_name(name) and is_clear_name(field, undoubled)
    return LISTED if is_misspelt else None


def is_listed_name(field: str, name: str) -> bool:
    """Whether Palate lists the name for the field, so that it counts whatever the column holds."""
    found = rank_of_name(field, name)
    return found is not None and found < LISTED


def is_clear_name(field: str, name: str) -> bool:
    """Whether the name is a listed one for the field, or a guess that is not weak."""
    found = rank_of_name(field, name)
    return found is not None and found < WEAK


def named_fields(names: Sequence[str]) -> set[str]:
    """Return the fields that one of these names clearly stands for. Pros and cons together are the text."""
    found = {field for name in names for field in FIELDS if is_clear_name(field, name)}
    has_halves = all(any(is_called(half, name) for name in names) for half in ("pros", "cons"))
    return found | {"text"} if has_halves else found


def is_called(kind: str, name: str) -> bool:
    """Whether a name matches the pattern `kind`, such as "pros", in the table `other` of names.toml.

    A survey's question never does, since the patterns are meant for labels.
    """
    pattern = _compiled(known("names")["other"][kind])
    return pattern.fullmatch(normalise_name(name)) is not None and not is_question(name)


def known_layout(names: Iterable[str]) -> dict[str, Any]:
    """Return the entry of layouts.toml for the export that has this header, or else an empty one.

    An entry's `marks` are the names by which it is recognised, and the header must have them all.
    """
    header = set(map(normalise_name, names))
    entries: list[dict[str, Any]] = known("layouts")["layout"]
    for entry in entries:
        if header.issuperset(map(normalise_name, entry["marks"])):
            return entry
    return {}


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """Compile a pattern of names.toml, in which `<group>` stands for any word of that group, or its plural."""

    def any_word_of(placeholder: re.Match[str]) -> str:
        words = known("names")["groups"][placeholder[1]].split()
        return f"(?:(?:{'|'.join(map(normalise_name, words))})s?)"

    return re.compile(re.sub(r"<(\w+)>", any_word_of, pattern), re.VERBOSE)
