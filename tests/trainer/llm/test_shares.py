"""Corrected shares, on synthetic labels."""

import numpy as np
import pytest

from trainer.llm.shares import corrected_share


def population(size, share, generator):
    """A classifier that misses four in ten, and flags 2% of the others."""
    stated = np.arange(size) < round(share * size)
    return stated, generator.random(size) < np.where(stated, 0.6, 0.02)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("size", "read", "further", "share"),
    [(20_000, 500, 2_000, 0.2), (20_000, 300, 2_000, 0.002), (1_000, 950, 50, 0.01), (400, 30, 370, 0.1)],
)
def test_the_interval_covers_the_truth_and_the_share_is_unbiased(size, read, further, share):
    generator = np.random.default_rng(0)
    stated, flagged = population(size, share, generator)
    results = []
    for _ in range(120):
        sample, others = np.split(generator.permutation(size)[: read + further], [read])
        results.append(corrected_share(stated[sample], flagged[sample], flagged[others], size))
    shares, lows, highs = np.array(results).T
    assert ((lows <= share) & (share <= highs)).mean() >= 0.9
    assert abs(shares.mean() - share) < 3 * shares.std() / np.sqrt(len(shares))
    assert (highs - lows).mean() < 6 * shares.std()


def test_where_all_is_read_the_share_is_exact():
    stated, flagged = population(200, 0.1, np.random.default_rng(0))
    assert corrected_share(stated, flagged, flagged[:0], 200) == (0.1, 0.1, 0.1)


def test_a_good_classifier_narrows_the_interval():
    stated = np.random.default_rng(0).random(10_000) < 0.3
    _, low, high = corrected_share(stated[:300], stated[:300], stated[300:], 10_000)
    _, blind_low, blind_high = corrected_share(stated[:300], np.zeros(300, np.bool_), np.zeros(9_700, np.bool_), 10_000)
    assert high - low < (blind_high - blind_low) / 4
