"""The pasted copies that the page leaves out."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple, Self

import pyarrow.compute as pc

from schemas.dataset import Dataset

_TEXTS_SHOWN = 3


class PastedText(NamedTuple):
    text: str
    copies: int


@dataclass(frozen=True)
class Copies:
    count: int
    most_pasted: list[PastedText]

    @classmethod
    def of(cls, dataset: Dataset, *, quoting: bool) -> Self:
        """Count the copies, and if `quoting`, read the texts that were pasted most often.

        They come from the reviews and not from the manifest, which may quote a user who has since been forgotten.
        """
        counts = Counter[str]()  # By the id of the review that was copied.
        shard_of: dict[str, str] = {}  # By the same id: a file that holds one of its copies.
        for name in dataset.names("reviews"):
            originals = dataset.read_table(name, ["copy_of"])["copy_of"].drop_null().to_pylist()
            counts.update(originals)
            shard_of |= dict.fromkeys(originals, name)
        if not quoting:
            return cls(counts.total(), most_pasted=[])
        most_pasted = []
        for original in sorted(counts, key=lambda original: (-counts[original], original))[:_TEXTS_SHOWN]:
            reviews = dataset.read_table(shard_of[original], ["copy_of", "sentences"])
            sentences = reviews["sentences"][pc.index(reviews["copy_of"], original).as_py()].as_py()
            most_pasted.append(PastedText(" ".join(sentences), counts[original]))
        return cls(counts.total(), most_pasted)
