"""Corrects the prototypes' verdicts by clauses whose labels are known.

It is a linear support vector machine that starts from those verdicts, so it changes nothing where they are right.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from trainer.opinions.arrays import Floats
from trainer.opinions.space import Linear, Points

_EVIDENCE_PENALTY = 10.0  # Beside 1 for the other weights, whose features are smaller.
_ITERATIONS = 80


def fit_correction(points: Points, evidence: Floats, targets: Floats, weights: Floats) -> tuple[Floats, Linear]:
    """Scales and a linear function, such that `scales * evidence + linear.of(points)` reaches the targets.

    The three arrays are [clauses, problems]. A target's sign is the label, and its size the margin that is enough.
    """
    sizes = [1, 1, points.meanings.shape[1], points.words.pairs.shape[1]]
    signs, margins = np.sign(targets), np.abs(targets)

    def unpack(parameters: NDArray[np.float64]) -> tuple[Floats, Linear]:
        rows = parameters.astype(np.float32).reshape(sum(sizes), evidence.shape[1])
        scales, biases, meaning_weights, word_weights = np.split(rows, np.cumsum(sizes)[:-1])
        return 1 + scales[0] / _EVIDENCE_PENALTY, Linear(meaning_weights, word_weights, biases[0])

    def loss_and_gradient(parameters: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        scales, linear = unpack(parameters)
        shortfalls = (margins - signs * (scales * evidence + linear.of(points))).clip(0)
        slopes = -weights * signs * shortfalls
        gradients = [
            (slopes * evidence).sum(axis=0) / _EVIDENCE_PENALTY,
            slopes.sum(axis=0),
            points.meanings.T @ slopes,
            points.words.transposed_times(slopes),
        ]
        loss = ((weights * shortfalls**2).sum(dtype=np.float64) + parameters @ parameters) / 2
        return float(loss), np.vstack(gradients).ravel() + parameters

    start = np.zeros(sum(sizes) * evidence.shape[1])
    options = {"maxiter": _ITERATIONS, "maxcor": 5}
    return unpack(minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=options).x)
