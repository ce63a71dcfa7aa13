"""The report's one test, and its one kind of interval.

Every claim is an excess: a sum, less what it would be if nothing differed. `excess.p_values` says how rare that is, and
`significant` allows for the number of claims that were tried.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from schemas.arrays import BoolArray
from trainer.evaluation.excess import ALPHA

CONFIDENCE = 0.95
Z = float(stats.norm.ppf((1 + CONFIDENCE) / 2))
LEAST_VALUES = 3  # A group with fewer gets no score and no test.
LEAST_COUNT = 5  # Reviews that have a problem, or complain of a topic or praise it, before anything is said of that.
LEAST_GAP = 1 / 16  # Of the scale's span: a quarter of a star. Less is not worth acting on, however sure.


class Estimate(NamedTuple):
    """A value, and its confidence interval."""

    value: float
    low: float
    high: float

    @classmethod
    def around(cls, value: float, variance: float) -> Self:
        """Return the value with its normal interval."""
        margin = Z * np.sqrt(variance)
        return cls(float(value), float(value - margin), float(value + margin))

    @classmethod
    def of_share(cls, hits: int, count: int) -> Self:
        """Return the share `hits / count`, with Wilson's interval."""
        if not count:
            return cls(0.0, 0.0, 1.0)
        low, high = stats.binomtest(hits, count).proportion_ci(CONFIDENCE, method="wilson")
        return cls(hits / count, float(low), float(high))

    def value_low_high(self) -> dict[str, float]:
        """Return its three figures under the keys that the findings file gives them."""
        return {"value": self.value, "low": self.low, "high": self.high}


def significant(p_values: ArrayLike, *, bonferroni: int = 1) -> BoolArray:
    """Return which p-values pass Benjamini and Hochberg's procedure, at a false discovery rate of ALPHA.

    NaN stands for no test, and never passes. Where the same question is asked in several calls, such as once for each
    problem, `bonferroni` is their number, and ALPHA is divided by it.
    """
    values = np.asarray(p_values, np.float64)
    is_tested, passes = ~np.isnan(values), np.zeros(values.shape, np.bool_)
    passes[is_tested] = stats.false_discovery_control(values[is_tested]) <= ALPHA / bonferroni
    return passes
