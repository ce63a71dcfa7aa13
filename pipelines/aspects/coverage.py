"""How much of the text the topics cover, for the closing summary of preprocessing.

It counts each topic's sentences and picks an example of them, and counts each language's reviews that have a topic.
"""

from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from schemas import tables
from schemas.arrays import IntArray
from schemas.ragged import lengths_and_values, owners_of

_EXAMPLE_LENGTH = 12  # Tokens: long enough to read as a sentence, short enough for one line.
_EXAMPLE_CHARACTERS = 160


class _Example(NamedTuple):
    """A sentence to show for a topic. The lowest one is the best, so the order of the reviews does not matter."""

    penalty: int  # For being far from _EXAMPLE_LENGTH, and for having other topics too.
    twin_key: int  # A hash of the review's user and text, which breaks ties.
    text: str


@dataclass(frozen=True)
class Coverage:
    total: int  # Sentences, less those of reviews that were pasted from another.
    sentences: Counter[str]  # By topic.
    examples: dict[str, _Example]  # By topic.
    reviews: Counter[tuple[str, bool]]  # By language, and by whether they have a topic.

    @classmethod
    def of(cls, reviews: pa.Table, names: tuple[str, ...]) -> "Coverage":
        """Count a table of processed reviews. Bit i of a sentence's `sentence_aspects` stands for topic `names[i]`."""
        sentence_counts, sentences = lengths_and_values(reviews["sentences"])
        # Each of these arrays is [sentences].
        review_of_sentence = owners_of(sentence_counts)
        topic_bits = lengths_and_values(reviews["sentence_aspects"])[1].to_numpy()
        lengths = reviews["tokens"].combine_chunks().flatten().value_lengths().to_numpy()
        twin_keys = reviews["twin_key"].to_numpy()[review_of_sentence]
        is_counted = reviews["copy_of"].is_null().to_numpy()[review_of_sentence]  # Not in a pasted review.

        counts = Counter({tables.OTHERS: int((topic_bits[is_counted] == 0).sum())})
        examples = {}
        for bit, name in enumerate(names):
            is_about_topic = (topic_bits >> bit) & 1
            rows = np.flatnonzero(is_about_topic & is_counted)
            counts[name] = len(rows)
            if len(rows):
                has_other_topics = topic_bits[rows] != 1 << bit
                penalties = np.abs(lengths[rows] - _EXAMPLE_LENGTH) + _EXAMPLE_LENGTH * has_other_topics
                examples[name] = _best_example(sentences, rows, penalties, twin_keys)

        has_topic = np.bincount(review_of_sentence, weights=topic_bits) > 0  # [reviews]: some sentence has a bit set.
        by_language = Counter(zip(reviews["language"].to_pylist(), has_topic.tolist(), strict=True))
        return cls(int(is_counted.sum()), counts, examples, by_language)

    def __add__(self, other: "Coverage") -> "Coverage":
        examples = dict(self.examples)
        for name, example in other.examples.items():
            examples[name] = min(example, examples.get(name, example))
        return Coverage(
            self.total + other.total, self.sentences + other.sentences, examples, self.reviews + other.reviews
        )

    def by_language(self) -> dict[str, Any]:
        """Return each language's reviews, their share of all, and the share that has a topic, the commonest first."""
        counts = {code: self.reviews[code, True] + self.reviews[code, False] for code, _ in self.reviews}
        return {
            code: {
                "reviews": counts[code],
                "share": counts[code] / self.reviews.total(),
                "coverage": self.reviews[code, True] / counts[code],
            }
            for code in sorted(counts, key=lambda code: (-counts[code], code))
        }

    def to_json(self, names: tuple[str, ...]) -> dict[str, Any]:
        """Return each topic's share of the sentences and its example. Those with no topic come last, as "others"."""
        texts = {name: example.text for name, example in self.examples.items()}
        return {
            name: {"share": self.sentences[name] / self.total, "example": texts.get(name)}
            for name in (*names, tables.OTHERS)
        }


def _best_example(sentences: pa.Array, rows: IntArray, penalties: IntArray, twin_keys: IntArray) -> _Example:
    """Return the sentence at `rows` with the lowest penalty. Ties go to the lowest twin key, then to the alphabet.

    `penalties` has a value for each of `rows`, and `twin_keys` has one for each of `sentences`.
    """
    rows = rows[penalties == penalties.min()]
    lowest_key = twin_keys[rows].min()
    text = min(sentences.take(rows[twin_keys[rows] == lowest_key]).to_pylist())
    return _Example(int(penalties.min()), int(lowest_key), text[:_EXAMPLE_CHARACTERS])
