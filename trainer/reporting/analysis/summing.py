"""Sentence rows, summed to a few numbers for each text, and for each mention: one review naming one topic."""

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

    texts: NDArray[np.void]
    mentions: NDArray[np.void]
    problems: sparse.csr_array
    problem_mildness: Int64Array

    @classmethod
    def of(cls, rows: pa.Table, core_words: Mapping[str, str], problem_names: Sequence[str]) -> Self:
        problems, problem_mildness = sum_problems(rows, problem_names)
        return cls(sum_texts(rows), sum_mentions(rows, core_words), problems, problem_mildness)


def sum_texts(rows: pa.Table) -> NDArray[np.void]:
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
    """In the order of their reviews, and then of their topics."""
    # Until they are summed, arrays have a value for each pair of a clause and one of its topics.
    clauses, topics = _labels(rows["aspects"], list(core_words))
    reviews, tones = review_numbers(rows)[clauses], _tones(rows)[clauses]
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
    mentions["rest_root"] = np.bincount(reviews, sizes * roots)[reviews[firsts]] - np.bincount(mention_of, roots)
    mentions["rest_size"] = np.bincount(reviews, sizes)[reviews[firsts]] - np.bincount(mention_of)
    for side, sign in _SIGNS.items():
        mentions["tallies"][:, side] = np.bincount(mention_of, sign * tones >= NEUTRAL)
    return mentions


def sum_problems(rows: pa.Table, names: Sequence[str]) -> tuple[sparse.csr_array, Int64Array]:
    """[reviews, problems]: the clauses that state each. And [problems]: those of them that are no plain complaint."""
    reviews, (clauses, problems) = review_numbers(rows), _labels(rows["problems"], names)
    shape = reviews.max(initial=-1) + 1, len(names)
    places = reviews[clauses].astype(np.int32), problems.astype(np.int32)
    stated = sparse.csr_array((np.ones(len(clauses), np.int32), places), shape)
    return stated, np.bincount(problems[_tones(rows)[clauses] > -NEUTRAL], minlength=len(names))


def _tones(rows: pa.Table) -> Float64Array:
    tones: Float64Array = rows["tone"].to_numpy().astype(np.float64)
    return tones


def _labels(lists: pa.ChunkedArray, names: Sequence[str]) -> tuple[Int64Array, Int64Array]:
    """For each name in each list: the list's number, and the name's."""
    counts, labels = lengths_and_values(lists)
    return owners_of(counts), pc.index_in(labels, pa.array(names, pa.string())).to_numpy()


def _clause_weights(clauses: pa.Table, topics: Int64Array, core_words: Mapping[str, str]) -> Float64Array:
    """A clause counts up to double for each of a strong tone, a core word, and opening its review, as a title does."""
    has_core_word = np.zeros(len(topics), np.bool_)
    for topic, pattern in enumerate(core_words.values()):
        texts = clauses["text"].filter(topics == topic)
        has_core_word[topics == topic] = pc.match_substring_regex(texts, pattern, ignore_case=True).to_numpy()
    is_opening = clauses["sentence"].to_numpy() == 0
    strength = np.nan_to_num(np.abs(_tones(clauses)))
    emphasis = (1 + strength) * np.where(has_core_word, 2, 1) * np.where(is_opening, 2, 1) / 2
    sizes = pc.binary_length(clauses["text"]).to_numpy().clip(min=_SHORT_BYTES)
    weights: Float64Array = emphasis * (_USUAL_BYTES / sizes) ** _LENGTH_POWER
    return weights
