"""The addresses of lists of reviews, as scripts/filters.js reads them."""

from urllib.parse import urlencode

from trainer.reporting.analysis.held_reviews import Behind, Counted
from trainer.reporting.analysis.marks import SIDE_NAMES, ClauseSet


def address(counted: Counted, behind: Behind, count: int | None = None, phrase: str | None = None) -> str:
    """Return the link that opens the page's list of reviews, filtered to those `behind` a figure.

    `count` is that figure, by default the number of such reviews. The link carries it, as a page that holds a sample
    cannot count it for itself. `phrase` is put into the list's search box.
    """
    keys: dict[str, object]
    if isinstance(behind, ClauseSet):
        keys = {"set": counted.marks.sets.index(behind)}
    else:
        keys = {
            "problem": behind.problem,
            "topic": behind.topic,
            "tone": None if behind.side is None else SIDE_NAMES[behind.side],
            f"in{behind.table}": behind.row or None,  # Row 0 is all reviews, and needs no filter.
            "from": behind.since,
            "to": behind.until,
            "read": 1 if behind.is_read else None,
        }
    keys |= {"search": phrase and f'"{phrase}"', "of": len(counted.rows(behind)) if count is None else int(count)}
    return "#reviews?" + urlencode({key: value for key, value in keys.items() if value is not None})
