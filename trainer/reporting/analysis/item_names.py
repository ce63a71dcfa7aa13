"""What each item is called on the page, where the input has a name beside its id."""

from collections import Counter
from collections.abc import Iterable

import pyarrow as pa

from trainer.reporting.wording import shortened

COLUMNS = ["item_id", "name_of_item"]
_LONGEST = 60  # In characters. With an id after it, a name still fits wherever the report cuts one short.


def item_names(parts: Iterable[pa.Table]) -> dict[str, str]:
    """Return each item's name, by id: the one that most of its rows give, or of those that tie, the first in order."""
    counts = Counter[tuple[str, str]]()
    for part in parts:
        pairs = part.select(COLUMNS).drop_null().group_by(COLUMNS).aggregate([([], "count_all")])
        counts.update({(row["item_id"], row["name_of_item"]): row["count_all"] for row in pairs.to_pylist()})
    names: dict[str, str] = {}
    for item, name in sorted(counts, key=lambda pair: (-counts[pair], pair)):
        names.setdefault(item, name)
    return names


def item_labels(ids: list[str], names: dict[str, str]) -> list[str]:
    """Return what to show for each item: its name, or else its id. Where two would look alike, the id is added."""
    labels = [shortened(names[item], _LONGEST) if item in names else item for item in ids]
    uses = Counter(label.casefold() for label in labels)
    return [
        f"{label} ({item})" if uses[label.casefold()] > 1 and item in names else label
        for item, label in zip(ids, labels, strict=True)
    ]
