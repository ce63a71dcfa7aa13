"""For the manifest: how many reviews are copies, and the texts that were pasted most."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import pyarrow as pa

_TEXTS_NAMED, _EXCERPT_CHARACTERS = 3, 200


class PastedText(NamedTuple):
    copies: int  # At least so many: near copies may fall into several groups.
    copy_of: str
    text: str


@dataclass(frozen=True)
class CopySummary:
    copies: int
    most_pasted: list[PastedText]

    @classmethod
    def of(cls, marks: pa.Table, sentences: pa.ChunkedArray) -> Self:
        """From a chunk's `copy_marks` and its reviews' sentences."""
        is_copy = marks["copy_of"].is_valid()
        copies = marks.filter(is_copy).to_pylist()
        texts = (" ".join(review)[:_EXCERPT_CHARACTERS] for review in sentences.filter(is_copy).to_pylist())
        return cls(len(copies), _most(PastedText(**mark, text=text) for mark, text in zip(copies, texts, strict=True)))

    def __add__(self, other: "CopySummary") -> "CopySummary":
        return CopySummary(self.copies + other.copies, _most([*self.most_pasted, *other.most_pasted]))

    def to_json(self) -> dict[str, Any]:
        return {"reviews": self.copies, "most_pasted": [pasted._asdict() for pasted in self.most_pasted]}


def _most(texts: Iterable[PastedText]) -> list[PastedText]:
    by_original: dict[str, PastedText] = {}
    for pasted in sorted(texts, key=lambda pasted: (-pasted.copies, pasted.copy_of, pasted.text)):
        by_original.setdefault(pasted.copy_of, pasted)
    return list(by_original.values())[:_TEXTS_NAMED]
