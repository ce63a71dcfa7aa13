"""Reviews as tensors. Nothing is padded: rows lie end to end, and `Segments` say whose they are."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from schemas.arrays import Int64Array
from schemas.ragged import owners_of, starts_of
from trainer.data.examples import Examples


@dataclass(frozen=True)
class Segments:
    """Consecutive runs of rows: the words of each sentence, say, or the sentences of each review."""

    lengths: Int64Array  # [segments], each at least 1
    device: torch.device

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def starts(self) -> Int64Array:
        return starts_of(self.lengths)

    @cached_property
    def owner(self) -> Tensor:
        """[rows]: the number of the segment that each row belongs to."""
        return self.tensor(owners_of(self.lengths))

    def tensor(self, values: np.ndarray) -> Tensor:
        """Return `values` as a tensor on the segments' device."""
        return torch.from_numpy(values).to(self.device)


class Batch:
    """Some reviews as tensors on one device: what a network's `forward` is given."""

    def __init__(self, examples: Examples, device: torch.device) -> None:
        text = examples.text
        self.sentences = Segments(text.sentence_lengths, device)  # Tokens by sentence.
        self.reviews = Segments(text.sentence_counts, device)  # Sentences by review.
        self.flat_reviews = Segments(text.review_lengths, device)  # Tokens by review.
        tensor = self.sentences.tensor
        # A batch has three to five tokens for each distinct word, so work on a word alone is done once.
        words, tokens = np.unique(text.tokens, return_inverse=True)
        self.words = tensor(words.astype(np.int64))  # [distinct words]: rows of the vocabulary
        self.tokens = tensor(tokens)  # [tokens]: rows of `words`
        self.aspects = tensor(examples.aspects.astype(np.int64))  # [sentences]: bit i is aspect i
        self.users = tensor(examples.users)  # [reviews]
        self.items = tensor(examples.items)  # [reviews]
        self.features = tensor(examples.features)  # [reviews, features]

    def __len__(self) -> int:
        return len(self.reviews)
