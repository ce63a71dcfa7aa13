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
    if isinstance(behind, ClauseSet):  # An explicit list of reviews, which goes by its number.
        keys = {"set": counted.marks.sets.index(behind)}
    else:  # A filter. What it leaves as None is left out of the link.
        keys = {
            "problem": behind.problem,
            "topic": behind.topic,
            "tone": None if behind.side is None else SIDE_NAMES[behind.side],
            # One item or group, by its table and its row there. Row 0 is all reviews, and needs no filter.
            f"in{behind.table}": behind.row or None,
            "from": behind.since,
            "to": behind.until,
            "read": 1 if behind.is_read else None,  # Only those whose text has a tone or a problem.
        }
    keys["search"] = f'"{phrase}"' if phrase else phrase
    keys["of"] = len(counted.rows(behind)) if count is None else int(count)
    return "#reviews?" + urlencode({key: value for key, value in keys.items() if value is not None})
