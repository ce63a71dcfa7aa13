"""The sentiment lexicon: SentiWordNet's words, filtered by the thresholds of the P-CNN paper."""

from dataclasses import dataclass
from importlib import resources

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pipelines.text.vocabulary import Vocabulary
from schemas import tables
from schemas.languages import ENGLISH
from schemas.ragged import owners_of


@dataclass(frozen=True)
class LexiconSettings:
    senses: str = "any"  # Keep a word if "any" sense passes, or if their "average" does.
    threshold: float = 0.3  # The higher of the positive and the negative score must exceed this,
    difference: float = 0.5  # and the gap between them, the polarity, this.


def packaged_scores() -> pa.Table:
    data = resources.files("pipelines.profiles").joinpath("sentiwordnet/scores.parquet").read_bytes()
    return pq.ParquetFile(pa.BufferReader(data)).read()


def sentiment_words(scores: pa.Table, settings: LexiconSettings) -> pa.Table:
    """Return (word, stem, positive, negative) for each sense that passes the thresholds, most polar first.

    `scores` has a row for each word, with lists of its senses' scores. With `senses="average"`, those are averaged
    first.
    """
    positives, negatives = scores["positive"].combine_chunks(), scores["negative"].combine_chunks()
    word = owners_of(positives.value_lengths().to_numpy())  # [senses]: its row of `scores`.
    positive, negative = positives.flatten().to_numpy(), negatives.flatten().to_numpy()
    if settings.senses == "average":
        sense_counts = np.bincount(word)
        positive = np.bincount(word, weights=positive) / sense_counts
        negative = np.bincount(word, weights=negative) / sense_counts
        word = np.arange(len(scores), dtype=np.int32)
    polarity = np.abs(positive - negative)
    is_strong = np.maximum(positive, negative) > settings.threshold
    passing = np.flatnonzero(is_strong & (polarity > settings.difference))
    passing = passing[np.argsort(-polarity[passing], kind="stable")]
    words = scores.select(["word", "stem"]).take(word[passing])
    return words.append_column("positive", [positive[passing]]).append_column("negative", [negative[passing]])


def fit_lexicon(vocabulary: Vocabulary, words: pa.Table) -> pa.Table:
    """Return the LEXICON: each English stem of the vocabulary that a sentiment word has, with its scores.

    `words` are from `sentiment_words`. Where several have one stem, the first and most polar gives the scores.
    """
    shown = vocabulary.table["word"].to_pylist()  # By token, which is a stem's row: its commonest spelling.
    entries: dict[int, dict[str, object]] = {}
    for word in words.to_pylist():
        token = vocabulary.rows.get(word["stem"])
        if token is not None and vocabulary.token_languages[token] == ENGLISH:
            entries.setdefault(token, {**word, "token": token, "word": shown[token]})
    return pa.Table.from_pylist([entries[token] for token in sorted(entries)], tables.LEXICON)
