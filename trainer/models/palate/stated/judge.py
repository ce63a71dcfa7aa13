"""The judge: a logistic regression that says whether a candidate, such as "9/10", is its writer's score.

fitting.py fits it, with one member for each cross-validation fold. Before that there is only the prior, which was
fitted on the written examples of examples.txt.
"""

import json
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from schemas.arrays import Float32Array, Int64Array
from schemas.ragged import offsets_of
from trainer.history.keys import places
from trainer.models.palate.stated.candidates import Candidate
from trainer.models.palate.stated.features import features_of

PRIOR_FILE = Path(__file__).with_name("prior.json")


def feature_keys(names: Iterable[str]) -> list[int]:
    """Hash the features' names. Those hold words of reviews, such as a signature, which a model must not keep."""
    return [zlib.crc32(name.encode()) for name in names]


def feature_matrix(features: Sequence[Mapping[str, float]], keys: Int64Array) -> scipy.sparse.csr_array:
    """Return the features as a sparse matrix, [rows, keys]. `keys` are sorted. A feature with no key is left out."""
    columns, is_known = places(keys, np.array(feature_keys(name for row in features for name in row)))
    values = np.array([value for row in features for value in row.values()], np.float32)
    offsets = offsets_of([len(row) for row in features])
    # An unknown feature keeps its entry, as a 0 in column 0, so that the offsets hold.
    return scipy.sparse.csr_array((values * is_known, columns * is_known, offsets), (len(features), len(keys)))


@dataclass(frozen=True)
class Judge:
    keys: Int64Array  # [features], ascending
    weights: Float32Array  # [features, members]: one member that leaves out each fold, or the prior alone

    @classmethod
    @cache
    def prior(cls) -> Self:
        """What the written examples teach. It has seen no rating."""
        return cls.named(json.loads(PRIOR_FILE.read_text(encoding="utf-8")))

    @classmethod
    def named(cls, weights: Mapping[str, float]) -> Self:
        """Return a judge with one member, from each feature's weight by its name."""
        keys, firsts = np.unique(feature_keys(weights), return_index=True)
        return cls(keys, np.array(list(weights.values()), np.float32)[firsts, None])

    @classmethod
    def restore(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        """Models of formats 1 and 2 have no judge, and get the prior."""
        return cls(arrays["keys"], arrays["weights"]) if arrays else cls.prior()

    @property
    def arrays(self) -> dict[str, NDArray[Any]]:
        return {"keys": self.keys, "weights": self.weights}

    def log_odds(self, candidates: Sequence[Candidate]) -> Float32Array:
        """[candidates, members], for one candidate or more."""
        return feature_matrix([features_of(candidate) for candidate in candidates], self.keys) @ self.weights
