"""What each item is called on the page, where the input has a name beside its id."""

from collections import Counter
from collections.abc import Iterable

import pyarrow as pa

from trainer.reporting.wording import shortened

COLUMNS = ["item_id", "name_of_item"]
_LONGEST = 60  # In characters. With an id after it, a name still fits wherever the report cuts one short.


def item_names(parts: Iterable[pa.Table]) -> dict[str, str]:
    """By id: the name that most of its rows give it, and of those that tie the first in the alphabet."""
    counts = Counter[tuple[str, str]]()
    for part in parts:
        pairs = part.select(COLUMNS).drop_null().group_by(COLUMNS).aggregate([([], "count_all")])
        counts.update({(row["item_id"], row["name_of_item"]): row["count_all"] for row in pairs.to_pylist()})
    names: dict[str, str] = {}
    for item, name in sorted(counts, key=lambda pair: (-counts[pair], pair)):
        names.setdefault(item, name)
    return names


def item_labels(ids: list[str], names: dict[str, str]) -> list[str]:
    """Each one's name, or else its id. Where two would look alike, the id follows the name."""
    labels = [shortened(names[item], _LONGEST) if item in names else item for item in ids]
    uses = Counter(label.casefold() for label in labels)
    return [
        f"{label} ({item})" if uses[label.casefold()] > 1 and item in names else label
        for item, label in zip(ids, labels, strict=True)
    ]
