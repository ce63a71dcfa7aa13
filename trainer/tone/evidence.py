"""What each source of tone says of some clauses, as the features that `combination.py` turns into a tone.

`is_known` marks the clauses that are in a language which the source knows.
"""

from dataclasses import dataclass

import numpy as np

from schemas.arrays import BoolArray, Float32Array, FloatArray
from trainer.opinions.kinds import KINDS
from trainer.tone import cues, emoji, lexicon
from trainer.tone.clauses import Clauses

_PRAISE_KINDS, _COMPLAINT_KINDS = ("praise", "vague_praise"), ("complaint", "vague_complaint")
# Set by hand. benchmarks.tone_tuning fits the coefficients of the features that they shape.
_STRENGTH_GAIN = 2
_SCORE_GAIN = 4  # A typical score is about 1, and one of a quarter already says something.
_LEAST_PROBABILITY = 1e-3  # A head that was fitted on written text is too sure of itself.


@dataclass(frozen=True)
class Evidence:
    """Every array is [clauses]."""

    is_present: BoolArray
    polarity: dict[str, FloatArray | float]  # Features that tell praise from complaint,
    opinion: dict[str, FloatArray | float]  # and an opinion from a fact.
    weight: FloatArray | float = 1.0  # From 0 to 1. A source that has nothing to say takes nothing from the others.
    wish: FloatArray | float = 0.0  # Probabilities.
    non_answer: FloatArray | float = 0.0


def of_kinds(probabilities: Float32Array) -> Evidence:
    """Return an embedder's evidence, from how likely each clause is to be of each kind: [clauses, KINDS]."""

    def total(*kinds: str) -> FloatArray:
        summed: FloatArray = probabilities[:, np.isin(KINDS, kinds)].sum(axis=1, dtype=np.float64)
        return summed

    praise, complaint = total(*_PRAISE_KINDS), total(*_COMPLAINT_KINDS)
    return Evidence(
        is_present=np.ones(len(probabilities), np.bool_),
        polarity={"bias": 1.0, "log_odds": _log_odds(praise, complaint), "margin": praise - complaint},
        opinion={"bias": 1.0, "log_odds": _log_odds(praise + complaint, total("fact", "non_answer"))},
        wish=total("request"),
        non_answer=total("non_answer"),
    )


def of_lexicon(clauses: Clauses, is_known: BoolArray) -> Evidence:
    """Return the English lexicon's evidence, mended where wishes and idioms mislead it.

    "I can't thank them enough" is praise, "far from clean" is a complaint, and "A kettle would be nice" is no praise.
    """
    # The lexicon gives each clause a `polarity`, from -1 to 1, and a `strength`, which is 0 with no opinion word.
    opinions, is_wish = clauses.opinions, cues.plain_wishes(clauses)
    praises_by_idiom, denies_by_idiom = cues.idioms(clauses)
    denies_praise = denies_by_idiom & (opinions.polarity > 0)
    valence = np.where(praises_by_idiom, np.abs(opinions.polarity), opinions.polarity)
    valence = np.where(denies_praise, -valence, valence)
    wish = is_wish.astype(np.float64)
    return Evidence(
        is_present=is_known,
        polarity={
            "bias": 1.0,
            "valence": np.where(is_wish, valence.clip(max=0), valence),
            "wish": wish,
        },
        opinion={"bias": 1.0, "strength": np.tanh(_STRENGTH_GAIN * opinions.strength + wish)},
        wish=(is_wish | denies_praise).astype(np.float64),  # Neither is praise, whatever the other sources say.
        non_answer=cues.plain_non_answers(clauses).astype(np.float64),
    )


def of_emoji(clauses: Clauses, is_read: BoolArray) -> Evidence:
    """Return the evidence of emoji. It counts where another source reads the clause (`is_read`), or it has no letters.

    Beside words that no source reads, emoji would give a tone to an unfair sample of a language's reviews.
    """
    polarity = emoji.polarity(clauses.words)
    is_present = (polarity != 0) & (is_read | ~cues.has_letters(clauses))
    return Evidence(is_present, polarity={"valence": polarity}, opinion={"bias": 1.0})


def of_scores(clauses: Clauses, scores: FloatArray, is_known: BoolArray) -> Evidence:
    """Return the evidence of the word weights or of a sentiment classifier, whose `scores` are above 0 for praise.

    Both take "never had a problem" for a complaint, so a clause that only denies faults scores at least 0.
    """
    denies_faults = clauses.opinions.only_denies_faults & (clauses.languages == lexicon.LANGUAGE)
    scores = np.where(denies_faults, scores.clip(min=0), scores).astype(np.float64)
    says_something = np.tanh(_SCORE_GAIN * np.abs(scores))  # In place of a bias: unknown words change nothing.
    return Evidence(
        is_present=is_known,
        polarity={"score": scores, "says_something": says_something},
        opinion={"says_something": says_something, "size": np.abs(scores)},
        weight=says_something,
    )


def _log_odds(first: FloatArray, second: FloatArray) -> FloatArray:
    return np.log((first + _LEAST_PROBABILITY) / (second + _LEAST_PROBABILITY))
