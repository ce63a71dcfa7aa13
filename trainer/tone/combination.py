"""One small model that turns the evidence of any set of sources, such as the lexicon and the encoder, into a tone.

    tone = tanh(polarity) * sigmoid(opinion)

*Polarity* tells praise from complaint, and *opinion* is the log-odds that the clause is no mere fact. Each is a sum,
over the sources that are present, of a linear function of their features. As sources partly say the same, the sum
shrinks with the root of their total weight. So one set of coefficients serves whichever sources a MODEL has.

`python -m benchmarks.tone_tuning` fits coefficients.json.
"""

import json
from collections.abc import Mapping
from functools import cache
from importlib import resources

import numpy as np
from scipy.special import expit

from schemas.arrays import Float64Array, FloatArray, Int64Array
from schemas.tables import NEUTRAL
from trainer.tone.evidence import Evidence

Coefficients = Mapping[str, float]
COEFFICIENTS_FILE = "coefficients.json"


@cache
def fitted_coefficients() -> Coefficients:
    return dict(json.loads(resources.files("trainer.tone").joinpath(COEFFICIENTS_FILE).read_bytes()))


def combine(sources: Mapping[str, Evidence], reviews: Int64Array, coefficients: Coefficients) -> Float64Array:
    """Return each clause's tone, from -1 to 1, or NaN where no source is present. `reviews` has each clause's review.

    A non-answer such as "n/a" counts as no opinion, and so does a wish that sounds like praise. The probability of each
    is the highest that any source gives. A source's `weight`, from 0 to 1, is how much it has to say of a clause.
    """
    polarity, opinion, weight, wish, non_answer = np.zeros((5, len(reviews)))
    for name, source in sources.items():
        present = source.is_present
        polarity += np.where(present, _linear(source.polarity, f"{name}.polarity", coefficients), 0)
        opinion += np.where(present, _linear(source.opinion, f"{name}.opinion", coefficients), 0)
        weight += np.where(present, source.weight * np.exp(coefficients[f"{name}.log_weight"]), 0)
        wish = np.maximum(wish, np.where(present, source.wish, 0))
        non_answer = np.maximum(non_answer, np.where(present, source.non_answer, 0))
    non_answer[sources["emoji"].is_present] = 0  # An encoder mistakes a text of only emoji for a non-answer.
    polarity, opinion = polarity / np.sqrt(1 + weight), opinion / np.sqrt(1 + weight)

    is_praise = polarity > 0
    # A strong polarity is itself a sign of an opinion.
    opinion += np.abs(polarity) * np.where(is_praise, coefficients["opinion.praise"], coefficients["opinion.complaint"])
    wish[~is_praise] = 0  # A wish is no praise, but it may be a complaint.
    opinion_probability = expit(opinion) * (1 - non_answer) * (1 - wish)
    gain = _context_gain(polarity, opinion_probability, reviews, coefficients)
    is_known = np.any([source.is_present for source in sources.values()], axis=0)
    return np.where(is_known, _faded(np.tanh(gain * polarity) * opinion_probability), np.nan)


def _context_gain(
    polarity: Float64Array, opinion_probability: Float64Array, reviews: Int64Array, coefficients: Coefficients
) -> Float64Array:
    """Return a factor for each clause's polarity, by whether the other clauses of its review agree with it.

    A complaint is milder in a glowing review, and harsher in a scathing one. The factor is positive, so no tone changes
    sign. It is near 1 for a mere fact.
    """
    tones_alone = np.tanh(polarity) * opinion_probability
    neutral_context = coefficients["context.middle"]  # The other clauses' tone at which they change nothing.
    context = _mean_of_others(tones_alone - neutral_context, reviews)
    agreement = np.sign(polarity) * context  # Above 0 where the others are on the clause's side.
    power = np.where(agreement > 0, coefficients["context.sharpens"], coefficients["context.softens"])
    gain: Float64Array = np.exp(power * agreement * opinion_probability)
    return gain


def _linear(features: Mapping[str, FloatArray | float], prefix: str, coefficients: Coefficients) -> FloatArray | float:
    """Return the weighted sum of the features. A feature's coefficient is named "prefix.feature"."""
    return sum((coefficients[f"{prefix}.{name}"] * values for name, values in features.items()), 0.0)


def _faded(tones: FloatArray) -> FloatArray:
    """Shrink the tones inside the neutral band towards 0. Facts are many, and faint tones would move every mean."""
    return tones * np.minimum(np.abs(tones) / NEUTRAL, 1)


def _mean_of_others(values: FloatArray, reviews: Int64Array) -> FloatArray:
    """Return, for each clause, the mean value of the other clauses of its review.

    It counts one more value of 0, as a single other clause says little.
    """
    return (np.bincount(reviews, values)[reviews] - values) / np.bincount(reviews)[reviews]
