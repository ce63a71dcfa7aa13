"""What only the export did is no finding, and what the product did still is. All reviews here are synthetic."""

import numpy as np
import pytest
from scipy import stats

from tests.trainer.reporting.planted import PROBLEMS, answers_of, ledger_of, of_kind, problems_of
from trainer.reporting.analysis.comparison import Comparison, blocks_of_days
from trainer.reporting.analysis.contents import Answers
from trainer.reporting.analysis.findings import findings
from trainer.reporting.analysis.headlines import headlines
from trainer.reporting.analysis.names import Names

COUNT = 4_000
DAYS = np.arange(COUNT) * 366 // COUNT
IS_LATE = DAYS >= 244  # From September.


@pytest.fixture
def random():
    return np.random.default_rng(0)


def changes_of(has, lengths=None, **columns):
    answers = Answers.of(ledger_of(COUNT, days=DAYS, **columns), problems_of(has, lengths))
    return [finding.as_json() for finding in findings(answers) if finding.kind.endswith("change")]


def shortened_late(random, is_late=IS_LATE):
    """A review has problems in proportion to its length."""
    lengths = (random.lognormal(0, 0.5, COUNT) * np.where(is_late, 60, 400)).astype(int) + 5
    return random.random((COUNT, 4)) < lengths[:, None] / 3_000, lengths


def test_shorter_reviews_are_reported_once_as_that(random):
    has, lengths = shortened_late(random)
    (change,) = changes_of(has, lengths, ratings=5 - has.sum(axis=1))
    assert (change["kind"], change["since"]) == ("export_change", "2020-08-31")
    assert (change["before"], change["after"]) == pytest.approx((405, 65), rel=0.1)


def test_reviews_that_got_shorter_in_the_middle_of_a_period_are_one_lasting_change(random):
    (change,) = changes_of(*shortened_late(random, DAYS >= 247))
    assert (change["kind"], change["since"], "until" in change) == ("export_change", "2020-08-31", False)


@pytest.mark.parametrize(("first_day", "since"), [(243, "2020-08-31"), (313, "2020-11-09")])
def test_a_rise_is_found_though_reviews_got_shorter(first_day, since, random):
    has, lengths = shortened_late(random)
    has[:, 2] |= (first_day <= DAYS) & (random.random(COUNT) < 0.25)
    rise, export = changes_of(has, lengths)
    assert (rise["problem"], rise["since"], export["kind"]) == (PROBLEMS[2], since, "export_change")


@pytest.mark.parametrize(("first_day", "is_headline"), [(54, False), (299, True)])
def test_a_change_with_few_reviews_before_it_is_a_headline_only_if_it_is_recent(first_day, is_headline, random):
    is_after = np.arange(COUNT) >= COUNT // 8
    days = np.where(is_after, random.integers(first_day, 366, COUNT), random.integers(first_day, size=COUNT))
    has = random.random((COUNT, 1)) < np.where(is_after, 0.3, 0.05)[:, None]
    answers = Answers.of(ledger_of(COUNT, days=days), problems_of(has))
    found = findings(answers)
    assert [finding.kind for finding in found] == ["problem", "problem_change"]
    assert (headlines(answers, found)[-1].kind == "problem_change") == is_headline


def test_an_angry_month_of_longer_reviews_is_no_change_in_the_export(random):
    is_angry = random.random(COUNT) < np.where(IS_LATE, 0.7, 0.2)
    has = is_angry[:, None] & (random.random((COUNT, 4)) < 0.1)
    has[:, 0] |= is_angry & IS_LATE & (random.random(COUNT) < 0.5)
    lengths = (random.lognormal(0, 0.8, COUNT) * np.where(is_angry, 150, 50)).astype(int) + 5
    found = changes_of(has, lengths, ratings=np.where(is_angry, 1, 5))
    assert found[0]["problem"] == PROBLEMS[0]
    assert {change["kind"] for change in found} == {"problem_change", "rating_change"}


def test_more_reviews_of_a_worse_item_are_a_change_in_the_mix(random):
    is_hostel = random.random(COUNT) < np.where(IS_LATE, 0.7, 0.1)
    has = random.random((COUNT, 4)) < np.where(is_hostel, 0.3, 0.03)[:, None]
    (change,) = changes_of(has, items=np.where(is_hostel, "hostel", "palace"), ratings=5 - has.sum(axis=1))
    assert (change["kind"], change["item"]) == ("export_change", "hostel")


def test_many_small_items_that_came_late_make_no_change(random):
    items = np.arange(COUNT) // 4
    has = random.random((COUNT, 4)) < np.where(items >= 670, 0.3, 0.05)[:, None]
    assert changes_of(has, items=items) == []


def test_a_week_of_short_reviews_is_no_change_in_the_export(random):
    assert changes_of(*shortened_late(random, (DAYS >= 243) & (DAYS < 250))) == []


def test_a_one_day_outage_is_a_spike_and_nothing_else(random):
    """It brings a flood of short and angry reviews, in an export that is charted by the month."""
    is_outage = np.arange(COUNT) < 60
    days = np.where(is_outage, 500, np.arange(COUNT) % 700)
    has, lengths = shortened_late(random, is_outage)
    has[:40, 2] = True
    answers = Answers.of(ledger_of(COUNT, np.where(is_outage, 1, 4), days=days), problems_of(has, lengths))
    (spike,) = (finding for finding in headlines(answers, findings(answers)) if finding.kind.endswith("change"))
    assert (spike.fields["problem"], spike.fields["since"], spike.fields["until"]) == (PROBLEMS[2], *["2021-05-15"] * 2)
    assert spike.clauses.reviews.tolist() == np.flatnonzero(has[:, 2] & (days == 500)).tolist()
    assert (
        f"on 15 May 2021: it was found in {len(spike.clauses.reviews)} of the {sum(days == 500)} reviews" in spike.text
    )
    assert [finding.kind for finding in findings(answers) if finding.kind.endswith("change")] == ["problem_change"]


def test_a_spike_of_over_a_year_ago_is_a_finding_and_no_headline(random):
    days = np.where(np.arange(COUNT) < 60, 100, np.arange(COUNT) % 700)
    has = random.random((COUNT, 1)) < 0.03
    has[:40] = True
    answers = Answers.of(ledger_of(COUNT, days=days), problems_of(has))
    found = findings(answers)
    assert [finding.fields.get("spike") for finding in found] == [None, True]
    assert [line.kind for line in headlines(answers, found)] == ["problem"]


def test_a_recovery_says_that_it_only_came_back(random):
    """A good month before the bad ones hides that the last step undoes the one before."""
    means = np.select([DAYS < 152, DAYS < 180, DAYS < 243], [3.6, 4.4, 3.0], 3.6)
    found = changes_of(np.zeros((COUNT, 1), np.bool_), ratings=means + random.normal(0, 0.1, COUNT))
    (lasting,) = (change for change in found if change["still_holds"])
    assert "to 3.60 since the week of 31 Aug 2020, which is about where it had been before (3.7" in lasting["text"]


def test_dates_that_give_only_the_month_make_no_spike(random):
    has = random.random((COUNT, 4)) < np.where(DAYS // 31 == 5, 0.4, 0.03)[:, None]
    answers = Answers.of(ledger_of(COUNT, days=DAYS // 31 * 31), problems_of(has))
    assert answers.timeline.problems.spikes == []


def test_the_end_of_a_bad_spell_is_not_told_as_a_fall(random):
    has = random.random((COUNT, 1)) < np.where((DAYS >= 200) & (DAYS < 260), 0.3, 0.05)[:, None]
    answers = Answers.of(ledger_of(COUNT, days=DAYS), problems_of(has))
    (problem,), (spell,) = of_kind("problem", answers), of_kind("problem_change", answers)
    assert ("trend" in problem, "of them were written from" in problem["text"]) == (False, True)
    assert (spell["value"] > 0, spell["still_holds"]) == (True, False)


@pytest.mark.parametrize(("shared_days", "is_compared"), [(40, False), (366, True)])
def test_two_chains_are_compared_only_if_they_were_reviewed_at_the_same_time(shared_days, is_compared, random):
    is_later = np.arange(COUNT) % 2 == 1
    days, ratings = DAYS + is_later * (366 - shared_days), random.integers(3, 6, COUNT) - is_later
    answers = answers_of(np.zeros((COUNT, 1)), ratings=ratings, days=days, items=np.where(is_later, "new", "old"))
    assert bool(of_kind("weak_spot", answers)) == is_compared
    assert answers.tables[0].is_of_other_times[1:].tolist() == [not is_compared] * 2


def rated_by_version(random, versions, penalties):
    ratings = (4 - penalties + random.normal(0, 1, COUNT)).round().clip(1, 5)
    return answers_of(np.zeros((COUNT, 1)), ratings=ratings, days=DAYS, version=[f"1.{number}" for number in versions])


def test_a_version_is_not_blamed_for_the_month_in_which_it_was_used(random):
    versions = (DAYS + random.integers(15, size=COUNT)) // 30
    answers = rated_by_version(random, versions, 1.5 * ((DAYS >= 60) & (DAYS < 100)))
    assert answers.tables[1].scores[answers.tables[1].names.index("1.2"), -1] < 3.1
    assert of_kind("weak_spot", answers) == of_kind("strong_spot", answers) == []


def test_the_newest_version_comes_first_though_earlier_times_were_worse(random):
    versions = np.where((DAYS >= 355) & (np.arange(COUNT) % 2 == 0), 200, random.integers(100, size=COUNT))
    answers = rated_by_version(random, versions, 1.0 * (DAYS < 300) + 0.7 * (versions == 200) + 2 * (versions == 7))
    newest, old = of_kind("weak_spot", answers)
    assert (newest["item"], old["item"]) == ("1.200", "1.7")
    assert "the newest" in newest["text"]
    assert "below the others on the same days" in newest["text"]


def test_a_version_that_all_got_at_once_is_named_with_the_change_in_its_ratings(random):
    answers = rated_by_version(random, (DAYS >= 100) + 1 * (DAYS >= 334), 1.0 * (DAYS >= 334))
    (change,) = of_kind("rating_change", answers)
    assert "Most reviews since then are of version “1.2”" in change["text"]
    assert of_kind("weak_spot", answers) == []


def test_an_ordered_column_that_is_no_version_has_no_newest(random):
    assert rated_by_version(random, random.integers(5, size=COUNT), 0).tables[1].newest is None


def test_an_item_that_is_bad_at_everything_is_told_from_one_that_is_bad_at_one_thing(random):
    items, tones = np.arange(2_000) % 20, random.normal(0.4, 0.3, (2_000, 3))
    tones[items == 1] -= 0.6
    tones[items == 2, 1] -= 0.6
    tones[items == 3] -= [0.6, 0.6, 1.2]
    answers = answers_of(tones, items=items)
    found = {(spot["item"], spot.get("aspect"), "throughout" in spot) for spot in of_kind("weak_spot", answers)}
    assert found == {("1", None, True), ("2", "service", False), ("3", None, True), ("3", "value", False)}
    assert all(spot["low"] < spot["value"] < spot["high"] < spot["rest"] for spot in of_kind("weak_spot", answers))
    table = answers.tables[0]
    assert {table.names[row] for row in np.flatnonzero(table.is_weak_throughout)} == {"1", "3"}


def test_an_item_that_has_more_of_every_problem_is_not_blamed_for_one(random):
    items, shares = np.arange(COUNT) % 10, np.full((COUNT, 4), 0.05)
    shares[items == 1], shares[items == 2, 3] = 0.25, 0.25
    answers = Answers.of(ledger_of(COUNT, items=items), problems_of(random.random((COUNT, 4)) < shares))
    assert [(spot["item"], spot["problem"]) for spot in of_kind("weak_spot", answers)] == [("2", PROBLEMS[3])]
    assert answers.tables[0].is_commoner.sum() == 5


@pytest.mark.parametrize(("drawn", "hits"), [(10, 4), (50, 10), (50, 14), (400, 36)])
def test_p_values_are_near_the_exact_ones_for_a_rare_complaint(drawn, hits):
    has = np.zeros(2_000)
    has[:hits], has[hits - 100 :] = 1, 1
    p_value = Comparison(Names(["group", "rest"], 1 * (np.arange(2_000) >= drawn))).gaps(has).p_values()[0]
    assert 1 / 3 < p_value / (2 * stats.hypergeom.sf(hits - 1, 2_000, 100, drawn)) < 20


def test_blocks_hold_whole_days_and_the_undated_stand_apart():
    days = np.repeat(np.array(["NaT", "2020-01-01", "2020-01-02", "2020-01-03"], "datetime64[D]"), [2, 15, 30, 4])
    assert np.bincount(blocks_of_days(days)).tolist() == [2, 45, 4]
