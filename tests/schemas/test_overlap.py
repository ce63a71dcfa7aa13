import numpy as np
import pytest

from schemas.overlap import is_mostly_earlier, sketch_of

KEYS = np.random.default_rng(0).integers(2**62, size=100_000)


@pytest.mark.parametrize("count", [100, 20_000])
@pytest.mark.parametrize(
    ("start", "end", "is_mostly"),
    [(0, 1.2, True), (0.3, 1.3, True), (0, 0.2, True), (0.7, 1.7, False), (0, 3, False), (1, 2, False)],
)
def test_reviews_are_mostly_earlier_ones_if_half_of_them_are(count, start, end, is_mostly):
    new = sketch_of(np.array_split(KEYS[int(start * count) : int(end * count)], 7))
    assert is_mostly_earlier(new, sketch_of([KEYS[:count]])) == is_mostly


def test_nothing_is_earlier_than_the_first_input():
    assert not is_mostly_earlier(sketch_of([KEYS]), [])
