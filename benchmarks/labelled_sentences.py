"""The public sentences whose tone people labelled, in two halves: one tunes, and the other reports."""

import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq

from schemas.tables import NEUTRAL


@dataclass(frozen=True)
class Labelled:
    texts: list[str]
    tones: np.ndarray  # "positive", "negative", "neutral", "mixed", or "none" where no opinion was marked.
    reviews: np.ndarray

    @classmethod
    def read(cls, corpora: Path, domain: str, language: str = "en", *, tuning: bool) -> Self:
        """Read the tuning half of a domain's sentences, or the other half.

        They are halved by review, and a dining sentence has one review number in all languages.
        """
        where = (pc.field("domain") == domain) & (pc.field("language") == language)
        rows = pq.read_table(corpora / "labelled_sentences.parquet", filters=where).to_pylist()
        rows = [row for row in rows if zlib.crc32(f"{domain} {row['review']}".encode()) % 2 != tuning]
        return cls(
            [row["text"] for row in rows],
            np.array([row["tone"] or "none" for row in rows]),
            np.array([int(row["review"]) for row in rows]),
        )

    def first(self, count: int) -> Self:
        return type(self)(self.texts[:count], self.tones[:count], self.reviews[:count])

    def with_tone(self) -> Self:
        rows = np.flatnonzero(self.tones != "none")
        return type(self)([self.texts[row] for row in rows], self.tones[rows], self.reviews[rows])

    def figures(self, tones: np.ndarray, sentences: np.ndarray) -> dict[str, float]:
        """Score the clauses' `tones` against the labels. `sentences` is each clause's sentence.

        A sentence's tone is the mean of its clauses'.
        """
        means = np.bincount(sentences, tones) / np.bincount(sentences)
        is_praise, is_complaint, is_neutral = (self.tones == tone for tone in ("positive", "negative", "neutral"))
        is_mixed = self.tones == "mixed"
        holds_complaint = np.bincount(sentences, tones <= -NEUTRAL) > 0
        return {
            "balanced accuracy": 100 * ((means[is_praise] >= 0).mean() + (means[is_complaint] < 0).mean()) / 2,
            "complaint F1": _f1(means <= -NEUTRAL, is_complaint, is_praise | is_complaint | is_neutral),
            "F1 by clause, with mixed": _f1(holds_complaint, is_complaint | is_mixed, self.tones != "none"),
            "neutral in the band": (np.abs(means[is_neutral]) < NEUTRAL).mean(),
        }


def _f1(found: np.ndarray, wanted: np.ndarray, among: np.ndarray) -> float:
    found, wanted = found[among], wanted[among]
    return float(2 * (found & wanted).sum() / (found.sum() + wanted.sum()))
