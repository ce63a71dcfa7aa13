"""Years that lie far from the rest, such as 2099, 1900 or the epoch's 1970. The day of the run plays no part."""

from collections import Counter

import pyarrow as pa
import pyarrow.compute as pc

from pipelines.ingest.placeholders.frequent import count_values

_CREDIBLE = range(1990, 2031)  # A review of one of these is believed, however far it lies from the others.
_ANCHORS = range(1990, 2090)  # The commonest of these is real, even where most rows have a placeholder.
_LONGEST_GAP = 5  # In years.


def count_years(records: pa.Table) -> Counter[int]:
    return count_values(pc.year(records["date"]))


def far_years(counts: Counter[int]) -> list[int]:
    """Return the years that lie too far from the rest to be true. `counts` has the number of dates in each year.

    The credible years and the commonest plausible one are believed. So is each year within a short gap of a believed
    one.
    """
    anchors = sorted(year for year in counts if year in _ANCHORS)
    if not anchors:
        return []
    believed = {max(anchors, key=counts.__getitem__), *(year for year in counts if year in _CREDIBLE)}
    for year in [*sorted(counts), *sorted(counts, reverse=True)]:  # Belief spreads upwards, and then downwards.
        if any(abs(year - other) <= _LONGEST_GAP for other in believed):
            believed.add(year)
    return sorted(counts.keys() - believed)
