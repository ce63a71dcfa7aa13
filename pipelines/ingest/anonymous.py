"""The names that sites show in place of an author's. Many people share each, so it is nobody's id."""

import argparse
from collections.abc import Mapping, Sequence
from functools import lru_cache

import pyarrow as pa
import pyarrow.compute as pc

from pipelines.ingest.known import known

PLACEHOLDERS = tuple(known("values")["anonymous"])
_MOST_NAMES, _SHOWN = 200, 5  # The names travel in the job graph.


def parse_names(text: str) -> tuple[str, ...]:
    given = [name for part in text.split(",") if (name := " ".join(part.split()))]
    if len(given) > _MOST_NAMES:
        raise argparse.ArgumentTypeError(f"{len(given):,} names are over the limit of {_MOST_NAMES}")
    if given == ["none"]:
        return ()
    return tuple(dict.fromkeys(own for name in given for own in (PLACEHOLDERS if name == "default" else [name])))


def find_placeholders(users: pa.Array, names: Sequence[str]) -> pa.Array:
    """For each user, the one of `names` that it is, in any letter case. Null for the others."""
    if users.null_count == len(users):
        return users
    listed, lower_case = _arrays_of(tuple(names))
    return listed.take(pc.index_in(pc.utf8_lower(users), lower_case))


@lru_cache(maxsize=8)
def _arrays_of(names: tuple[str, ...]) -> tuple[pa.Array, pa.Array]:
    listed = pa.array(names, pa.string())
    return listed, pc.utf8_lower(listed)


def describe_placeholders(counts: Mapping[str, int]) -> list[str]:
    """One line, if there were any."""
    names = sorted(counts, key=lambda name: (-counts[name], name))
    listed = ", ".join(f"{name!r} ({counts[name]:,})" for name in names[:_SHOWN]) + ", ..." * (len(names) > _SHOWN)
    return [f"Read as anonymous, not as users: {listed}. --anonymous_users none keeps them as users."] * bool(names)
