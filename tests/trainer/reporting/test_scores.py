"""The arithmetic behind the table, against truths that the tests plant."""

import datetime

import numpy as np
import pyarrow as pa
import pytest

from schemas import tables
from schemas.dataset import Dataset
from schemas.tokens import words
from tests.trainer import datasets
from tests.trainer.reporting.reports import write_dataset
from trainer.data.text import Text
from trainer.fitting import train
from trainer.inference import TrainedModel
from trainer.reporting.clauses import ClauseCutter
from trainer.reporting.grid import Grid
from trainer.reporting.items import ItemTable
from trainer.reporting.ledger import Ledger
from trainer.reporting.leniency import Leniency
from trainer.reporting.mentions import Mentions
from trainer.reporting.sentences import sentence_scorer
from trainer.reporting.shrinkage import pool
from trainer.reporting.trends import aspect_trends
from trainer.reporting.words import divisive_words

FOOD, SERVICE = 1, 2


def first_token_as_score(reviews):
    text = Text.of(reviews)
    return text.tokens[np.cumsum(text.sentence_lengths) - text.sentence_lengths] / 10


def test_intervals_hold_the_truth_19_times_in_20():
    random = np.random.default_rng(0)
    truths = random.normal(3, 0.4, 3_000)
    groups = np.repeat(np.arange(len(truths)), random.integers(1, 30, len(truths)))
    values = truths[groups] + random.normal(0, 1, len(groups))
    pooled = pool(groups, len(truths), values, random.uniform(0.3, 2, len(groups)))
    assert pooled.prior == pytest.approx(1 / 0.4**2, rel=0.15)
    assert np.mean(np.abs(pooled.means - truths) < pooled.margins) == pytest.approx(0.95, abs=0.015)
    assert np.std(pooled.means - truths) < 0.8 * np.std(np.bincount(groups, values) / pooled.counts - truths)


def test_the_weak_spot_is_the_planted_one_though_the_stars_hide_it(tmp_path):
    random, rows = np.random.default_rng(0), []
    for number in range(300):
        food, service = np.array([20, 50] if number % 10 == 3 else [35, 35]) + random.integers(-5, 6, 2)
        tokens, item = [[int(food)], [int(service)]], f"item-{number % 10}"
        rows.append(datasets.review(number, tokens, item=item, sentence_aspects=[FOOD, SERVICE]))
    rows += [datasets.review(300 + n, [[10]], item="thin", sentence_aspects=[FOOD]) for n in range(2)]
    ledger = Ledger(write_dataset(tmp_path, rows))
    table = ItemTable.of(ledger, Mentions.collect(ledger, first_token_as_score), None)
    row, aspect = table.weak_spots()[0]
    assert (table.names[row], aspect) == ("item-3", 0)
    assert table.tones()[row].tolist() == [-3, 3]
    assert np.isnan(table.grid.scores[table.names.index("thin")]).all()


def test_a_weak_spot_must_be_large_enough_to_act_on():
    scores = np.array([[4.1], [4.0], [3.6]])  # All reviews, then two items.
    grid = Grid(scores, scores - 0.02, scores + 0.02, np.full((3, 1), 500))
    table = ItemTable(["", "close", "far"], grid.counts[:, 0], scores[:, 0], None, grid, np.zeros(0, int), span=4)
    assert table.weak_spots() == [(2, 0)]


def test_a_contrast_gives_each_aspect_its_own_clause(preprocess):
    sentence = "The Location was great, but the room (5/10) wasn't, though we stayed."
    rows = [{"text": f"We came by night {n}. {sentence}", "rating": 1 + n % 5, "split": "train"} for n in range(10)]
    dataset = preprocess(rows, "--aspects", "hotel")
    clauses = ClauseCutter(dataset).cut(next(dataset.reviews("train")).slice(1, 1))
    texts = ["The Location was great, ", "but the room (5/10) wasn't, "]
    assert clauses.table["sentences"].to_pylist() == [texts]
    assert [dataset.aspect_names[at] for at in clauses.aspects.nonzero()[1]] == ["location", "room"]
    assert clauses.lengths.tolist() == [len(words(text)) for text in texts]
    assert clauses.sentences.tolist() == [1, 1]


@pytest.mark.parametrize("model", ["palate", "trigram"])
def test_sentence_scores_do_not_echo_their_own_stars(model, tmp_path):
    """The words are noise, but so many that a reader who saw the ratings would know each review again."""
    random = np.random.default_rng(0)
    rows = [
        datasets.review(n, [random.integers(2, 600, 20).tolist()], float(random.integers(1, 6)), user=f"user-{n}")
        for n in range(300)
    ]
    dataset = write_dataset(tmp_path / "data", rows, words=600)
    train(dataset.path, str(tmp_path / "model"), datasets.tiny_settings(model, epochs=1))
    reviews = pa.concat_tables(dataset.reviews("train"))
    scores = sentence_scorer(TrainedModel.load(str(tmp_path / "model")), dataset)(reviews.drop_columns("rating"))
    assert np.corrcoef(scores, reviews["rating"])[0, 1] < 0.15


def test_an_item_that_drew_harsh_reviewers_is_corrected_upward(tmp_path):
    pairs = [(user, f"item-{item}") for user in range(12) for item in range(8)]
    pairs += [(user, "unlucky") for user in range(6)] + [(None, "unsigned")] * 3
    rows = [
        datasets.review(n, [[30]], 2.0 if user in range(6) else 4.0, None if user is None else f"user-{user:02}", item)
        for n, (user, item) in enumerate(pairs)
    ]
    ledger = Ledger(write_dataset(tmp_path, rows))
    leniency = Leniency.fit(ledger)
    assert leniency.users == pytest.approx([-1] * 6 + [1] * 6, abs=0.15)
    table = ItemTable.of(ledger, Mentions.collect(ledger, first_token_as_score), leniency.reviews)
    corrected = dict(zip(table.names, table.corrected, strict=True))
    assert corrected["unlucky"] == pytest.approx(corrected["item-0"], abs=0.2)
    assert corrected["unsigned"] == 4


def test_only_the_word_that_people_use_differently_is_divisive(tmp_path, blank_charts):
    """Everyone's w2 is a 5, and everyone's w3 a 1. The harsh give w4 a 2, and the generous a 4."""
    uses = [(user, token) for user in range(30) for token in (2, 3, 4, 4, 4, 4, 4)]
    rows = [
        datasets.review(n, [[token]], {2: 5.0, 3: 1.0, 4: 2.0 + user // 10}[token], f"user-{user}", None)
        for n, (user, token) in enumerate(uses)
    ]
    ledger = Ledger(write_dataset(tmp_path, rows))
    gaps = divisive_words(ledger, Leniency.fit(ledger), first_token_as_score).gaps
    assert [(gap.word, gap.harsh, gap.generous) for gap in gaps] == [("w4", 2, 4)]


@pytest.mark.parametrize(("days", "period"), [(5, "day"), (150, "month"), (3_000, "year")])
def test_a_trend_suits_its_period_to_the_dates_and_ignores_a_stray(days, period, tmp_path, blank_charts):
    rows = [datasets.review(n, [[30]], day=n * days // 600, sentence_aspects=[FOOD]) for n in range(600)]
    rows[0]["date"], rows[1]["date"] = datetime.datetime(1970, 1, 1), None
    ledger = Ledger(write_dataset(tmp_path, rows, shard_rows=600))
    trends = aspect_trends(ledger, Mentions.collect(ledger, first_token_as_score))
    assert (trends.period, [name for name, chart in trends.charts.items() if chart]) == (period, ["food"])


def test_the_ledger_reads_only_the_shards_that_hold_the_rows(small_dataset, monkeypatch):
    ledger, read, original = Ledger(small_dataset), [], Dataset.read_table
    everything = pa.concat_tables(shard for split in tables.SPLITS for shard in small_dataset.reviews(split))
    monkeypatch.setattr(Dataset, "read_table", lambda *arguments: read.append(arguments) or original(*arguments))
    rows = np.array([0, 69, 70, 199])
    found = pa.concat_tables(part for _, part in ledger.parts(["review_id"], rows))
    assert (found["review_id"], len(read)) == (everything["review_id"].take(rows), 3)
