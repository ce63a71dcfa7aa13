"""The scope of a negation: the few words after "not", "never" and their like."""

import numpy as np

from schemas.arrays import BoolArray, Int64Array

NOT_NEGATED = -1


def negators_of(is_negator: BoolArray, ends_scope: BoolArray, reach: int) -> Int64Array:
    """[words]: the position of the nearest negator that reaches each word, or NOT_NEGATED.

    A negator reaches the next `reach` words, and stops short of one that `ends_scope`, such as a sentence's first.
    """
    negators = np.full(len(is_negator), NOT_NEGATED)
    reaching = np.flatnonzero(is_negator)  # The positions of the negators whose scope has not ended yet.
    for distance in range(1, reach + 1):
        reaching = reaching[reaching + distance < len(is_negator)]
        reaching = reaching[~ends_scope[reaching + distance]]
        negators[reaching + distance] = reaching
        reaching = reaching[~is_negator[reaching + distance]]  # A nearer negator takes over from here.
    return negators
