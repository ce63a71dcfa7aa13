"""Synthetic sentence rows and reviews' columns, with whatever a test plants in them."""

import numpy as np
import pyarrow as pa

from schemas import tables
from schemas.scale import RatingScale
from trainer.reporting.analysis.contents import Answers
from trainer.reporting.analysis.findings import findings
from trainer.reporting.analysis.ledger import Ledger
from trainer.reporting.analysis.mentions import Mentions

ASPECTS = ["room", "service", "value"]
STARS = RatingScale((1.0, 2.0, 3.0, 4.0, 5.0))
PROBLEMS = ["No hot water", "Lift out of order", "Charged twice", "Noise at night"]


def sentence_rows(reviews):
    """From each review's (text, aspects, tone) sentences, which may go on with their problems."""
    rows = [
        {"sentence": number, "offset": 0, "text": text, "aspects": aspects, "tone": tone, "problems": problems}
        for review in reviews
        for number, (text, aspects, tone, *problems) in enumerate(review)
    ]
    return pa.Table.from_pylist(rows, tables.SENTENCES)


def mentions_of(tones):
    """From [reviews, aspects], with NaN where a review is silent. Each opens with a plain fact."""
    reviews = [
        [
            ("We came.", [], 0.0),
            *((f"About the {name}.", [name], tone) for name, tone in zip(ASPECTS, row, strict=False) if tone == tone),
        ]
        for row in np.asarray(tones).tolist()
    ]
    return Mentions.collect(map(sentence_rows, (reviews[:100], reviews[100:])), dict.fromkeys(ASPECTS, ""))


def problems_of(has, lengths=None):
    """From [reviews, problems]. Each review is one plain fact, and a clause for each problem, `lengths` long in all."""
    lengths = np.full(len(has), 100) if lengths is None else lengths
    reviews = []
    for stated, length in zip(has.tolist(), lengths.tolist(), strict=True):
        clauses = [("!", [], -0.9, name) for name, is_stated in zip(PROBLEMS, stated, strict=False) if is_stated]
        reviews.append([("x" * (length - len(clauses)), [], 0.0), *clauses])
    return Mentions.collect(map(sentence_rows, (reviews[:100], reviews[100:])), dict.fromkeys(ASPECTS, ""), PROBLEMS)


def of_kind(kind, answers, **options):
    return [finding.as_json() for finding in findings(answers, **options) if finding.kind == kind]


def ledger_of(count, ratings=None, users=None, items=None, days=None, **kept):
    def names(values):
        return pa.nulls(count, pa.string()) if values is None else pa.array(values).cast(pa.string())

    days = np.full(count, np.nan) if days is None else np.asarray(days, np.float64)
    columns = {
        "user_id": names(users),
        "item_id": names(items),
        "rating": np.full(count, np.nan) if ratings is None else np.asarray(ratings, np.float64),
        "date": np.datetime64("2020-01-01", "ms") + days.astype("timedelta64[D]"),
    }
    scale = RatingScale(()) if ratings is None else STARS
    return Ledger.of(pa.table(columns | {name: names(values) for name, values in kept.items()}), scale)


def answers_of(tones, **columns):
    return Answers.of(ledger_of(len(tones), **columns), mentions_of(tones))


def tones_of(complains, random):
    """From [reviews, aspects]. Half of those who do not complain praise, and the others are silent."""
    others = np.where(random.random(complains.shape) < 0.5, 1, np.nan)
    return np.where(complains, -1, others) * random.uniform(0.5, 0.95, complains.shape)
