"""Ids that many share, and that so name nobody.

They are *placeholders*, such as "Anonymous", which sites show in place of an author, and rounded numbers.
"""

import argparse
import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.ingest.cells import as_mask, map_distinct, null_where
from pipelines.ingest.known import known
from schemas.arrays import BoolArray

PLACEHOLDERS = tuple(known("values")["anonymous"])
_MOST_NAMES = 200  # The names travel in the job graph.
_SCIENTIFIC = re.compile(r"-?[1-9](?:[.,](?P<decimals>[0-9]+))?[Ee]\+(?P<exponent>[0-9]{2,3})")


def parse_names(text: str) -> tuple[str, ...]:
    """Parse --anonymous_users: names between commas, where "default" stands for the known ones. Or "none"."""
    given = [name for part in text.split(",") if (name := " ".join(part.split()))]
    if len(given) > _MOST_NAMES:
        raise argparse.ArgumentTypeError(f"{len(given):,} names are over the limit of {_MOST_NAMES}")
    if given == ["none"]:
        return ()
    names: list[str] = []
    for name in given:
        names += PLACEHOLDERS if name == "default" else [name]
    return tuple(dict.fromkeys(names))


def find_placeholders(users: pa.Array, names: Sequence[str]) -> pa.Array:
    """For each user id, return the one of `names` that it equals in any letter case, or else null."""
    if users.null_count == len(users):
        return users
    listed, lower_case = _arrays_of(tuple(names))
    return listed.take(pc.index_in(pc.utf8_lower(users), lower_case))


@lru_cache(maxsize=8)
def _arrays_of(names: tuple[str, ...]) -> tuple[pa.Array, pa.Array]:
    """Return the names as Arrow arrays: as given, and in lower case."""
    listed = pa.array(names, pa.string())
    return listed, pc.utf8_lower(listed)


def are_rounded(ids: pa.Array) -> BoolArray:
    """Mark the ids that a spreadsheet has rounded. It saves a long number as 1.03531E+12, which many share."""

    def lacks_digits(number: str) -> bool:
        """Whether it is in scientific notation, with too few decimals to give every digit of the number."""
        match = _SCIENTIFIC.fullmatch(number)
        return bool(match and len(match["decimals"] or "") < int(match["exponent"]))

    if ids.null_count == len(ids):
        return np.zeros(len(ids), np.bool_)
    has_plus = as_mask(pc.match_substring(ids, "+"))  # Arrow rules out nearly every id, before Python sees it.
    if not has_plus.any():
        return np.zeros(len(ids), np.bool_)
    return as_mask(map_distinct(null_where(~has_plus, ids), lacks_digits, pa.bool_()))
