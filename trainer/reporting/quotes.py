"""Each cell's worst and best sentences."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from schemas.ragged import lengths_and_values, positions_of, starts_of
from trainer.data.text import Integers
from trainer.reporting.items import ALL, ItemTable
from trainer.reporting.ledger import Ledger
from trainer.reporting.mentions import Mentions
from trainer.reporting.wording import Numbers, shortened

PER_SIDE = 3
WORST, BEST = 0, 1
_LONGEST = 220


class Quote(NamedTuple):
    text: str
    score: float
    rating: float | None  # Of its review.
    month: str


PICK = np.dtype(
    [
        ("row", np.int64),  # Of the table.
        ("aspect", np.int8),
        ("side", np.int8),  # WORST or BEST.
        ("rank", np.int8),  # On that side, from 0.
        ("review", np.int64),
        ("sentence", np.int32),
        ("score", np.float64),
    ]
)
Quotes = dict[tuple[int, int, int], list[Quote]]  # By row, aspect and side; the most telling first.


def pick_quotes(table: ItemTable, mentions: Mentions) -> NDArray[np.void]:
    """PICK rows, for every cell that has a score."""
    rows = table.review_rows[mentions.reviews]
    return np.concatenate([_extremes(table, mentions, own) for own in (np.full_like(rows, ALL), rows)])


def fetch_quotes(ledger: Ledger, picks: NDArray[np.void]) -> Quotes:
    picks = picks[np.argsort(picks["review"], kind="stable")]
    reviews, texts = picks["review"].copy(), list[str]()
    for rows, part in ledger.parts(["sentences"], np.unique(reviews)):
        own = picks[slice(*np.searchsorted(reviews, [rows[0], rows[-1] + 1]))]
        counts, sentences = lengths_and_values(part["sentences"])
        places = starts_of(counts)[np.searchsorted(rows, own["review"])] + own["sentence"]
        texts += (shortened(text, _LONGEST) for text in sentences.take(places).to_pylist())
    scores = map(Numbers(ledger.scale).kept, picks["score"].clip(ledger.scale.values[0], ledger.scale.values[-1]))
    months = np.where(np.isnat(ledger.dates[reviews]), "", np.datetime_as_string(ledger.dates[reviews], "M"))
    found = list(
        map(Quote, texts, scores, pa.array(ledger.ratings[reviews], from_pandas=True).to_pylist(), months.tolist())
    )
    keys, quotes = picks[["row", "aspect", "side"]].tolist(), defaultdict[tuple[int, int, int], list[Quote]](list)
    for at in np.argsort(picks["rank"], kind="stable"):
        if all(quote.text != found[at].text for quote in quotes[keys[at]]):
            quotes[keys[at]].append(found[at])
    return dict(quotes)


def _extremes(table: ItemTable, mentions: Mentions, rows: Integers) -> NDArray[np.void]:
    """A mention offers its lowest and its highest clause. No sentence is on both sides."""
    offers = np.repeat(((rows >= 0) & ~np.isnan(table.grid.scores[rows, mentions.aspects]))[:, None], 2, axis=1)
    offers[:, BEST] &= mentions.end_sentences[:, WORST] != mentions.end_sentences[:, BEST]
    mention, end = offers.nonzero()
    aspects = mentions.aspects[mention]
    cells = rows[mention] * table.grid.scores.shape[1] + aspects
    # A short clause on one aspect makes a better quote than a list of everything.
    force = (mentions.end_scores[mention, end] - table.grid.scores[ALL, aspects]) * mentions.end_weights[mention, end]
    order = np.lexsort((force, cells))
    _, counts = np.unique(cells[order], return_counts=True)
    from_worst = positions_of(counts)
    from_best = np.repeat(counts, counts) - 1 - from_worst
    side, rank = np.where(from_worst < from_best, WORST, BEST), np.minimum(from_worst, from_best)
    kept = rank < PER_SIDE
    mention, end = mention[order[kept]], end[order[kept]]
    where = rows[mention], mentions.aspects[mention], side[kept], rank[kept]
    what = mentions.reviews[mention], mentions.end_sentences[mention, end], mentions.end_scores[mention, end]
    return np.rec.fromarrays([*where, *what], PICK)
