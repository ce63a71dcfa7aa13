"""The scores that reviews state, such as "8/10", as shares of full marks.

A candidate is anything shaped like a score. The judge is the classifier that accepts or rejects it, and has one member
for each cross-validation fold. A score's kind is a fraction (8/10), marks (***) or a bare number (8). `text_shares`,
[reviews], are where on the scale the text models put each review, from 0 to 1.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.special import expit

from schemas.arrays import BoolArray, Float32Array, Float64Array, FloatArray, Int64Array
from trainer.models.palate.stated.candidates import BARE, BARE_OUT_OF, FRACTION, KINDS, Candidate, find_candidates
from trainer.models.palate.stated.judge import Judge

ALL_MEMBERS = -1

# These were tuned with benchmarks.stated_scores on film reviews. Distances are shares of the scale.
_NEARLY_AS_LIKELY = 0.1  # A later candidate wins if its probability is within this of the best.
_SUSPECT_DISTANCE = 0.2  # From what the text suggests with its numerals read. Beyond it, the words alone are asked.
_AGREEING_DISTANCE = 0.4  # Up to this, the words take nothing from a score's log odds.
_CONTRADICTING_DISTANCE = 0.55  # Here it takes _SURE_LOG_ODDS, and so rejects any score.
_SURE_LOG_ODDS = 3.0
_MIDDLING = 0.45, 0.65  # A score between these contradicts no text.


class StatedScores(NamedTuple):
    shares: Float32Array  # [reviews, KINDS]: of full marks, or NaN where the review states none of that kind
    log_odds: Float32Array  # [reviews, KINDS]: that each is the writer's score, by its wording and place
    misleading: BoolArray  # [sentences]: has what looks like a score and is none, or has a negative score


def stated_scores(
    sentences: pa.ListArray,
    languages: pa.ChunkedArray | None = None,
    judge: Judge | None = None,
    folds: Int64Array | None = None,
) -> StatedScores:
    """Find each review's score of each kind. `sentences` has a list for each review.

    A review is judged by the member that left out its fold, or by their mean where its fold is ALL_MEMBERS. With no
    `judge`, the built-in one decides, which has seen no rating.
    """
    shares, log_odds = np.full((2, len(sentences), KINDS), np.nan, np.float32)
    misleading = np.zeros(len(sentences.flatten()), np.bool_)
    accepted: dict[tuple[int, int], list[tuple[float, float]]] = {}  # (review, kind) -> (share, log odds) of each
    candidates = find_candidates(sentences, languages)
    judged = _log_odds_of(candidates, judge or Judge.prior(), folds)
    for candidate, candidate_log_odds in zip(candidates, judged, strict=True):
        if candidate_log_odds > 0 and candidate.is_on_a_scale:
            accepted.setdefault((candidate.review, candidate.kind), []).append((candidate.share, candidate_log_odds))
            misleading[candidate.sentence] |= candidate.is_negative
        else:
            misleading[candidate.sentence] |= candidate.looks_like_a_score
    for (review, kind), rivals in accepted.items():
        if kind == BARE and (review, FRACTION) in accepted:
            continue  # A fraction says what a bare number leaves open.
        shares[review, kind], log_odds[review, kind] = _last_of_the_likeliest(rivals)
    return StatedScores(shares, log_odds, misleading)


def disagrees(shares: Float32Array, text_shares: Float32Array) -> BoolArray:
    """[reviews, KINDS]: whether each score is far enough from what its review's text suggests to be in any doubt."""
    return _distances_from_text(shares, text_shares) > _SUSPECT_DISTANCE


def is_contradicted(shares: Float32Array, log_odds: Float32Array, text_shares: Float32Array) -> BoolArray:
    """Mark the scores that are too far from their review's text to be believed: [reviews, KINDS].

    Distance takes from a score's log odds, so the less sure its wording, the sooner it gives way to the text.
    """
    excess = _distances_from_text(shares, text_shares) - _AGREEING_DISTANCE
    penalty = _SURE_LOG_ODDS * excess / (_CONTRADICTING_DISTANCE - _AGREEING_DISTANCE)
    contradicted: BoolArray = penalty > np.minimum(log_odds, _SURE_LOG_ODDS)
    return contradicted


def shares_of_full_marks(ratings: Float64Array) -> Float64Array:
    """Return a scale's ascending ratings as shares of its top. 0.8 is an 8 on 1 to 10, and a 4 on 1 to 5."""
    floor = min(ratings[0], 0)
    shares: Float64Array = (ratings - floor) / (ratings[-1] - floor)
    return shares


def distance(kind: int, stated: FloatArray | float, shares: FloatArray) -> FloatArray:
    """Return how far stated scores of one kind are from `shares`. A bare number up to 5 may be out of five."""
    distances: FloatArray = np.abs(stated - shares)
    if kind != BARE:
        return distances
    out_of_five = stated * BARE_OUT_OF / 5
    return np.where(out_of_five <= 1, np.minimum(distances, np.abs(out_of_five - shares)), distances)


def _distances_from_text(shares: Float32Array, text_shares: Float32Array) -> FloatArray:
    """Return how far each score is from its text, [reviews, KINDS]: 0 if it is middling, and NaN if there is none."""
    distances = np.stack([distance(kind, shares[:, kind], text_shares) for kind in range(KINDS)], axis=1)
    distances[(shares > _MIDDLING[0]) & (shares < _MIDDLING[1])] = 0
    return distances


def _log_odds_of(candidates: list[Candidate], judge: Judge, folds: Int64Array | None) -> list[float]:
    """Return the judge's log odds that each candidate is a score. `folds` has each review's fold."""
    if not candidates:
        return []
    by_member = judge.log_odds(candidates)
    log_odds = by_member.mean(axis=1)
    if folds is not None:
        folds = folds[[candidate.review for candidate in candidates]]
        # The built-in judge has one member, which the remainder picks for every fold.
        unseen = by_member[np.arange(len(candidates)), folds % by_member.shape[1]]
        log_odds = np.where(folds == ALL_MEMBERS, log_odds, unseen)
    return list(log_odds.tolist())


def _last_of_the_likeliest(rivals: list[tuple[float, float]]) -> tuple[float, float]:
    """Of (share, log odds) pairs in reading order, return the last that is nearly as likely as the best.

    So "Overall: 7/10" wins over the parts' scores, wherever it stands.
    """
    least = expit(max(log_odds for _, log_odds in rivals)) - _NEARLY_AS_LIKELY
    return next((share, log_odds) for share, log_odds in reversed(rivals) if expit(log_odds) >= least)
