from dataclasses import asdict

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tests.trainer.datasets import synthetic_reviews, table
from trainer.data import buckets
from trainer.data.examples import DiskExamples, Examples
from trainer.data.text import Text

ROWS = synthetic_reviews(30)


def examples(numbers):
    rows, numbers = [ROWS[number] for number in numbers], np.array(numbers)
    aspects = np.array([bits for row in rows for bits in row["sentence_aspects"]], np.int32)
    return Examples(Text.of(table(rows)), aspects, numbers, -numbers, np.outer(numbers, [1, 2]).astype(np.float32))


@given(st.lists(st.integers(0, 29), min_size=1))
def test_any_reviews_can_be_taken_from_memory_or_from_disk(numbers):
    spill = DiskExamples([examples(range(7)), examples(range(7, 30))])
    np.testing.assert_equal(asdict(spill.take(np.array(numbers))), asdict(examples(numbers)))
    np.testing.assert_equal(asdict(examples(range(30)).take(np.array(numbers))), asdict(examples(numbers)))
    spill.close()


@given(st.lists(st.integers(1, 300), min_size=1), st.integers(1, 500))
def test_each_review_is_in_one_batch_and_only_a_last_review_crosses_the_budget(lengths, budget):
    lengths = np.array(lengths)
    batches = buckets.shuffled(lengths, lengths, budget, np.random.default_rng(0))
    assert sorted(np.concatenate(batches)) == list(range(len(lengths)))
    assert all(lengths[rows[:-1]].sum() < budget for rows in batches)


def test_batches_hold_like_lengths_from_all_over_the_split():
    lengths = np.random.default_rng(0).integers(1, 100, 10_000)
    batches = buckets.shuffled(lengths, lengths, 1600, np.random.default_rng(0))
    assert np.median([np.ptp(lengths[rows]) for rows in batches]) < 5
    assert np.median([np.ptp(rows) for rows in batches]) > 8000
