import pytest

from pipelines.ingest.scale import fit_scale, unrated_and_off_scale
from schemas.errors import UserError

STARS = {1: 80, 2: 90, 3: 150, 4: 300, 5: 380}
TEN = dict.fromkeys(range(1, 11), 100)
HALVES = {half / 2: 100 for half in range(2, 11)}


@pytest.mark.parametrize(
    ("counts", "scale"),
    [
        (STARS, "1 to 5"),
        *((STARS | {stray: 1}, "1 to 5") for stray in (50, 0, -1, 99, 3.7, 4.5, 6, 10, 1e300)),
        (STARS | {50: 2, 0: 3, -1: 2, 99: 20, 3.7: 1, 6: 1, 10: 1}, "1 to 5"),
        (STARS | {-1: 100}, "1 to 5"),
        (STARS | {99: 100}, "1 to 5"),
        (STARS | {1: 1}, "1 to 5"),
        (STARS | {1: 0}, "1 to 5"),
        (STARS | {1: 1, 0: 1}, "1 to 5"),
        (STARS | {5: 0}, "1 to 4"),
        (STARS | {5: 1}, "1 to 5"),
        (STARS | {3: 0}, "1 to 5"),
        ({4: 300, 5: 700}, "1 to 5"),
        ({1: 500, 5: 500}, "1 to 5"),
        (STARS | {0: 30}, "1 to 5"),
        (STARS | {0: 100}, "0 to 5"),
        (TEN, "1 to 10"),
        (dict.fromkeys(range(3, 10), 100), "1 to 10"),
        (TEN | {0: 1, 11: 1, 100: 1}, "0 to 10"),
        (TEN | {1: 0, 2: 0, 10: 0}, "1 to 10"),
        (TEN | {9: 2, 10: 0}, "1 to 10"),
        (STARS | {6: 15, 7: 10, 8: 5}, "1 to 10"),
        ({1: 50, 2: 50, 3: 50, 4: 50, 7: 50, 8: 50, 9: 50, 10: 50}, "1 to 10"),
        (TEN | {0: 60}, "0 to 10"),
        (TEN | {0: 5, 1: 6}, "0 to 10"),
        (dict.fromkeys(range(5), 100), "0 to 4"),
        (dict.fromkeys(range(5), 100) | {0: 1}, "0 to 4"),
        (dict.fromkeys(range(5), 100) | {5: 1, -1: 1}, "0 to 5"),
        (dict.fromkeys(range(4), 100), "0 to 3"),
        ({0: 500, 1: 500}, "0 to 1"),
        ({0: 1, 1: 500}, "0 to 1"),
        ({0: 500, 1: 500, 2: 1, 5: 1}, "0 to 1"),
        ({0: 100, 1: 100, 2: 100}, "0 to 2"),
        ({1: 100, 2: 100}, "1 to 2"),
        ({1: 100, 2: 100, 3: 100, 0: 1}, "0 to 3"),
        (dict.fromkeys(range(1, 8), 100), "1 to 7"),
        (dict.fromkeys(range(1, 21), 100), "1 to 20"),
        ({-1: 100, 1: 100}, "-1 to 1 in steps of 2"),
        ({-1: 1, 1: 999}, "-1 to 1 in steps of 2"),
        ({-1: 5, 0: 5, 1: 100}, "-1 to 1"),
        ({0: 100, 0.5: 30, 1: 100}, "0 to 1 in steps of 0.5"),
        ({1: 970, 5: 30}, "1 to 5"),
        ({1: 100}, "1 to 5"),
        ({1: 100, 99: 2}, "1 to 5"),
        (STARS | {2.5: 10, 3.75: 20, 3.95: 10, 4.6: 60}, "1 to 5"),
        ({step / 10: 10 for step in range(10, 51)}, "1 to 5"),
        ({step / 10: 10 for step in range(25, 101)}, "1 to 10"),
        (dict.fromkeys(range(101), 10), "0 to 100 in steps of 10"),
        ({-2: 3, -1: 100, 0: 100, 1: 100, 2: 100}, "-2 to 2"),
        (HALVES, "1 to 5 in steps of 0.5"),
        (HALVES | {0.5: 1}, "0.5 to 5 in steps of 0.5"),
        (HALVES | {1: 10}, "0.5 to 5 in steps of 0.5"),
        (HALVES | {3.7: 1, 0: 1, 50: 1}, "1 to 5 in steps of 0.5"),
        (STARS | {3.5: 10, 4.5: 15}, "1 to 5 in steps of 0.5"),
        ({10 * star: count for star, count in STARS.items()}, "10 to 50 in steps of 10"),
        ({20 * star: count for star, count in STARS.items()}, "20 to 100 in steps of 20"),
        ({star / 5: count for star, count in STARS.items()}, "0.2 to 1 in steps of 0.2"),
        ({5: 1}, "1 to 5"),
        ({2: 1, 4: 1}, "1 to 5"),
        ({0: 1, 1: 2}, "0 to 1"),
        ({3: 1, 9: 1}, "1 to 10"),
        ({4.5: 1, 3: 2, 1: 1}, "1 to 5 in steps of 0.5"),
        ({1: 2, 3: 3, 5: 4, 50: 1}, "1 to 5"),
        ({1: 2, 3: 3, 5: 4, 0: 1}, "1 to 5"),
    ],
)
def test_the_fitted_scale(counts, scale):
    assert str(fit_scale(counts)) == scale


@pytest.mark.parametrize(
    "ratings",
    [[step / 97 for step in range(-97, 97)], range(500), range(1990, 2020)],
)
def test_a_continuous_or_absurd_column_is_refused_with_the_flags_that_help(ratings):
    with pytest.raises(UserError, match=r"follow no scale.*--rating_scale.*--columns rating=$"):
        fit_scale(dict.fromkeys(ratings, 10))


def test_no_ratings_is_refused():
    with pytest.raises(UserError, match="no ratings"):
        fit_scale({})


@pytest.mark.parametrize(
    ("train", "rating", "outcome"),
    [
        (STARS, 0, "unrated"),
        *((STARS, rating, "off") for rating in (-1, 6, 50)),
        *((STARS, rating, "kept") for rating in (0.5, 3.7)),
        (TEN, 0, "kept"),
        (STARS | {5: 0}, 5, "kept"),
        (dict.fromkeys(range(1, 8), 100), 10, "kept"),
        ({0: 1, 1: 100}, -1, "kept"),
    ],
)
def test_what_train_lacks_is_kept_if_a_usual_scale_has_it(train, rating, outcome):
    (unrated,), (off,) = unrated_and_off_scale([rating], fit_scale(train), is_fitted=True)
    assert ("unrated" if unrated else "off" if off else "kept") == outcome


def test_a_thumb_down_that_train_lacks_is_kept():
    unrated, off = unrated_and_off_scale([0, -1], fit_scale({1: 100}, are_verdicts=True), is_fitted=True)
    assert (unrated | off).tolist() == [False, False]


def test_a_given_scale_is_not_widened():
    unrated, off = unrated_and_off_scale([0, 5, 3.5], fit_scale(STARS | {5: 0}), is_fitted=False)
    assert (unrated.tolist(), off.tolist()) == ([True, False, False], [False, True, False])
