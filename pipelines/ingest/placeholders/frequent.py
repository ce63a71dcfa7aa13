"""Values that a large share of the rows have, found a chunk at a time."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, Self

import pyarrow as pa
import pyarrow.compute as pc


@dataclass(frozen=True)
class Frequent:
    """Finds the values that may have `share` of all rows (the heavy hitters), without counting every value.

    Each chunk allows a value half of that share of its rows, and keeps only the `excess` over that. A value with the
    whole share of all rows gathers an excess of at least the other half, however the rows were dealt. So few
    `candidates` remain, and a second pass can count those exactly.
    """

    share: float
    rows: int
    excess: Counter[str]

    @classmethod
    def of(cls, values: pa.ChunkedArray, share: float, rows: int) -> Self:
        """Count one chunk of `rows` rows, keeping only the values that pass half of `share` in it."""
        allowance = int(share / 2 * rows)
        counts = count_values(values, more_than=allowance)
        return cls(share, rows, Counter({value: count - allowance for value, count in counts.items()}))

    def __add__(self, other: "Frequent") -> "Frequent":
        return Frequent(self.share, self.rows + other.rows, self.excess + other.excess)

    def candidates(self) -> list[str]:
        """Return the values that may have `share` of all rows. None that has it is missed."""
        return [value for value, excess in self.excess.items() if excess >= self.share / 2 * self.rows]


def count_values(values: pa.ChunkedArray, more_than: int = 0) -> Counter[Any]:
    """Count each value that occurs over `more_than` times. Nulls are left out."""
    counts = pc.value_counts(values.drop_null())
    counts = counts.filter(counts.field("counts").to_numpy() > more_than)
    return Counter(dict(zip(counts.field("values").to_pylist(), counts.field("counts").to_pylist(), strict=True)))


def outstanding(counts: Counter[str], times: int) -> list[str]:
    """Return the two commonest values, or else the commonest, if they are `times` as common as the next.

    Otherwise return none: placeholders are few.
    """
    ranked = sorted(counts, key=lambda value: (-counts[value], value))
    for size in (2, 1):
        leaders, others = ranked[:size], ranked[size:]
        if not others or counts[leaders[-1]] >= times * counts[others[0]]:
            return leaders
    return []
