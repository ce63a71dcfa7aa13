"""Choosing the clauses to quote, and reading them back from the dataset."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from schemas.ragged import lengths_and_values, nest, offsets_of, starts_of
from trainer.data.text import Integers
from trainer.evaluation.metrics import Floats
from trainer.reporting.analysis.breakdown import ALL, Breakdown
from trainer.reporting.analysis.evidence import ranks_within
from trainer.reporting.analysis.ledger import NOBODY, Ledger, Shards
from trainer.reporting.analysis.mentions import PRAISE, SIDES, Mentions
from trainer.reporting.analysis.phrases import PhraseFinder
from trainer.reporting.analysis.vocabulary import Vocabulary
from trainer.tone import lexicon
from trainer.tone.questions import Asked, Leaning
from trainer.tone.words import Words

_OF_A_CELL, _OF_ALL = 12, 120  # So many are read, of which some fail or echo another.
_MOST_SHOWN = 24
_OF_A_WEAK_SPOT = 8  # With no sure complaint, it gets the best of so many others, as its test vouches for them.
_LEADING_ROWS, _HEAD_START = 100, 6  # These and the weak spots get so many quotes before other rows get one.
_MOST_QUOTES = 20_000  # It bounds the text that is held. The page has room for about as many.
_PHRASE_SAMPLE = 10_000  # Clauses, over all aspects and both sides.
_PRAISE_STEP = 3  # So many complaints enter it for each clause of praise, as they are the more varied.
_LEAST_SUPPORT, _SURE_SUPPORT, _GOOD_MERIT = 0.35, 0.5, 0.7
_PLAIN_TONE, _GOOD_SUPPORT = 0.5, 0.65  # A clause needs either, or is too often misread to be shown.
_SUPPORT_WEIGHT, _SURE, _SURE_SHARE = 0.3, 1.0, 0.4
_REACH, _WORDS_A_VERDICT = 4, 10  # Both in words. A clause with fewer verdicts mostly tells a story.
_LEAST_VERDICT, _SURE_VERDICT = 0.6, 0.85  # One mild word, such as "loose", may only describe.
_MOST_MIXED, _MOST_ALIKE = 0.25, 0.7
_CONTEXT, _LONGEST = 80, 400  # In characters.

Cell = tuple[int, int, int, int]  # The table, row, aspect and side.


class Quote(NamedTuple):
    before: str
    clause: str  # What was scored.
    after: str
    review: int
    asked_for: int = 0  # -1 where its question asks for complaints, and 1 for praise.


@dataclass(frozen=True)
class Quotes:
    picks: list[tuple[Cell, Quote]]  # In the order in which they deserve room on the page.
    quotable: set[Cell]  # Every cell that has something to quote, picked or not.
    phrases: dict[tuple[int, int], list[str]]  # By aspect and side.

    @classmethod
    def of(
        cls,
        ledger: Ledger,
        mentions: Mentions,
        tables: list[Breakdown],
        shards: Shards,
        vocabulary: Vocabulary,
        leanings: dict[str, Leaning],
    ) -> Self:
        """A clause is numbered as in `mentions.clauses`, flattened."""
        support, width = _support(ledger, mentions), len(SIDES) * len(mentions.aspect_names)
        kinds = (len(SIDES) * mentions.aspects[:, None] + SIDES).ravel()
        merits, is_sure = _merits(mentions, support, kinds)
        said = np.flatnonzero((mentions.tallies.ravel() > 0) & (support >= _LEAST_SUPPORT))
        turns = ranks_within(kinds[said], np.random.default_rng(0).random(len(said))) * _PRAISE_STEP ** (said % 2)
        sample = np.sort(said[np.argsort(turns, kind="stable")[:_PHRASE_SAMPLE]])
        offers = _offers(mentions, tables, merits, is_sure)
        picked = offers[:_MOST_QUOTES]
        texts = _read(shards, mentions, read := np.union1d(sample, picked[:, 0]), leanings)
        if shards.dataset.language == lexicon.LANGUAGE:
            # An answer to "What should we improve?" needs no opinion word.
            asked_for = np.array([texts[at].asked_for for at in read.tolist()])
            read = read[(merits[read] > 0) & (asked_for != np.where(read % len(SIDES) == PRAISE, 1, -1))]
            verdicts, is_pointed = _verdicts([texts[at].clause for at in read.tolist()], kinds[read], vocabulary)
            merits[read] *= verdicts >= _LEAST_VERDICT
            is_sure[read] &= is_pointed & ((verdicts >= _SURE_VERDICT) | (support[read] >= _GOOD_SUPPORT))

        samples = {divmod(kind, len(SIDES)): sample[kinds[sample] == kind].tolist() for kind in range(width)}
        finder = PhraseFinder(vocabulary, {kind: [texts[at].clause for at in own] for kind, own in samples.items()})
        phrases, typical = {}, []
        for kind, own in samples.items():
            found = list(finder.phrases(*kind))
            phrases[kind] = [phrase.text for phrase in found]
            best = [
                max((own[at] for at in phrase.clauses), key=lambda at: merits[at] * is_sure[at]) for phrase in found
            ]
            typical += [[at, False, 0, ALL, *kind] for at in best if merits[at] >= _GOOD_MERIT]

        picks, seen = [], defaultdict[Cell, list[set[str]]](list)
        offered = [own for own in [*typical, *picked.tolist()] if merits[own[0]]]
        has_sure = {tuple(cell) for at, _, *cell in offered if is_sure[at]}
        for at, is_vouched, table, row, aspect, side in offered:
            words, cell = set(re.findall(r"\w+", texts[at].clause.lower())), (table, row, aspect, side)
            room = _MOST_SHOWN if is_sure[at] else int(is_vouched and cell not in has_sure)
            others = seen.get(cell, [])
            if len(others) < room and all(len(words & own) < _MOST_ALIKE * len(words | own) for own in others):
                seen[cell].append(words)
                picks.append((cell, texts[at]))
        return cls(picks, {*seen, *map(tuple, np.unique(offers[_MOST_QUOTES:, 2:], axis=0).tolist())}, phrases)


def _support(ledger: Ledger, mentions: Mentions) -> Floats:
    """[clauses], from 0 to 1. What the stars and the other sentences bear out is less likely to be misread."""
    mass = mentions.mass[mentions.reviews] + 0.5
    by_words, heights = mass / mass.sum(axis=1, keepdims=True), ledger.heights[mentions.reviews]
    by_stars = np.column_stack([1 - heights, heights])
    return np.where(np.isnan(by_stars), by_words, (by_words + by_stars) / 2).ravel()


def _merits(mentions: Mentions, support: Floats, kinds: Integers) -> tuple[Floats, np.ndarray]:
    """[clauses]: 0 for one not to be quoted; and whether it is among the surest of its kind, which may all be mild."""
    merits, strengths = (mentions.clauses[name].ravel() for name in ("merit", "strength"))
    is_sure = (merits > 0) & (support >= np.where(strengths >= _PLAIN_TONE, _LEAST_SUPPORT, _GOOD_SUPPORT))
    merits = merits * is_sure * (0.5 + support.clip(max=_GOOD_SUPPORT))  # Past that, reviews are rants on everything.
    sureness, own = (strengths + _SUPPORT_WEIGHT * support)[is_sure], kinds[is_sure]
    is_sure[is_sure.nonzero()] = (sureness >= _SURE) | (
        ranks_within(own, sureness) < _SURE_SHARE * np.bincount(own)[own]
    )
    return merits, is_sure & (support >= _SURE_SUPPORT)


def _verdicts(clauses: list[str], kinds: Integers, vocabulary: Vocabulary) -> tuple[np.ndarray, np.ndarray]:
    """Each one's English words of its side, summed, or 0 if it is mixed; and whether they are dense and near a seed."""
    words, (aspects, sides) = Words.of(pa.array(clauses, pa.string())), np.divmod(kinds, len(SIDES))
    valences = lexicon.valences(words) * (2 * sides - 1)[words.owners]
    judging, is_near = np.flatnonzero(valences > 0)[:, None], np.zeros(len(valences), np.bool_)
    around = (judging + np.arange(-_REACH, _REACH + 1)).clip(0, len(valences) - 1)
    is_near[around[words.owners[around] == words.owners[judging]]] = True
    is_near[(valences > 0) & (valences < _SURE_VERDICT)] = False  # "Cheap" cannot be both the verdict and the seed.
    near = pa.array(words.types, pa.string()).take(words.ids[is_near])
    near = pc.binary_join(nest(offsets_of(np.bincount(words.owners[is_near], minlength=len(clauses))), near), " ")
    verdicts, contrary = words.sums(valences.clip(min=0)), -words.sums(valences.clip(max=0))
    stated = words.sums(valences.clip(min=0) * ~words.is_negator)  # A bare "no" is as often a plain fact.
    is_pointed = verdicts * _WORDS_A_VERDICT >= words.lengths
    for aspect, pattern in enumerate(vocabulary.core_words.values()):
        own = aspects == aspect
        is_pointed[own] &= pc.match_substring_regex(near.filter(own), pattern, ignore_case=True).to_numpy(False)
    return stated * (contrary < _MOST_MIXED * verdicts), is_pointed


def _offers(mentions: Mentions, tables: list[Breakdown], merits: Floats, is_sure: np.ndarray) -> Integers:
    """Rows of a clause, whether a test vouches for it, and a Cell. First quotes come before any second."""
    clauses = np.flatnonzero(merits > 0)
    mention, sides = np.divmod(clauses, len(SIDES))
    reviews, aspects, offers, turns = mentions.reviews[mention], mentions.aspects[mention], [], []
    columns = [(number, table.review_rows[reviews]) for number, table in enumerate(tables) if table.compares]
    for number, rows in [(0, np.full(len(clauses), ALL)), *columns]:
        table = tables[number]
        ranks = ranks_within(
            (rows * len(mentions.aspect_names) + aspects) * len(SIDES) + sides, (merits + is_sure)[clauses]
        )
        has_score = (rows != NOBODY) & ~np.isnan(table.scores[rows, aspects])
        is_vouched = (is_weak := table.signs[rows, aspects] < 0) & (sides != PRAISE) & (ranks < _OF_A_WEAK_SPOT)
        kept = (is_vouched | is_sure[clauses]) & np.where(
            rows == ALL, ranks < _OF_ALL, has_score & (ranks < _OF_A_CELL)
        )
        places = ranks_within(np.zeros(len(table), np.int64), table.reviews.astype(np.float64))[rows]
        leads = (places <= _LEADING_ROWS) | is_weak
        turn = ranks + 0.5 * (sides == PRAISE) - _HEAD_START * leads - _OF_ALL * (rows == ALL) + places / len(table) / 2
        offers.append(np.column_stack([clauses, is_vouched, np.full_like(rows, number), rows, aspects, sides])[kept])
        turns.append(turn[kept])
    return np.concatenate(offers)[np.argsort(np.concatenate(turns), kind="stable")]


def _read(shards: Shards, mentions: Mentions, clauses: Integers, leanings: dict[str, Leaning]) -> dict[int, Quote]:
    """`clauses` ascend. Their surroundings are cut short."""
    reviews, places, quotes = mentions.reviews[clauses // len(SIDES)], mentions.clauses.ravel()[clauses], []
    for rows, part in shards.parts(np.unique(reviews), ["sentences", "sentence_parts"]):
        own = slice(*np.searchsorted(reviews, [rows[0], rows[-1] + 1]))
        counts, sentences = lengths_and_values(part["sentences"])
        wanted = starts_of(counts)[np.searchsorted(rows, reviews[own])] + places["sentence"][own]
        texts, signs = sentences.take(wanted).to_pylist(), Asked.of(part, wanted).signs(leanings).tolist()
        for text, (*_, start, length), row, sign in zip(texts, places[own].tolist(), reviews[own], signs, strict=True):
            before, after = text[:start], text[start + length :]
            if len(before) > _CONTEXT:
                before = "…" + before[-_CONTEXT:].split(" ", 1)[-1]
            if len(after) > _CONTEXT:
                after = after[:_CONTEXT].rsplit(" ", 1)[0] + "…"
            clause = text[start : start + min(length, _LONGEST)]  # Only the phrases' sample has longer ones.
            quotes.append(Quote(before, re.sub(r'^["“]([^"“”]+)["”]$', r"\1", clause), after, int(row), sign))
    return dict(zip(clauses.tolist(), quotes, strict=True))
