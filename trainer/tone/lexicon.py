"""What English words say on their own, with negation. It needs no ratings and no download."""

from functools import cache
from importlib import resources
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from schemas.arrays import BoolArray, Float32Array, Float64Array
from trainer.tone.words import Words

LANGUAGE = "en"
_GAIN, _FAULTS_WEIGHT = 0.9, 1.6
_DENIED_FAULT = 0.7  # "Not bad" is faint praise, and so is "not terrible".
_BARE_NEGATION, _BARE_STRENGTH = -0.6, 0.4  # "No hot water" is a fault, but "we did not use the pool" is not.
_ONE_THOUGHT = 12  # Words. A longer clause may deny one fault and describe another.
_EXCESS = -1.0  # "Too big."


@cache
def _valences() -> dict[str, float]:
    data = resources.files(__package__).joinpath("valences/valences.parquet").read_bytes()
    table = pq.ParquetFile(pa.BufferReader(data)).read()
    return dict(zip(table["word"].to_pylist(), table["valence"].to_pylist(), strict=True))


class Opinions(NamedTuple):
    """Each is [texts]."""

    polarity: Float64Array  # From -1 to 1.
    strength: Float64Array  # 0 with no opinion word, and 1 with a plain one.
    only_denies_faults: BoolArray  # "Never had a problem."


def opinions(words: Words) -> Opinions:
    own = valences(words)
    praise, faults = words.sums(own.clip(min=0)), -words.sums(own.clip(max=0))
    denies = np.bincount(words.owners[(words.negators >= 0) & (own > 0)], minlength=len(praise)) > 0
    return Opinions(
        np.tanh(_GAIN * (praise - _FAULTS_WEIGHT * faults)),
        words.sums(np.abs(own) * np.where(words.is_negator, _BARE_STRENGTH, 1)),
        denies & (faults == 0) & (words.lengths <= _ONE_THOUGHT),
    )


def valences(words: Words) -> Float32Array:
    """[words], each in its place: about 1 for plain praise, and -1 for a plain fault."""
    listed, negators = _valences(), words.negators
    own = np.array([listed.get(word, 0) for word in words.types], np.float32)[words.ids]
    own[words.is_negator] = 0
    too = np.flatnonzero(words.among("too")[:-1])
    excess = [
        at + 1 for at in too if words.owners[at] == words.owners[at + 1] and words.types[words.ids[at + 1]].isalpha()
    ]
    own[excess] = np.minimum(own[excess], _EXCESS)
    reached = np.flatnonzero(negators >= 0)
    denied = reached[own[reached] != 0]
    own[denied] = np.where(own[denied] > 0, -own[denied], _DENIED_FAULT)
    own[negators[reached]] = _BARE_NEGATION
    own[negators[denied]] = 0
    return own
