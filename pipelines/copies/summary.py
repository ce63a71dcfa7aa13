"""For the manifest: how many reviews are copies, and the texts that were pasted most."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_TEXTS_NAMED, _EXCERPT_CHARACTERS = 3, 200


class PastedText(NamedTuple):
    copies: int  # At least so many: near copies may fall into several groups.
    copy_of: str  # The id of the original.
    review_id: str  # Of the copy that is quoted.
    text: str


@dataclass(frozen=True)
class CopySummary:
    copies: int
    most_pasted: list[PastedText]

    @classmethod
    def of(cls, marks: pa.Table, reviews: pa.Table) -> Self:
        """Count a chunk's copies, and quote its most pasted texts.

        `marks` has a row for each review: its original's id as `copy_of`, and that original's number of `copies`. Both
        are null for a review that is no copy.
        """
        copies = marks.append_column("review_id", reviews["review_id"]).append_column("row", [np.arange(len(marks))])
        most_pasted_first = [("copies", "descending"), ("copy_of", "ascending"), ("review_id", "ascending")]
        copies = copies.drop_null().sort_by(most_pasted_first)
        originals = copies["copy_of"].unique()[:_TEXTS_NAMED]
        first_copy_of_each = copies.take(pc.index_in(originals, copies["copy_of"]))
        most_pasted = []
        for copy in first_copy_of_each.to_pylist():
            text = " ".join(reviews["sentences"][copy["row"]].as_py())
            excerpt = text[:_EXCERPT_CHARACTERS]
            most_pasted.append(PastedText(copy["copies"], copy["copy_of"], copy["review_id"], excerpt))
        return cls(len(copies), most_pasted)

    def __add__(self, other: "CopySummary") -> "CopySummary":
        return CopySummary(self.copies + other.copies, _most_pasted([*self.most_pasted, *other.most_pasted]))

    def to_json(self) -> dict[str, Any]:
        return {"reviews": self.copies, "most_pasted": [pasted._asdict() for pasted in self.most_pasted]}


def _most_pasted(texts: Iterable[PastedText]) -> list[PastedText]:
    """Return the few most pasted texts, with one entry for each original."""
    by_original: dict[str, PastedText] = {}
    for pasted in sorted(texts, key=lambda pasted: (-pasted.copies, pasted.copy_of, pasted.review_id)):
        by_original.setdefault(pasted.copy_of, pasted)
    return list(by_original.values())[:_TEXTS_NAMED]
