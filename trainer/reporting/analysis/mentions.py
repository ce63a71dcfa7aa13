"""Sentence rows, summed to a few numbers for each mention. A mention is one review naming one aspect."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse

from schemas.ragged import lengths_and_values, owners_of
from trainer.data.text import Integers
from trainer.evaluation.metrics import Floats
from trainer.labelling.rows import review_numbers
from trainer.reporting.analysis.tally import Tally
from trainer.tone.clauses import NEUTRAL

COMPLAINT, PRAISE = SIDES = 0, 1
ALL_CLAUSES = 2  # In `text_tallies`, after the sides.
ROW_COLUMNS = ["sentence", "offset", "text", "aspects", "problems", "tone"]
_USUAL_BYTES, _SHORT_BYTES = 70, 40  # Bytes, as a character says more in the scripts that need more of them.
_LENGTH_POWER = 0.65  # A long clause is partly about other things.
_REPEAT_POWER = 0.75  # Four clauses in one review weigh less than one in each of four.

_MENTION = np.dtype(  # The rest is the review's clauses on other aspects.
    [("review", "i8"), ("aspect", "i1"), ("tallies", "i4", 2)]
    + [(name, "f4") for name in ("tone", "root", "weight", "count", "rest_root", "rest_count")]
)
_TEXT = np.dtype([("has_tone", "?"), ("has_aspect", "?"), ("mass", "f4", 2), ("tallies", "i4", 3), ("length", "i4")])


@dataclass(frozen=True)
class Mentions:
    aspect_names: list[str]
    reviews: Integers  # [mentions]: rows of the ledger, ascending
    aspects: Integers  # [mentions], as are the next five
    tones: Floats  # NaN in a language that no source of tone knows.
    roots: Floats  # The mean of the tones' signed roots: the rest of a review sways a tone's size, and never its sign.
    weights: Floats
    moods: Floats  # How far the root of the review's other aspects is above the usual.
    sizes: NDArray[np.float32]  # In clauses. One on two aspects is half each's.
    tallies: NDArray[np.int32]  # [mentions, sides]: the clauses that complain, and those that praise
    read: Integers  # The rows whose text has a tone: what every share is a share of.
    mass: NDArray[np.float32]  # [texts, sides]: the summed strength of all complaints, and of all praise
    text_tallies: NDArray[np.int32]  # [texts, sides + 1]: those clauses, and then all
    coverage: float  # The share of texts that name an aspect.
    lengths: Integers  # [texts], in characters
    problems: Tally
    problem_praise: Floats  # [problems]: the share of each one's clauses that read as praise

    @classmethod
    def collect(
        cls, parts: Iterable[pa.Table], core_words: Mapping[str, str], problem_names: Sequence[str] = ()
    ) -> Self:
        """From sentence rows, whole reviews at a time. `core_words` has a pattern for each aspect, or else ""."""
        mention_parts, text_parts = [np.zeros(0, _MENTION)], [np.zeros(0, _TEXT)]
        problem_parts = [sparse.csr_array((0, len(problem_names)), dtype=np.int32)]
        praising = np.zeros(len(problem_names))
        for rows in parts:
            praising += _praising_clauses(rows, problem_names)
            problem_parts.append(_problem_clauses(rows, problem_names))
            found, texts = _summed(rows, core_words)
            found["review"] += sum(map(len, text_parts))
            mention_parts.append(found)
            text_parts.append(texts)
        found, texts = np.concatenate(mention_parts), np.concatenate(text_parts)
        problems = Tally(list(problem_names), sparse.vstack(problem_parts, format="csr").tocsc())
        is_read = texts["has_tone"] | (problems.clauses.sum(axis=1) > 0)
        tones, roots, weights = (found[name].astype(np.float64) for name in ("tone", "root", "weight"))
        usual = np.nansum(roots * weights) / max(weights[~np.isnan(tones)].sum(), 1e-12)
        moods = (found["rest_root"] - usual * found["rest_count"]) / (found["rest_count"] + 1)
        return cls(
            list(core_words),
            *(
                found["review"].copy(),
                found["aspect"].astype(np.int64),
                tones,
                roots,
                weights,
                moods,
                found["count"].copy(),
            ),
            *(found["tallies"].copy(), np.flatnonzero(is_read), texts["mass"]),
            *(texts["tallies"], float(texts["has_aspect"].sum() / max(len(texts), 1))),
            texts["length"].astype(np.int64),
            problems,
            praising / problems.clauses.sum(axis=0).clip(min=1),
        )

    @property
    def has_tone(self) -> bool:
        return bool(len(self.read))

    @property
    def texts(self) -> int:
        """The reviews that have a text. They are the ledger's first rows."""
        return len(self.lengths)

    @cached_property
    def named(self) -> Tally:
        """The topics that each review names, in whatever tone."""
        return self._tally(np.ones(len(self.reviews), np.int32))

    @cached_property
    def complaints(self) -> Tally:
        return self._tally(self.tallies[:, COMPLAINT])

    @cached_property
    def praise(self) -> Tally:
        return self._tally(self.tallies[:, PRAISE])

    def _tally(self, clauses: NDArray[np.int32]) -> Tally:
        has_any = clauses > 0
        places = self.reviews[has_any], self.aspects[has_any]
        return Tally(
            self.aspect_names, sparse.csc_array((clauses[has_any], places), (self.texts, len(self.aspect_names)))
        )


def _praising_clauses(rows: pa.Table, names: Sequence[str]) -> Integers:
    """[problems]"""
    stated = lengths_and_values(rows["problems"].filter(rows["tone"].to_numpy() >= NEUTRAL))[1]
    return np.bincount(pc.index_in(stated, pa.array(names, pa.string())).to_numpy(), minlength=len(names))


def _problem_clauses(rows: pa.Table, names: Sequence[str]) -> sparse.csr_array:
    """[reviews, problems]: the clauses that state each."""
    reviews = review_numbers(rows)
    counts, stated = lengths_and_values(rows["problems"])
    places = reviews[owners_of(counts)], pc.index_in(stated, pa.array(names, pa.string())).to_numpy()
    return sparse.csr_array((np.ones(len(stated), np.int32), places), (reviews.max(initial=-1) + 1, len(names)))


def _summed(rows: pa.Table, core_words: Mapping[str, str]) -> tuple[NDArray[np.void], NDArray[np.void]]:
    review, tones = review_numbers(rows), rows["tone"].to_numpy().astype(np.float64)
    aspect_counts, names = lengths_and_values(rows["aspects"])
    strengths = np.nan_to_num(tones)[:, None] * [-1, 1]  # [rows, sides]
    texts = np.zeros(review[-1] + 1 if len(review) else 0, _TEXT)
    texts["has_tone"], texts["has_aspect"] = np.bincount(review, ~np.isnan(tones)), np.bincount(review, aspect_counts)
    texts["length"] = np.bincount(review, pc.utf8_length(rows["text"]).to_numpy())
    texts["mass"].T[:] = [np.bincount(review, own * (own >= NEUTRAL)) for own in strengths.T]
    texts["tallies"].T[:] = [np.bincount(review, own) for own in (*(strengths >= NEUTRAL).T, None)]

    # From here on, one value for each pair of a clause and an aspect, in the order of their mentions.
    clause, aspect = owners_of(aspect_counts), pc.index_in(names, pa.array(list(core_words), pa.string())).to_numpy()
    order = np.argsort(review[clause] * len(core_words) + aspect, kind="stable")
    clause, aspect = clause[order], aspect[order]
    _, firsts, mention = np.unique(review[clause] * len(core_words) + aspect, return_index=True, return_inverse=True)
    text, tone, shared = rows["text"].take(clause), tones[clause], aspect_counts[clause]
    sizes = pc.binary_length(text).to_numpy()
    is_opening = rows["sentence"].to_numpy()[clause] == 0
    seeds = np.zeros(len(clause))
    for number, pattern in enumerate(core_words.values()):
        own = aspect == number
        seeds[own] = pc.count_substring_regex(text.filter(own), pattern, ignore_case=True).to_numpy()
    # A clause counts up to double for each of a strong tone, a seed, and opening its review, as a title does.
    weights = (1 + np.nan_to_num(abs(tone))) * (1 + (seeds > 0)) * (1 + is_opening) / 2
    weights *= (_USUAL_BYTES / sizes.clip(min=_SHORT_BYTES)) ** _LENGTH_POWER / shared
    roots = np.sign(tone) * np.sqrt(abs(tone))

    found, total = np.zeros(len(firsts), _MENTION), np.bincount(mention, weights)
    found["review"], found["aspect"] = review[clause[firsts]], aspect[firsts]
    found["root"], found["count"] = np.bincount(mention, weights * roots) / total, np.bincount(mention, 1 / shared)
    found["tone"], found["weight"] = np.bincount(mention, weights * tone) / total, total**_REPEAT_POWER
    for name, values in (("rest_root", roots), ("rest_count", np.ones(len(tone)))):
        found[name] = np.bincount(review[clause], values / shared)[found["review"]] - np.bincount(mention, values)

    for side in SIDES:
        found["tallies"][:, side] = np.bincount(mention, strengths[clause, side] >= NEUTRAL)
    return found, texts
