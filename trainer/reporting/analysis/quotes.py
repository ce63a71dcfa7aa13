"""Choosing the clauses to quote, and reading them back from the dataset."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from schemas.ragged import lengths_and_values, starts_of
from trainer.data.text import Integers
from trainer.evaluation.metrics import Floats
from trainer.reporting.analysis.breakdown import ALL, Breakdown
from trainer.reporting.analysis.evidence import LEAST_VALUES, ranks_within
from trainer.reporting.analysis.ledger import NOBODY, Ledger, Shards
from trainer.reporting.analysis.mentions import PRAISE, SIDES, Mentions
from trainer.reporting.analysis.phrases import PhraseFinder
from trainer.reporting.analysis.vocabulary import Vocabulary

_OF_A_CELL, _OF_ALL = 12, 30
_LEADING_ROWS, _HEAD_START = 100, 6  # These and the weak spots get so many quotes before other rows get one.
_MOST_QUOTES = 20_000  # It bounds the text that is held. The page has room for about as many.
_PHRASE_SAMPLE = 10_000  # Clauses, over all aspects and both sides.
_PRAISE_STEP = 3  # So many complaints enter it for each clause of praise, as they are the more varied.
_LEAST_SUPPORT, _GOOD_MERIT = 0.3, 0.8
_SUPPORT_WEIGHT, _SURE = 0.3, 1.08
_CONTEXT, _LONGEST = 80, 400  # In characters.

Cell = tuple[int, int, int, int]  # The table, row, aspect and side.


class Quote(NamedTuple):
    before: str
    clause: str  # What was scored.
    after: str
    review: int


@dataclass(frozen=True)
class Quotes:
    picks: list[tuple[Cell, Quote]]  # In the order in which they deserve room on the page.
    quotable: set[Cell]  # Every cell that has something to quote, picked or not.
    phrases: dict[tuple[int, int], list[str]]  # By aspect and side.

    @classmethod
    def of(
        cls, ledger: Ledger, mentions: Mentions, tables: list[Breakdown], shards: Shards, vocabulary: Vocabulary
    ) -> Self:
        """A clause is numbered as in `mentions.clauses`, flattened."""
        support, width = _support(ledger, mentions), len(SIDES) * len(mentions.aspect_names)
        merits = _merits(mentions, support)
        kinds = (len(SIDES) * mentions.aspects[:, None] + SIDES).ravel()
        said = np.flatnonzero(mentions.says.ravel() & (support >= _LEAST_SUPPORT))
        turns = ranks_within(kinds[said], np.random.default_rng(0).random(len(said))) * _PRAISE_STEP ** (said % 2)
        sample = np.sort(said[np.argsort(turns, kind="stable")[:_PHRASE_SAMPLE]])
        offers = _offers(mentions, tables, merits)
        picked = offers[:_MOST_QUOTES]
        texts = _read(shards, mentions, np.union1d(sample, picked[:, 0]))

        samples = {divmod(kind, len(SIDES)): sample[kinds[sample] == kind].tolist() for kind in range(width)}
        finder = PhraseFinder(vocabulary, {kind: [texts[at].clause for at in own] for kind, own in samples.items()})
        phrases, typical = {}, []
        for kind, own in samples.items():
            found = list(finder.phrases(*kind))
            phrases[kind] = [phrase.text for phrase in found]
            best = [max((own[at] for at in phrase.clauses), key=merits.__getitem__) for phrase in found]
            typical += [[at, 0, ALL, *kind] for at in best if merits[at] >= _GOOD_MERIT]

        picks, seen = [], defaultdict[Cell, set[str]](set)
        for at, table, row, aspect, side in [*typical, *picked.tolist()]:
            if (words := texts[at].clause.lower()) not in seen[cell := (table, row, aspect, side)]:
                seen[cell].add(words)
                picks.append((cell, texts[at]))
        return cls(picks, set(map(tuple, np.unique(offers[:, 1:], axis=0).tolist())), phrases)


def _support(ledger: Ledger, mentions: Mentions) -> Floats:
    """[clauses], from 0 to 1. What the stars and the other sentences bear out is less likely to be misread."""
    mass = mentions.mass[mentions.reviews] + 0.5
    by_words, heights = mass / mass.sum(axis=1, keepdims=True), ledger.heights[mentions.reviews]
    by_stars = np.column_stack([1 - heights, heights])
    return np.where(np.isnan(by_stars), by_words, (by_words + by_stars) / 2).ravel()


def _merits(mentions: Mentions, support: Floats) -> Floats:
    """[clauses]: 0 for one that is not to be quoted. Sources of tone differ in strength, so the surer half stays."""
    merits = mentions.clauses["merit"].clip(min=0) * np.where(support >= _LEAST_SUPPORT, 0.5 + support, 0).reshape(
        -1, 2
    )
    sureness = mentions.clauses["strength"] + _SUPPORT_WEIGHT * support.reshape(-1, 2)
    for side in SIDES:
        if (own := merits[:, side] > 0).any():
            merits[:, side] *= sureness[:, side] >= min(np.median(sureness[own, side]), _SURE)
    return merits.ravel()


def _offers(mentions: Mentions, tables: list[Breakdown], merits: Floats) -> Integers:
    """Rows of a clause and a Cell. Every cell's first quote comes before any cell's second."""
    clauses = np.flatnonzero(merits > 0)
    mention, sides = np.divmod(clauses, len(SIDES))
    reviews, aspects, offers, turns = mentions.reviews[mention], mentions.aspects[mention], [], []
    columns = [(number, table.review_rows[reviews]) for number, table in enumerate(tables) if table.compares]
    for number, rows in [(0, np.full(len(clauses), ALL)), *columns]:
        table = tables[number]
        ranks = ranks_within((rows * len(mentions.aspect_names) + aspects) * len(SIDES) + sides, merits[clauses])
        has_score = (rows != NOBODY) & (table.mentions[rows, aspects] >= LEAST_VALUES)
        kept = np.where(rows == ALL, ranks < _OF_ALL, has_score & (ranks < _OF_A_CELL))
        places = ranks_within(np.zeros(len(table), np.int64), table.reviews.astype(np.float64))[rows]
        leads = (places <= _LEADING_ROWS) | (table.signs[rows, aspects] < 0)
        turn = ranks + 0.5 * (sides == PRAISE) - _HEAD_START * leads - _OF_ALL * (rows == ALL) + places / len(table) / 2
        offers.append(np.column_stack([clauses, np.full_like(rows, number), rows, aspects, sides])[kept])
        turns.append(turn[kept])
    return np.concatenate(offers)[np.argsort(np.concatenate(turns), kind="stable")]


def _read(shards: Shards, mentions: Mentions, clauses: Integers) -> dict[int, Quote]:
    """`clauses` ascend. Their surroundings are cut short."""
    reviews, places, quotes = mentions.reviews[clauses // len(SIDES)], mentions.clauses.ravel()[clauses], []
    for rows, part in shards.parts(np.unique(reviews), ["sentences"]):
        own = slice(*np.searchsorted(reviews, [rows[0], rows[-1] + 1]))
        counts, sentences = lengths_and_values(part["sentences"])
        texts = sentences.take(starts_of(counts)[np.searchsorted(rows, reviews[own])] + places["sentence"][own])
        for text, (*_, start, length), row in zip(texts.to_pylist(), places[own].tolist(), reviews[own], strict=True):
            before, after = text[:start], text[start + length :]
            if len(before) > _CONTEXT:
                before = "…" + before[-_CONTEXT:].split(" ", 1)[-1]
            if len(after) > _CONTEXT:
                after = after[:_CONTEXT].rsplit(" ", 1)[0] + "…"
            # Only the phrases' sample has clauses of over _LONGEST: none is quoted.
            quotes.append(Quote(before, text[start : start + min(length, _LONGEST)], after, int(row)))
    return dict(zip(clauses.tolist(), quotes, strict=True))
