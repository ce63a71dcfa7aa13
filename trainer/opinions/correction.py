"""Corrects the prototypes' verdicts by clauses whose labels are known.

It is a linear support vector machine that starts from those verdicts, so it changes nothing where they are right. It is
fitted by conjugate gradients, in which each problem takes its own steps. SciPy's solvers would give all problems one
step, and take several times as long.
"""

import numpy as np

from schemas.arrays import Float32Array
from trainer.opinions.space import Linear, Points

_ITERATIONS = 40
_LINE_SEARCH_STEPS = 4
_TINY = np.float32(1e-20)


def fit_correction(
    points: Points, evidence: Float32Array, targets: Float32Array, weights: Float32Array, evidence_penalty: float
) -> tuple[Float32Array, Linear]:
    """Scales and a linear function, such that `scales * evidence + linear.of(points)` reaches the targets.

    The three arrays are [clauses, problems]. A target's sign is the label, and its size the margin that is enough.
    `evidence_penalty` holds the scales near 1, beside 1 for the other weights, whose features are smaller.
    """
    sizes = [1, 1, points.meanings.shape[1], points.words.pairs.shape[1]]
    signs, scaled_evidence = np.sign(targets), evidence / np.float32(evidence_penalty)

    def outputs_of(parameters: Float32Array) -> Float32Array:
        scales, biases, meaning_weights, word_weights = np.split(parameters, np.cumsum(sizes)[:-1])
        return scales * scaled_evidence + biases + points.meanings @ meaning_weights + points.words.times(word_weights)

    def gradient_of(slopes: Float32Array) -> Float32Array:
        of_scales, of_biases = _dot(slopes, scaled_evidence), slopes.sum(axis=0)
        return np.vstack([of_scales, of_biases, points.meanings.T @ slopes, points.words.transposed_times(slopes)])

    parameters = np.zeros((sum(sizes), evidence.shape[1]), np.float32)
    shortfalls = np.abs(targets) - signs * evidence  # The loss is the weighted square of those above 0.
    direction, earlier_gradient = np.zeros_like(parameters), np.zeros_like(parameters)
    for _ in range(_ITERATIONS):
        gradient = parameters - gradient_of(weights * signs * shortfalls.clip(0))
        # Polak and Ribière's rule. The first direction has no earlier one to follow.
        earlier_length = _dot(earlier_gradient, earlier_gradient)
        momentum = _dot(gradient, gradient - earlier_gradient).clip(0) * (earlier_length > 0) / (earlier_length + _TINY)
        direction, earlier_gradient = momentum * direction - gradient, gradient
        gains = signs * outputs_of(direction)
        steps = _best_steps(shortfalls, gains, weights, _dot(parameters, direction), _dot(direction, direction))
        parameters += steps * direction
        shortfalls -= steps * gains

    scales, biases, meaning_weights, word_weights = np.split(parameters, np.cumsum(sizes)[:-1])
    return 1 + scales[0] / np.float32(evidence_penalty), Linear(meaning_weights, word_weights, biases[0])


def _best_steps(
    shortfalls: Float32Array,
    gains: Float32Array,
    weights: Float32Array,
    penalty_slopes: Float32Array,
    penalty_curvatures: Float32Array,
) -> Float32Array:
    """[problems]: how far to go along a direction, by Newton's method. It bisects where that would overshoot."""
    steps = np.zeros_like(penalty_slopes)
    low, high = np.zeros_like(steps), np.full_like(steps, np.inf)
    weighted_gains = weights * gains
    for _ in range(_LINE_SEARCH_STEPS):
        left = shortfalls - steps * gains
        pulls = weighted_gains * (left > 0)
        slopes = penalty_slopes + steps * penalty_curvatures - _dot(pulls, left)
        low, high = np.where(slopes < 0, steps, low), np.where(slopes > 0, steps, high)
        newton = steps - slopes / (penalty_curvatures + _dot(pulls, gains) + _TINY)
        steps = np.where((low <= newton) & (newton <= high), newton, (low + high) / 2)
    return steps


def _dot(left: Float32Array, right: Float32Array) -> Float32Array:
    """Of each column."""
    products: Float32Array = np.einsum("ij,ij->j", left, right)
    return products
