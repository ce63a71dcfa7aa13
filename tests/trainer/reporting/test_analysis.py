"""The arithmetic behind the findings, against truths that the tests plant in synthetic reviews."""

from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest

from schemas import tables
from schemas.dataset import Dataset
from tests.trainer import datasets
from tests.trainer.reporting.planted import (
    ASPECTS,
    STARS,
    answers_of,
    ledger_of,
    mentions_of,
    of_kind,
    sentence_rows,
    tones_of,
)
from tests.trainer.reporting.reports import write_dataset
from trainer.reporting.analysis import change_search
from trainer.reporting.analysis import shards as shards_module
from trainer.reporting.analysis.changes import Timeline
from trainer.reporting.analysis.comparison import Comparison
from trainer.reporting.analysis.contents import Answers
from trainer.reporting.analysis.contradictions import Contradictions, contradicted
from trainer.reporting.analysis.costs import Ranking
from trainer.reporting.analysis.findings import findings
from trainer.reporting.analysis.grouping import version_key
from trainer.reporting.analysis.left_out import LeftOut
from trainer.reporting.analysis.leniency import Leniency
from trainer.reporting.analysis.mentions import Mentions
from trainer.reporting.analysis.names import Names
from trainer.reporting.analysis.pooling import pool
from trainer.reporting.analysis.shards import Shards
from trainer.reporting.analysis.vocabulary import Vocabulary
from trainer.reporting.analysis.words import divisive_words
from trainer.reporting.rendering.charts import Axis

SILENT = np.nan


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.mark.slow
def test_planted_costs_lie_in_their_intervals_though_complaints_and_harsh_people_go_together(random):
    """Value costs nothing. Its complaints only come with those of the room, and from people who rate low anyway."""
    count, each, inside = 1_500, np.array([1.0, 0.5, 0]), []
    for _ in range(40):
        users, harsh = random.integers(300, size=count), random.random(300) < 0.5
        complains = random.random((count, 3)) < np.where(harsh[users, None], 0.3, 0.1)
        complains[:, 2] |= complains[:, 0] & (random.random(count) < 0.5)
        ratings = 4.5 - complains @ each - harsh[users] + random.normal(0, 0.5, count)
        ranking = Ranking.of_complaints(ledger_of(count, ratings, users), mentions_of(tones_of(complains, random)))
        truth = each * complains.mean(axis=0)
        assert [entry.subject for entry in ranking.entries] == [0, 1, 2]
        inside.append([entry.cost.low < truth[entry.subject] < entry.cost.high for entry in ranking.entries])
    assert np.mean(inside, axis=0).min() >= 0.9
    assert ranking.entries[0].cost.high - ranking.entries[0].cost.low < 0.07
    assert [entry.is_clear for entry in ranking.entries] == [True, True, False]


def test_a_common_mild_complaint_comes_before_a_rare_grave_one(random):
    complains = random.random((2_000, 3)) < [0.02, 0.4, 0]
    ratings = 4.5 - complains @ [2.5, 0.5, 0] + random.normal(0, 0.3, 2_000)
    first, second = of_kind("fix_first", answers_of(tones_of(complains, random), ratings=ratings))
    assert (first["aspect"], second["aspect"]) == ("service", "room")
    assert (first["value"], first["share"]) == pytest.approx((0.2, 0.4), abs=0.03)
    assert "tied_with" not in first


def test_without_ratings_complaints_are_counted_and_a_tie_is_called_one(random):
    complains = np.arange(600)[:, None] % 10 == [0, 1, 10]
    complains[:3, 2] = True
    first, second = of_kind("fix_first", answers_of(tones_of(complains, random)))
    assert (first["value"], first["tied_with"], second["tied_with"]) == (0.1, ["service"], ["room"])
    assert "too close to call" in first["text"]


def test_a_tie_is_called_one_below_first_place_too(random):
    complains = np.arange(600)[:, None] % [2, 10, 10] == [0, 1, 3]
    found = of_kind("fix_first", answers_of(tones_of(complains, random)))
    assert [finding.get("tied_with") for finding in found] == [None, ["value"], ["service"]]


def test_a_few_complaints_make_a_finding_only_if_their_reviews_are_unhappy():
    misread, true = [[-0.3, 0.9, SILENT]] * 7, [[SILENT, SILENT, -0.9]] * 6
    assert [finding["aspect"] for finding in of_kind("fix_first", answers_of(misread + true))] == ["value"]
    assert [finding["aspect"] for finding in of_kind("fix_first", answers_of(misread * 3 + true))] == ["room", "value"]


def test_a_topic_is_praised_only_if_it_is_seldom_blamed_and_its_praise_comes_from_the_content():
    """The room is praised most, and blamed nearly as often. Value is "praised" in one-star reviews."""
    tones = np.full((300, 3), SILENT)
    tones[:120, 0], tones[120:200, 0], tones[:40, 1], tones[200:, 2] = 0.9, -0.9, 0.9, 0.9
    assert answers_of(tones, ratings=np.repeat([5, 1], [120, 180])).praise.clear == {ASPECTS.index("service")}


@pytest.mark.parametrize(("crashes", "share"), [(30, 0.6), (5, None)])
def test_fix_first_says_when_many_complaining_reviews_name_no_aspect(crashes, share):
    reviews = [[("Bad room.", ["room"], -0.9)]] * 20 + [[("It crashes.", [], -0.9)]] * crashes
    reviews += [[("Lovely.", [], 0.9)]] * 30 + [[("?", [], None)]]
    mentions = Mentions.collect([sentence_rows(reviews)], dict.fromkeys(ASPECTS, ""))
    (first,) = of_kind("fix_first", Answers.of(ledger_of(len(reviews)), mentions))
    assert first.get("uncovered") == share
    assert ("60% of the 50 reviews that mostly complain fit none of the topics" in first["text"]) == bool(share)
    assert f"20 of the {len(reviews) - 1} reviews that could be read" in first["text"]


@pytest.mark.slow
def test_the_ratings_of_two_groups_do_not_drown_among_aspects_and_shuffled_show_nothing(random):
    ratings = np.repeat([1, 5, 1, 5], [29, 12, 42, 60])
    mentions, stores = mentions_of(tones_of(random.random((143, 3)) < 0.3, random)), np.repeat(["a", "b"], [41, 102])

    def spots(stores):
        return of_kind("weak_spot", Answers.of(ledger_of(143, ratings, store=stores), mentions))

    assert [(finding["item"], finding.get("aspect")) for finding in spots(stores)] == [("a", None)]
    assert sum(bool(spots(random.permutation(stores))) for _ in range(200)) <= 10


def test_quarters_are_labelled_as_quarters():
    starts = np.array(["2025-04-01", "2025-07-01", "2025-10-01"], "datetime64[D]")
    assert [label for _, label in Axis.of_periods(starts, "quarter").ticks] == ["Q2 2025", "Q3 2025", "Q4 2025"]


def test_aspects_that_few_reviews_name_are_not_ranked(random):
    tones = np.full((1_000, 3), SILENT)
    tones[:50, 0] = -0.9
    answers = answers_of(tones, ratings=np.where(np.arange(1_000) < 50, 1, 5), items=np.arange(1_000) // 50)
    assert answers.mentions.coverage == 0.05
    assert of_kind("fix_first", answers) == []
    assert [(spot["item"], spot["value"]) for spot in of_kind("weak_spot", answers)] == [("0", 1)]


def test_reviews_whose_tone_cannot_be_read_are_in_no_share():
    rows = sentence_rows([[("Bad room.", ["room"], -0.9)]] * 10 + [[("?", ["room"], None)]] * 30)
    mentions = Mentions.collect([rows], dict.fromkeys(ASPECTS, ""))
    assert (mentions.coverage, Ranking.of_complaints(ledger_of(40), mentions).entries[0].share.value) == (1, 1)


@pytest.mark.parametrize(
    ("spell", "shares", "says"),
    [
        (
            (670, 731),
            (0.1, 0.3),
            ["rose from 10% of reviews (January 2020 to October 2021) to 30% since November 2021"],
        ),
        (
            (366, 731),
            (0.3, 0.1),
            ["fell from 30% of reviews (January 2020 to December 2020) to 10% since January 2021"],
        ),
        (
            (152, 182),
            (0.1, 0.5),
            ["to 50% (June 2020), and has averaged 10% since"],
        ),
    ],
)
def test_a_planted_change_is_found_with_its_aspect_and_start(spell, shares, says, random):
    days = np.repeat(np.arange(731), 10)
    complains = random.random((len(days), 3)) < 0.1
    complains[:, 1] = np.arange(len(days)) % 10 < 10 * np.take(shares, (spell[0] <= days) & (days < spell[1]))
    found = of_kind("change", answers_of(tones_of(complains, random), days=days))
    assert [finding["aspect"] for finding in found] == ["service"] * len(says)
    assert all(words in finding["text"] for words, finding in zip(says, found, strict=True))
    assert found[-1]["since"] == str(np.datetime64("2020-01-01") + spell[0])
    assert found[-1]["low"] < shares[1] - shares[0] < found[-1]["high"]


@pytest.mark.slow
def test_a_new_fault_is_found_among_many_old_complaints_as_contented_reviewers_have_it_too(random, monkeypatch):
    def is_found(ledger, mentions):
        return any(
            change.subject == 0 and change.since >= 21 for change in Timeline.of(ledger, mentions).topics.changes
        )

    days, draws = np.arange(3_000) % 730, []
    for _ in range(20):
        complains = random.random((3_000, 3)) < np.where(random.random((3_000, 1)) < 0.35, 0.95, 0.1)
        complains[:, 0] |= (days >= 670) & (np.arange(3_000) % 5 == 0)
        draws.append((ledger_of(3_000, days=days), mentions_of(np.where(complains, -0.9, SILENT))))
    assert sum(is_found(*draw) for draw in draws) >= 18
    monkeypatch.setattr(change_search, "_weighted_by_surprise", lambda clauses, _: 1.0 * (clauses > 0))
    assert sum(is_found(*draw) for draw in draws) < 16


def test_no_change_is_claimed_where_only_the_rest_of_the_reviews_changed(random):
    days = np.arange(6_000) % 730
    complains = random.random((6_000, 3)) < 0.3
    complains[:, 1:] &= (complains[:, 0] & (days < 400))[:, None]
    assert {finding["aspect"] for finding in of_kind("change", answers_of(tones_of(complains, random), days=days))} == {
        "service",
        "value",
    }


@pytest.mark.parametrize(
    ("days", "period", "first"),
    [
        (5, "day", "2020-01-01"),
        (120, "week", "2019-12-30"),
        (500, "month", "2020-01-01"),
        (3_000, "year", "2020-01-01"),
    ],
)
def test_periods_suit_the_dates_and_ignore_a_stray(days, period, first):
    dates = np.arange(600.0) * days // 600
    dates[:2] = -18_000, np.nan
    timeline = Timeline.of(ledger_of(600, days=dates), mentions_of(np.full((600, 1), -0.9)))
    assert (timeline.period, str(timeline.starts[0]), timeline.read.sum()) == (period, first, 598)


def test_a_change_that_every_aspect_shares_is_said_to_be_that(random):
    days = np.arange(2_000) % 200
    complains = random.random((2_000, 3)) < np.where(days < 117, 0.4, 0.1)[:, None]
    found = of_kind("change", answers_of(tones_of(complains, random), days=days))
    assert [(sorted(finding["aspects"]), finding["since"]) for finding in found] == [(ASPECTS, "2020-04-27")]


@pytest.mark.slow
def test_shuffled_authors_items_and_dates_give_no_finding(random):
    """Invariant 7. Complaints are rare and come together, as in real reviews, and most groups are tiny."""
    count = 2_000
    is_bad = random.random(count) < 0.08
    mentions = mentions_of(tones_of(random.random((count, 3)) < np.where(is_bad[:, None], 0.8, 0.02), random))
    ratings = np.where(is_bad, 1, random.integers(4, 6, count))
    columns = {
        "users": np.argsort(np.argsort(ratings)) // 5,
        "items": np.argsort(np.argsort(random.random(count) - is_bad)) // 4,
        "days": 700 - 100 * ratings + np.arange(count) % 100,
    }

    def kinds(in_order=None):
        dealt = {name: values if name == in_order else random.permutation(values) for name, values in columns.items()}
        found = findings(Answers.of(ledger_of(count, ratings, **dealt), mentions))
        return {finding.kind for finding in found} - {"fix_first"}

    for column, kind in {"users": "reviewers", "items": "weak_spot", "days": "change"}.items():
        assert kind in kinds(in_order=column)
    assert sum(bool(kinds()) for _ in range(40)) <= 3


def test_three_bad_reviews_in_a_long_tail_are_no_seven_sigma_event():
    values = np.where(np.arange(1_000) < 50, -1.0, 1.0)
    p_values = Comparison(Names(["three", "rest"], (np.arange(1_000) >= 3).astype(int))).gaps(values).p_values()
    assert 2 * 0.05**3 < p_values[0] < 10 * 0.05**3


def test_intervals_hold_the_truth_19_times_in_20(random):
    truths = random.normal(3, 0.4, 3_000)
    groups = Names([""] * len(truths), np.repeat(np.arange(len(truths)), random.integers(1, 30, len(truths))))
    values = truths[groups.numbers] + random.normal(0, 1, len(groups.numbers))
    pooled = pool(groups, values, random.uniform(0.3, 2, len(values)))
    assert pooled.prior == pytest.approx(1 / 0.4**2, rel=0.15)
    assert np.mean(np.abs(pooled.means - truths) < pooled.margins) == pytest.approx(0.95, abs=0.015)
    assert np.std(pooled.means - truths) < 0.8 * np.std(pooled.plain_means - truths)


def test_shrinkage_reaches_zero_and_the_intervals_do_not():
    pooled = pool(Names([""] * 50, np.arange(500) // 10), np.arange(500.0) % 3)
    assert (pooled.prior, np.ptp(pooled.means)) == (np.inf, 0)
    assert pooled.margins.min() > 0.1


def test_the_one_weak_spot_among_many_equals_is_found_though_the_stars_hide_it(random):
    items = np.append(np.arange(6_000) % 300, [300, 300])
    tones = random.normal(0.3, 0.3, (len(items), 3))
    tones[items == 7] += [-0.7, 0.7, 0]
    answers = answers_of(tones, ratings=np.full(len(items), 3), items=items)
    table, (spot,) = answers.tables[0], of_kind("weak_spot", answers)
    assert (spot["item"], spot["aspect"]) == ("7", "room")
    assert table.signs[row := table.names.index("7")].tolist() == [-1, 1, 0, 0]
    assert (table.costliest()[row], table.weakest()[row], np.count_nonzero(table.signs)) == (0, 0, 2)
    assert np.isnan(table.scores[table.names.index("300"), :-1]).all()


def test_a_weak_spot_must_be_large_enough_to_act_on(random):
    items = np.arange(6_000) % 20
    tones = random.normal(0.5, 0.02, (6_000, 1)) - 0.1 * (items == 1)[:, None] - 0.3 * (items == 2)[:, None]
    assert [spot["item"] for spot in of_kind("weak_spot", answers_of(tones, items=items))] == ["2"]


def test_a_group_that_is_most_of_the_reviews_is_compared_with_the_rest(random):
    phones = np.where(np.arange(2_000) % 10, "android", "ios")
    (spot,) = of_kind("weak_spot", answers_of(random.normal(0.3 * (phones == "ios"), 0.1)[:, None], phone=phones))
    assert (spot["item"], spot["value"], spot["rest"]) == (
        "android",
        pytest.approx(0, abs=0.02),
        pytest.approx(0.3, abs=0.02),
    )


def test_with_no_tone_aspects_are_ranked_by_the_ratings_that_go_with_a_mention(random):
    named = random.random((600, 3)) < 0.5
    rows = sentence_rows([[("?", [], None), *(("?", [ASPECTS[at]], None) for at in row.nonzero()[0])] for row in named])
    mentions = Mentions.collect([rows], dict.fromkeys(ASPECTS, ""))
    ratings = 4 + named @ [0.5, -1, 0] + random.normal(0, 0.3, 600)
    (first,) = of_kind("fix_first", Answers.of(ledger_of(600, ratings), mentions))
    assert (first["aspect"], first["low"] < named[:, 1].mean() < first["high"]) == ("service", True)
    assert "mention “service”" in first["text"]
    assert findings(Answers.of(ledger_of(600), mentions)) == []


def test_kept_columns_get_tables_with_versions_in_their_own_order(random):
    versions = ["1.9", "1.10", "v2.0-beta", "2.0", "2.0.1", "10.0"]
    column = random.choice(versions, 900)
    tones = random.normal(0.5, 0.3, (900, 2)) - np.outer(column == "2.0", [0, 0.8])
    answers = answers_of(tones, version=column, link=np.arange(900), app=["ours"] * 900)
    assert [(table.column, table.names[1:]) for table in answers.tables] == [("item_id", []), ("version", versions)]
    (spot,) = of_kind("weak_spot", answers)
    assert (spot["column"], spot["item"], spot["aspect"]) == ("version", "2.0", "service")
    assert version_key("9" * 5_000) > version_key("8")


def test_an_item_that_drew_harsh_reviewers_is_corrected_upward():
    pairs = [(user, f"item-{item}") for user in range(12) for item in range(12)]
    pairs += [(user, "unlucky") for user in range(6)] + [(None, "unsigned")] * 3
    users, items = ([None if user is None else f"{user:02}" for user, _ in pairs], [item for _, item in pairs])
    ratings = [2 if user in range(6) else 4 for user, _ in pairs]
    answers = answers_of(np.zeros((len(pairs), 1)), ratings=ratings, users=users, items=items)
    assert answers.leniency.users == pytest.approx([-1] * 6 + [1] * 6, abs=0.15)
    assert len(answers.leniency.extremes) == 10
    corrected = dict(zip(answers.tables[0].names, answers.tables[0].corrected, strict=True))
    assert corrected["unlucky"] == pytest.approx(corrected["item-0"], abs=0.2)
    assert corrected["unsigned"] == 4


def test_anonymous_reviews_that_are_harsher_make_no_named_reviewer_generous(random):
    users = [None] * 500 + [str(number % 50) for number in range(500)]
    ratings = np.repeat([2, 4], 500) + random.integers(-1, 2, 1_000)
    assert isinstance(Leniency.fit(ledger_of(1_000, ratings, users)), LeftOut)


def test_stars_with_no_text_count_in_means_and_volumes():
    ledger = ledger_of(100, [5] * 60 + [1] * 40, items=["inn"] * 100, days=np.arange(100) % 3)
    answers = Answers.of(ledger, mentions_of(np.full((60, 1), -0.9)))
    assert (answers.tables[0].reviews[1], answers.tables[0].scores[1, -1]) == (100, pytest.approx(3.4))
    assert (answers.timeline.reviews.sum(), answers.timeline.topics.shares(0).tolist()) == (100, [1, 1, 1])


def test_stars_contradict_only_words_that_are_plainly_at_the_other_end():
    tones = [[-0.9, -0.9, SILENT], [0.9, 0.8, 0.1], [-1, -1, 0.6], [-0.3, SILENT, SILENT], *[[-0.9] * 3] * 4]
    rows, _ = contradicted(ledger_of(8, [5, 1, 5, 5, 4, 3, 1, np.nan]), mentions_of(tones))
    assert rows.tolist() == [0, 1]


def model_that(predict):
    return SimpleNamespace(model=None, history=None, predict=predict, fitted=SimpleNamespace(scale=STARS))


@pytest.mark.parametrize("is_trained_on", [True, False])
def test_a_contradiction_needs_the_model_to_read_it_so_without_its_author(is_trained_on, tmp_path):
    def predict(reviews):
        assert reviews["user_id"].null_count == reviews["item_id"].null_count == 3
        return pa.table({"probabilities": [[0.3, 0.2, 0.4, 0.1, 0], [0.8, 0.15, 0, 0, 0.05], [0, 0, 0, 0.1, 0.9]]})

    rows = [datasets.review(number, [[2]], 5.0, "user", "item", sentences=[f"text {number}"]) for number in range(3)]
    shards, trained = Shards(write_dataset(tmp_path, rows)), model_that(predict)
    found = Contradictions.of(
        shards.ledger(), mentions_of([[-0.9]] * 3), shards, trained, is_trained_on=is_trained_on, quoting=True
    )
    assert [review["text"] for review in found.reviews] == ["text 1"]


def test_a_contradiction_needs_one_plain_clause_and_not_many_doubtful_ones(tmp_path):
    def predict(reviews):
        return pa.table({"probabilities": [[0.9, 0, 0, 0, 0.1]] * reviews.num_rows})

    rows = [datasets.review(number, [[2]], 5.0, None, None) for number in range(3)]
    shards = Shards(write_dataset(tmp_path, rows))
    mentions = mentions_of([[-1.0, SILENT, SILENT], [-0.7, -0.7, -0.7], [-0.3, -1.0, -0.3]])
    found = Contradictions.of(
        shards.ledger(), mentions, shards, model_that(predict), is_trained_on=False, quoting=False
    )
    assert sorted(found.rows) == [0, 2]


@pytest.mark.parametrize(("angry", "listed"), [(0, [0, 1]), (40, [1])])
def test_where_most_reviews_are_angry_the_model_must_be_surer_that_one_is(angry, listed, tmp_path):
    def predict(reviews):
        return pa.table({"probabilities": [[0.9, 0, 0, 0, 0.1], [0.999, 0, 0, 0, 0.001]]})

    ratings = [5.0, 5.0] + [1.0] * angry
    rows = [datasets.review(number, [[2]], rating, None, None) for number, rating in enumerate(ratings)]
    shards, mentions = Shards(write_dataset(tmp_path, rows)), mentions_of([[-1.0]] * len(ratings))
    found = Contradictions.of(
        shards.ledger(), mentions, shards, model_that(predict), is_trained_on=False, quoting=False
    )
    assert sorted(found.rows) == listed


def test_a_score_discounts_a_mood_that_the_stars_do_not_bear_out(random):
    """Rooms are described alike in both, but the first's guests gush about everything, and rate no higher."""
    items = np.arange(400) % 2
    tones = np.column_stack([np.full(400, 0.4), *[np.where(items, -0.5, 0.9)] * 2]) + random.normal(0, 0.03, (400, 3))
    (table,) = answers_of(tones, items=items, ratings=random.integers(2, 6, 400)).tables
    assert table.scores[table.names.index("0"), 0] < table.scores[table.names.index("1"), 0]
    assert not table.signs[:, 0].any()


def test_only_a_word_that_divides_people_more_than_any_review_is_divisive(tmp_path, monkeypatch):
    """The generous give everything a star more, and w4 three more. So they do w5, which is half of "w5-smoking"."""
    uses = [(user, token) for user in range(60) for token in (2, 3, 3, 4, 5, *[30] * 6)]
    rows = []
    for number, (user, token) in enumerate(uses):
        rating = 2 + 1.5 * (user // 20) if token in (4, 5) else {2: 4, 3: 1, 30: 2}[token] + 0.5 * (user // 20)
        text = "w5-smoking" if token == 5 else f"w{token}"
        rows.append(datasets.review(number, [[token]], float(rating), f"user-{user}", None, sentences=[text]))
    shards = Shards(write_dataset(tmp_path, rows, shard_rows=1_000))
    monkeypatch.setattr(Vocabulary, "is_content_word", lambda *_: True)
    ledger = shards.ledger()
    words = divisive_words(ledger, Leniency.fit(ledger), Vocabulary(shards))
    assert [(gap.word, gap.harsh, gap.generous) for gap in words.gaps] == [("w4", 2, 5)]
    assert words.usual.generous - words.usual.harsh == pytest.approx(15 / 11)


def test_no_word_is_divisive_where_ratings_have_nothing_to_do_with_words(tmp_path, monkeypatch, random):
    """With three reviews each, a person's lowest is the one whose other two make them look generous."""
    habits, tokens = random.normal(3.5, 0.5, 1_000), random.integers(2, 22, 3_000).tolist()
    ratings = (np.repeat(habits, 3) + random.normal(0, 1, 3_000)).round().clip(1, 5)
    rows = [datasets.review(n, [[tokens[n]]], ratings[n], f"user-{n // 3}", None) for n in range(3_000)]
    shards = Shards(write_dataset(tmp_path, rows, shard_rows=3_000))
    monkeypatch.setattr(Vocabulary, "is_content_word", lambda *_: True)
    ledger = shards.ledger()
    assert isinstance(divisive_words(ledger, Leniency.fit(ledger), Vocabulary(shards)), LeftOut)


def test_only_the_shards_that_hold_the_rows_are_read(small_dataset, monkeypatch):
    read, original = [], Dataset.read_table
    everything = pa.concat_tables(shard for split in tables.SPLITS for shard in small_dataset.reviews(split))
    monkeypatch.setattr(Dataset, "read_table", lambda *arguments: read.append(arguments) or original(*arguments))
    rows = np.array([0, 69, 70, 199])
    found = pa.concat_tables(part for _, part in Shards(small_dataset).parts(rows, ["review_id"]))
    assert (found["review_id"], len(read)) == (everything["review_id"].take(rows), 3)


def test_a_kept_column_of_too_many_values_is_let_go(odd_dataset, monkeypatch):
    assert list(Shards(odd_dataset).ledger().kept) == ["trip"]
    monkeypatch.setattr(shards_module, "_MOST_GROUPS", 2)
    assert Shards(odd_dataset).ledger().kept == {}


def test_a_kept_column_is_compared_despite_many_rare_values_unless_it_is_nearly_an_id():
    rare = [f"rare {number}" for number in range(100)]
    ledger = ledger_of(100, condition=20 * ["acne", "asthma"] + rare[:60], order=4 * ["a", "b"] + rare[:92])
    assert list(ledger.kept) == ["condition"]
