"""Sentences cut at "but" and its like, so that "a great location but a filthy room" can count both ways."""

import json
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from schemas.dataset import ASPECTS_FILE, Fitted
from schemas.ragged import lengths_and_values, nest, offsets_of, starts_of
from schemas.tokens import token_spans
from trainer.data.text import Integers, Text

_CONTRASTS = ("but", "however", "although", "though", "yet", "whereas", "despite")


@dataclass(frozen=True)
class Clauses:
    """Those that name an aspect, in reading order."""

    table: pa.Table  # The reviews that have any, with the clauses as their `sentences` and `tokens`.
    reviews: Integers  # [clauses]: the row among the reviews that were cut
    sentences: Integers  # [clauses]: the place of its sentence in its review
    aspects: NDArray[np.bool_]  # [clauses, aspects]
    lengths: Integers  # [clauses], in tokens


class ClauseCutter:
    def __init__(self, fitted: Fitted) -> None:
        self._aspects, self._text_format = len(fitted.aspect_names), fitted.text_format
        self._is_contrast = np.isin(fitted.vocabulary["word"].to_pylist(), _CONTRASTS)
        self._keyword_bits = np.zeros(fitted.vocabulary.num_rows, np.int32)
        tokens = {stem: token for token, stem in enumerate(fitted.vocabulary["stem"].to_pylist())}
        for bit, keywords in enumerate(json.loads(fitted.read_bytes(ASPECTS_FILE))["aspects"].values()):
            for keyword in keywords:
                if known := [tokens[stem] for stem in keyword["stems"] if stem in tokens]:
                    self._keyword_bits[max(known)] |= 1 << bit  # A phrase goes by its rarest word.

    def cut(self, reviews: pa.Table) -> Clauses:
        text = Text.of(reviews)
        sentence_starts = starts_of(text.sentence_lengths)
        opens = self._is_contrast[text.tokens]
        opens[sentence_starts] = True
        starts = np.flatnonzero(opens)  # [clauses], as are the next three
        lengths = np.diff(starts, append=len(text.tokens))
        sentence = np.searchsorted(sentence_starts, starts, side="right") - 1
        found = np.bitwise_or.reduceat(self._keyword_bits[text.tokens], starts)
        # A sentence's aspect goes to the clauses that hold its keywords, or to all if none does.
        anywhere = np.bitwise_or.reduceat(found, np.searchsorted(starts, sentence_starts))
        bits = lengths_and_values(reviews["sentence_aspects"])[1].to_numpy()[sentence] & (found | ~anywhere[sentence])

        kept = bits != 0
        tokens = nest(offsets_of(lengths[kept]), pa.array(text.tokens[np.repeat(kept, lengths)]))
        sentence, lengths = sentence[kept], lengths[kept]
        strings = lengths_and_values(reviews["sentences"])[1].take(sentence).to_pylist()
        firsts = starts[kept] - sentence_starts[sentence]
        for clause in np.flatnonzero(lengths < text.sentence_lengths[sentence]):
            places = _token_starts(strings[clause], self._text_format)
            strings[clause] = strings[clause][places[firsts[clause]] : places[firsts[clause] + lengths[clause]]]

        review_starts = starts_of(text.sentence_counts)
        review = np.searchsorted(review_starts, sentence, side="right") - 1
        rows, counts = np.unique(review, return_counts=True)
        table = reviews.drop_columns(["sentences", "tokens", "sentence_aspects"]).take(rows)
        table = table.append_column("sentences", nest(offsets_of(counts), pa.array(strings, pa.string())))
        table = table.append_column("tokens", nest(offsets_of(counts), tokens))
        aspects = (bits[kept, None] >> np.arange(self._aspects) & 1).astype(bool)
        return Clauses(table, review, sentence - review_starts[review], aspects, lengths)


@lru_cache(maxsize=1)  # A sentence's clauses come one after another.
def _token_starts(sentence: str, text_format: int) -> list[int]:
    return [*(start for start, _ in token_spans(sentence, text_format)), len(sentence)]
