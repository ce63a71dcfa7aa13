"""Sentence rows, summed to a few numbers for each text, and for each mention: one review naming one topic.

A sentence row is one clause, with its topics, its problems and its tone, from -1 to 1. The two sides are COMPLAINT and
PRAISE. A root is the signed square root of a tone. `core_words` has, by topic, a regular expression for its surest
keywords.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse

from schemas.arrays import Float64Array, Int64Array
from schemas.ragged import lengths_and_values, owners_of
from schemas.tables import NEUTRAL
from trainer.labelling.rows import review_numbers

COMPLAINT, PRAISE = SIDES = 0, 1
ALL_CLAUSES = 2  # In a text's tallies, after the sides.
_SIGNS = {COMPLAINT: -1, PRAISE: 1}
# Tuned by benchmarks.aspect_scores, on half of its hotels.
_USUAL_BYTES, _SHORT_BYTES = 70, 40  # Bytes, as a character says more in the scripts that need more of them.
_LENGTH_POWER = 0.65  # A long clause is partly about other things.
_REPEAT_POWER = 0.75  # Four clauses in one review weigh less than one in each of four.

# Records, so that millions fit in memory. Mentions describes the fields. "Rest" is the review's other topics.
TEXT = np.dtype(
    [
        ("has_tone", "?"),
        ("has_topic", "?"),
        ("mass", "f4", 2),
        ("peaks", "f4", 2),
        ("tallies", "i4", 3),
        ("length", "i4"),
    ]
)
MENTION = np.dtype(
    [("review", "i4"), ("topic", "i1"), ("tallies", "i2", 2)]
    + [(name, "f4") for name in ("tone", "root", "weight", "size", "rest_root", "rest_size")]
)


class Sums(NamedTuple):
    """Of one table of sentence rows, whose reviews are numbered from 0."""

    texts: NDArray[np.void]  # TEXT records.
    mentions: NDArray[np.void]  # MENTION records.
    problems: sparse.csr_array  # [reviews, problems]: how many clauses state each
    mild_clauses: Int64Array  # [problems]: how many of those are no plain complaint

    @classmethod
    def of(cls, rows: pa.Table, core_words: Mapping[str, str], problem_names: Sequence[str]) -> Self:
        problems, mild_clauses = sum_problems(rows, problem_names)
        return cls(sum_texts(rows), sum_mentions(rows, core_words), problems, mild_clauses)


def sum_texts(rows: pa.Table) -> NDArray[np.void]:
    """Return a TEXT record for each review.

    On each side, `tallies` counts its clauses, `mass` sums the strengths of their tones, and `peaks` is the strongest.
    """
    reviews, tones = review_numbers(rows), _tones(rows)
    texts = np.zeros(reviews.max(initial=-1) + 1, TEXT)
    topic_counts, _ = lengths_and_values(rows["aspects"])
    texts["has_tone"] = np.bincount(reviews, ~np.isnan(tones)) > 0
    texts["has_topic"] = np.bincount(reviews, topic_counts) > 0
    texts["length"] = np.bincount(reviews, pc.utf8_length(rows["text"]).to_numpy())
    texts["tallies"][:, ALL_CLAUSES] = np.bincount(reviews)
    for side, sign in _SIGNS.items():
        is_on_side = sign * tones >= NEUTRAL
        texts["tallies"][:, side] = np.bincount(reviews, is_on_side)
        strengths = np.where(is_on_side, sign * tones, 0).astype(np.float32)
        texts["mass"][:, side] = np.bincount(reviews, strengths)
        np.maximum.at(texts["peaks"][:, side], reviews, strengths)
    return texts


def sum_mentions(rows: pa.Table, core_words: Mapping[str, str]) -> NDArray[np.void]:
    """Return a MENTION record for each topic of each review, ordered by review and then by topic.

    Its tone and root are weighted means over its clauses. A clause on several topics is split evenly between them,
    which gives its size. `rest_root` and `rest_size` are sums over the review's clauses on other topics.
    """
    # Until they are summed, arrays have a value for each pair of a clause and one of its topics.
    clauses, topics = _labels(rows["aspects"], list(core_words))
    reviews, tones = review_numbers(rows)[clauses], _tones(rows)[clauses]
    # `mention_of` has each pair's mention, and `firsts` each mention's first pair.
    _, firsts, mention_of = np.unique(reviews * len(core_words) + topics, return_index=True, return_inverse=True)
    sizes = 1 / np.bincount(clauses)[clauses]
    weights = sizes * _clause_weights(rows.select(["sentence", "text", "tone"]).take(clauses), topics, core_words)
    roots = np.sign(tones) * np.sqrt(np.abs(tones))

    mentions, total_weights = np.zeros(len(firsts), MENTION), np.bincount(mention_of, weights)
    mentions["review"], mentions["topic"] = reviews[firsts], topics[firsts]
    mentions["tone"] = np.bincount(mention_of, weights * tones) / total_weights
    mentions["root"] = np.bincount(mention_of, weights * roots) / total_weights
    mentions["weight"] = total_weights**_REPEAT_POWER
    mentions["size"] = np.bincount(mention_of, sizes)
    # Sizes make each clause count once in its review's total. The mention's clauses are then taken out whole.
    mentions["rest_root"] = np.bincount(reviews, sizes * roots)[reviews[firsts]] - np.bincount(mention_of, roots)
    mentions["rest_size"] = np.bincount(reviews, sizes)[reviews[firsts]] - np.bincount(mention_of)
    for side, sign in _SIGNS.items():
        mentions["tallies"][:, side] = np.bincount(mention_of, sign * tones >= NEUTRAL)
    return mentions


def sum_problems(rows: pa.Table, names: Sequence[str]) -> tuple[sparse.csr_array, Int64Array]:
    """Return how many clauses state each problem, [reviews, problems], and how many of them are mild, [problems].

    A mild clause is one whose tone is neutral or better.
    """
    reviews, (clauses, problems) = review_numbers(rows), _labels(rows["problems"], names)
    shape = reviews.max(initial=-1) + 1, len(names)
    places = reviews[clauses].astype(np.int32), problems.astype(np.int32)
    stated = sparse.csr_array((np.ones(len(clauses), np.int32), places), shape)
    return stated, np.bincount(problems[_tones(rows)[clauses] > -NEUTRAL], minlength=len(names))


def _tones(rows: pa.Table) -> Float64Array:
    tones: Float64Array = rows["tone"].to_numpy().astype(np.float64)
    return tones


def _labels(lists: pa.ChunkedArray, names: Sequence[str]) -> tuple[Int64Array, Int64Array]:
    """Flatten a column of lists of names into pairs. Return each pair's row, and its name's number in `names`."""
    counts, labels = lengths_and_values(lists)
    return owners_of(counts), pc.index_in(labels, pa.array(names, pa.string())).to_numpy()


def _clause_weights(clauses: pa.Table, topics: Int64Array, core_words: Mapping[str, str]) -> Float64Array:
    """Return how much each clause counts in the score of its topic, which `topics` gives.

    It counts up to double for each of a strong tone, one of the topic's core words, and being in the review's first
    sentence, as a title is. A long clause counts less.
    """
    has_core_word = np.zeros(len(topics), np.bool_)
    for topic, pattern in enumerate(core_words.values()):
        texts = clauses["text"].filter(topics == topic)
        has_core_word[topics == topic] = pc.match_substring_regex(texts, pattern, ignore_case=True).to_numpy()
    is_opening = clauses["sentence"].to_numpy() == 0
    strength = np.nan_to_num(np.abs(_tones(clauses)))
    emphasis = (1 + strength) * np.where(has_core_word, 2, 1) * np.where(is_opening, 2, 1) / 2  # From 1/2 to 4.
    byte_counts = pc.binary_length(clauses["text"]).to_numpy().clip(min=_SHORT_BYTES)
    weights: Float64Array = emphasis * (_USUAL_BYTES / byte_counts) ** _LENGTH_POWER
    return weights
