"""A problem's share of the reviews, by prediction-powered inference (Angelopoulos et al. 2023).

The reviews that were read count as they were labelled. Among the others, those that the classifier flags and those that
it does not each state the problem as often as their like in the sample do. The interval comes from drawing those two
rates from their Jeffreys posteriors, and then the counts. Unlike a normal one it holds for a problem that the sample
hardly has, and it closes as the sample nears the whole.
"""

import numpy as np

from schemas.arrays import BoolArray

_DRAWS = 10_000
_JEFFREYS = 0.5
_PRIOR_RATE = 0.5  # That prior's mean, for a kind of review that the sample lacks.


def corrected_share(
    stated: BoolArray, flagged: BoolArray, others_flagged: BoolArray, population: int
) -> tuple[float, float, float]:
    """Return the share of all `population` reviews that state a problem, and the two ends of its 95% interval.

    stated          [sample]: the language model's labels of a random sample
    flagged         [sample]: the classifier's, which has not learnt from it
    others_flagged  the classifier's labels of a further random sample, or of all the other reviews
    """
    generator = np.random.default_rng(0)
    # Each quantity has a point estimate, and _DRAWS simulated values for the interval.
    # First, how many of the reviews outside the sample the classifier flags. It has not seen all of them.
    unseen = population - len(stated) - len(others_flagged)
    all_flags = np.append(flagged, others_flagged)
    flagged_draws = others_flagged.sum() + generator.binomial(unseen, _rate_draws(all_flags, generator))
    flagged_count = others_flagged.sum() + unseen * all_flags.mean()
    rest = population - len(stated)

    # Then how many state the problem: those of the sample, and some of the flagged and of the unflagged others.
    count, draws = float(stated.sum()), np.full(_DRAWS, stated.sum())
    strata = [
        (stated[flagged], flagged_count, flagged_draws),
        (stated[~flagged], rest - flagged_count, rest - flagged_draws),
    ]
    for sampled, size, size_draws in strata:
        rate = sampled.mean() if len(sampled) else _PRIOR_RATE
        count += size * rate
        draws += generator.binomial(size_draws, _rate_draws(sampled, generator))
    low, high = np.quantile(draws, 0.025, method="lower"), np.quantile(draws, 0.975, method="higher")
    return float(count / population), float(min(low, count) / population), float(max(high, count) / population)


def _rate_draws(outcomes: BoolArray, generator: np.random.Generator) -> np.ndarray:
    """Draw the rate of true outcomes from its Jeffreys posterior, _DRAWS times."""
    return generator.beta(outcomes.sum() + _JEFFREYS, (~outcomes).sum() + _JEFFREYS, _DRAWS)
