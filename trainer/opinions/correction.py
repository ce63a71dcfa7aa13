"""Fits a correction to the nearest-centre classifier's scores, its *evidence*, from clauses whose labels are known.

It is a linear support vector machine, with a squared hinge loss and an L2 penalty. It starts from the evidence, so it
changes nothing where that is right. It is fitted by conjugate gradients, in which each problem takes its own steps.
SciPy's solvers would give all problems one step, and take several times as long.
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
    """Return `scales`, [problems], and `linear`, such that `scales * evidence + linear.of(points)` reaches the targets.

    The three arrays are [clauses, problems]. A target's sign is the label, and its size the margin that is enough.
    `evidence_penalty` holds the scales near 1, beside 1 for the other weights, whose features are smaller.
    """
    # A point has two parts: its meaning, which is a reduced embedding, and its words, which are a TF-IDF vector.
    meaning_width, word_feature_count = points.meanings.shape[1], points.words.pairs.shape[1]
    # The parameters have a column for each problem. Its rows: the change of scale, the bias, and each part's weights.
    sizes = [1, 1, meaning_width, word_feature_count]
    signs, scaled_evidence = np.sign(targets), evidence / np.float32(evidence_penalty)

    def outputs_of(parameters: Float32Array) -> Float32Array:
        """Return what the parameters add to the evidence, [clauses, problems]."""
        scales, biases, meaning_weights, word_weights = np.split(parameters, np.cumsum(sizes)[:-1])
        return scales * scaled_evidence + biases + points.meanings @ meaning_weights + points.words.times(word_weights)

    def gradient_of(slopes: Float32Array) -> Float32Array:
        """Carry a gradient by the outputs, [clauses, problems], back to one by the parameters."""
        of_scales, of_biases = _column_dots(slopes, scaled_evidence), slopes.sum(axis=0)
        return np.vstack([of_scales, of_biases, points.meanings.T @ slopes, points.words.transposed_times(slopes)])

    parameters = np.zeros((sum(sizes), evidence.shape[1]), np.float32)
    # How far each score falls short of its margin. The loss is the weighted square of those above 0.
    shortfalls = np.abs(targets) - signs * evidence
    direction, earlier_gradient = np.zeros_like(parameters), np.zeros_like(parameters)
    for _ in range(_ITERATIONS):
        gradient = parameters - gradient_of(weights * signs * shortfalls.clip(0))  # The first term is the penalty's.
        direction = _momentum(gradient, earlier_gradient) * direction - gradient
        earlier_gradient = gradient
        gains = signs * outputs_of(direction)  # By how much a step of 1 along it lessens each shortfall.
        penalty_slopes, penalty_curvatures = _column_dots(parameters, direction), _column_dots(direction, direction)
        steps = _best_steps(shortfalls, gains, weights, penalty_slopes, penalty_curvatures)
        parameters += steps * direction
        shortfalls -= steps * gains

    scales, biases, meaning_weights, word_weights = np.split(parameters, np.cumsum(sizes)[:-1])
    return 1 + scales[0] / np.float32(evidence_penalty), Linear(meaning_weights, word_weights, biases[0])


def _momentum(gradient: Float32Array, earlier_gradient: Float32Array) -> Float32Array:
    """Return how much of the last direction to keep, [problems], by Polak and Ribière's rule. At first it is 0."""
    earlier_square = _column_dots(earlier_gradient, earlier_gradient)
    change = _column_dots(gradient, gradient - earlier_gradient).clip(0)
    momentum: Float32Array = change * (earlier_square > 0) / (earlier_square + _TINY)
    return momentum


def _best_steps(
    shortfalls: Float32Array,
    gains: Float32Array,
    weights: Float32Array,
    penalty_slopes: Float32Array,
    penalty_curvatures: Float32Array,
) -> Float32Array:
    """Return how far to go along a direction, [problems]: a line search by Newton's method, with bisection.

    shortfalls          [clauses, problems]: how far each score falls short of its margin now
    gains               [clauses, problems]: by how much a step of 1 lessens that
    weights             [clauses, problems]: what each shortfall counts for in the loss
    penalty_slopes      [problems]: the L2 penalty's first derivative along the direction, at a step of 0
    penalty_curvatures  [problems]: its second derivative
    """
    steps = np.zeros_like(penalty_slopes)
    low, high = np.zeros_like(steps), np.full_like(steps, np.inf)
    weighted_gains = weights * gains
    for _ in range(_LINE_SEARCH_STEPS):
        remaining = shortfalls - steps * gains
        pulls = weighted_gains * (remaining > 0)  # A clause that has reached its margin has no loss.
        slopes = penalty_slopes + steps * penalty_curvatures - _column_dots(pulls, remaining)
        # The best step lies between these two. Where Newton's would leave them, their midpoint is taken.
        low, high = np.where(slopes < 0, steps, low), np.where(slopes > 0, steps, high)
        newton = steps - slopes / (penalty_curvatures + _column_dots(pulls, gains) + _TINY)
        steps = np.where((low <= newton) & (newton <= high), newton, (low + high) / 2)
    return steps


def _column_dots(left: Float32Array, right: Float32Array) -> Float32Array:
    """Return the dot product of each column of `left` with the same column of `right`."""
    products: Float32Array = np.einsum("ij,ij->j", left, right)
    return products
