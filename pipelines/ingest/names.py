"""What a column's name says of it."""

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
LISTED = 2  # Ranks below this are names that Palate lists. The others are guesses.
WEAK = 3  # Names from this rank on often stand for something else.


@lru_cache(maxsize=1 << 12)
def plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKD", name[:200].casefold()))


def column_number(column: str) -> int | None:
    """The index that `@3` stands for."""
    return int(column[1:]) - 1 if re.fullmatch(r"@[1-9][0-9]{0,3}", column) else None


def column_keys(names: Sequence[str]) -> list[str]:
    """What to call each column: its name, or its number where that is blank or shared."""
    counts = Counter(names)
    return [name if name and counts[name] == 1 else f"@{number}" for number, name in enumerate(names, 1)]


@lru_cache(maxsize=1 << 14)
def rank(field: str, name: str) -> int | None:
    """How surely a name stands for a field. 0 is the surest."""
    for number, pattern in enumerate(known("names")["fields"][field]):
        if plain(name) and _compiled(pattern).fullmatch(plain(name)):
            return number
    undoubled = re.sub(r"([a-z])\1", r"\1", plain(name))  # As for "Ratting".
    is_misspelt = undoubled != plain(name) and rank(field, undoubled) in range(WEAK)
    return LISTED if is_misspelt else None


def named_fields(names: Sequence[str]) -> set[str]:
    """Those that some name plainly stands for."""
    found = {field for name in names for field in FIELDS if rank(field, name) in range(WEAK)}
    has_halves = all(any(is_called(half, name) for name in names) for half in ("pros", "cons"))
    return found | {"text"} if has_halves else found


def is_called(kind: str, name: str) -> bool:
    """`kind` is an entry of the table `other` in names.toml. A survey's question is of no kind."""
    return _compiled(known("names")["other"][kind]).fullmatch(plain(name)) is not None and not is_question(name)


def known_layout(names: Iterable[str]) -> dict[str, Any]:
    """The entry of layouts.toml that a header has, else an empty one."""
    have = set(map(plain, names))
    return next((entry for entry in known("layouts")["layout"] if have.issuperset(map(plain, entry["marks"]))), {})


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    def words(group: re.Match[str]) -> str:
        return f"(?:(?:{'|'.join(map(plain, known('names')['groups'][group[1]].split()))})s?)"

    return re.compile(re.sub(r"<(\w+)>", words, pattern), re.VERBOSE)
