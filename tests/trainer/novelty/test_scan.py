"""The search for new groups of complaints, on synthetic points."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from scipy import sparse

from trainer.novelty.draw import Draw
from trainer.novelty.fingerprints import SKETCH_WIDTH, Fingerprints
from trainer.novelty.scan import find_groups
from trainer.novelty.search import _rose_without
from trainer.novelty.windows import Arrivals, recent_windows
from trainer.reporting.analysis.new_findings import shifts

REVIEWS, WIDTH, SUBJECTS = 1_500, 64, 20
IS_RECENT = np.arange(REVIEWS) < 300


def reviews_with(new_rows, seed=0):
    """Each has one complaint, about one of the usual subjects or else about a further one."""
    draw = np.random.default_rng(seed)
    subjects = draw.integers(SUBJECTS, size=REVIEWS)
    subjects[new_rows] = SUBJECTS
    points = draw.normal(size=(SUBJECTS + 1, WIDTH))[subjects] + draw.normal(size=(REVIEWS, WIDTH))
    return Fingerprints(
        user_ids=pa.chunked_array([pa.nulls(REVIEWS, pa.string())]),
        languages=np.full(REVIEWS, "en"),
        lengths=draw.integers(20, 200, REVIEWS),
        problems=draw.random((REVIEWS, 3)) < 0.1,
        owners=np.arange(REVIEWS),
        points=np.pad((15 * points).astype(np.int8), [(0, 0), (0, SKETCH_WIDTH)]),
    )


def test_a_new_subject_is_found_once_with_its_members():
    (group,) = find_groups(reviews_with(np.arange(20)), [IS_RECENT])
    assert set(range(20)) <= set(group.recent)
    assert len(group.recent) <= 23


@pytest.mark.parametrize("seed", range(5))
def test_a_subject_that_was_always_there_is_not_new(seed):
    assert not find_groups(reviews_with(np.arange(0, REVIEWS, 50), seed), [IS_RECENT])


def test_a_group_is_part_of_a_rise_only_if_a_common_problem_rose_outside_it_too():
    rows = np.arange(REVIEWS)
    in_group = rows < 20
    rose_everywhere = in_group | (rows % np.where(IS_RECENT, 5, 12) == 0)
    swallowed_the_group = in_group | (rows % 12 == 0)
    was_unknown = rows < 40
    labels = np.column_stack([rose_everywhere, swallowed_the_group, was_unknown])
    reviews = replace(reviews_with(rows[in_group]), problems=labels)
    (group,) = find_groups(reviews, [IS_RECENT])
    assert _rose_without(group, reviews, IS_RECENT).tolist() == [True, False, False]


def test_one_author_is_no_trend():
    user_ids = pa.chunked_array([["ann"] * 20 + [None] * (REVIEWS - 20)])
    assert not find_groups(replace(reviews_with(np.arange(20)), user_ids=user_ids), [IS_RECENT])


def test_a_new_language_is_no_new_problem():
    languages = np.where(np.arange(REVIEWS) < 20, "pt", "en")
    assert not find_groups(replace(reviews_with(np.arange(20)), languages=languages), [IS_RECENT])


@pytest.mark.parametrize("count", [0, REVIEWS])
def test_fingerprints_survive_storing(count):
    whole = reviews_with([])
    restored = Fingerprints.of_table(whole.table()[:count], 3)
    assert np.array_equal(restored.points, whole.points[:count])
    assert np.array_equal(restored.problems, whole.problems[:count])
    assert not find_groups(restored, [IS_RECENT[:count]])


def test_longer_reviews_are_no_rise():
    draw = np.random.default_rng(0)
    is_recent = np.arange(6_000) < 1_000
    lengths = draw.lognormal(np.where(is_recent, 5.2, 4.5), 0.7).astype(np.int64)
    by_length = draw.random(6_000) < lengths / 1_500
    risen = draw.random(6_000) < np.where(is_recent, 0.1, 0.03)
    plain, true = shifts(sparse.csr_array(np.column_stack([by_length, risen])), lengths, is_recent)
    assert plain.after > 1.5 * plain.before
    assert not plain.is_sizeable
    assert true.is_sizeable
    assert true.p_value < 1e-6
    assert not true.is_new


def test_a_draw_is_bounded_and_ignores_the_order():
    generator = np.random.default_rng(0)
    sentences = [["x" * length] for length in generator.integers(10, 300, 500)]
    ids = list(map(str, range(500)))
    reviews = pa.table({"twin_key": generator.integers(2**62, size=500), "review_id": ids, "sentences": sentences})
    at_once, in_parts = Draw(10_000), Draw(10_000)
    at_once.add(reviews)
    for rows in np.array_split(generator.permutation(500), 7):
        in_parts.add(reviews.take(rows))
    assert in_parts.reviews.equals(at_once.reviews)
    assert 8_000 < sum(len(text) for (text,) in at_once.reviews["sentences"].to_pylist()) < 10_000


def test_added_reviews_stay_so_until_more_come():
    def after(earlier, *keys):
        return Arrivals.from_bytes(Arrivals.after(earlier, np.array(keys, np.uint32)).to_bytes())

    grown = after(first := after(None, 1, 2), 1, 2, 3)
    added = [one.added.tolist() for one in (first, grown, after(grown, 1, 2, 3), after(grown, 1, 2, 3, 4))]
    assert added == [[], [3], [3], [4]]


def test_a_stray_date_is_not_the_last_month():
    dates = np.datetime64("2024-01-01") + np.arange(1_000) // 10
    dates[:2] = "2099-01-01", "NaT"
    windows = recent_windows(dates, np.zeros(1_000, np.bool_))
    assert [str(window.since) for window in windows] == ["2024-03-11", "2024-04-03"]
