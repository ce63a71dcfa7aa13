"""What English words say on their own, with negation. It needs no ratings and no download.

A word's *valence* is about 1 for plain praise and -1 for a plain fault. A *negator*, such as "not", reverses the next
few words. `Words` holds the words of all the texts end to end, and its `sums` adds up a value of theirs by text.
"""

from functools import cache
from importlib import resources
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from schemas.arrays import BoolArray, Float32Array, Float64Array
from trainer.tone.words import Words

LANGUAGE = "en"
# Set by hand, and measured by benchmarks.tone. Stored rating models were fitted on the valences that they give.
_GAIN = 0.9
_FAULTS_WEIGHT = 1.6  # Beside 1 for praise.
_DENIED_FAULT = 0.7  # "Not bad" is faint praise, and so is "not terrible".
_BARE_NEGATION = -0.6  # "No hot water" is a fault,
_BARE_STRENGTH = 0.4  # but "we did not use the pool" is not.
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
    """Sum the valences of each text's words. A fault weighs more than praise."""
    valence = valences(words)
    praise, faults = words.sums(valence.clip(min=0)), -words.sums(valence.clip(max=0))
    denies_a_fault = words.sums(words.is_negated & (valence > 0)) > 0  # Of negated words, only a fault ends up above 0.
    return Opinions(
        polarity=np.tanh(_GAIN * (praise - _FAULTS_WEIGHT * faults)),
        strength=words.sums(np.abs(valence) * np.where(words.is_negator, _BARE_STRENGTH, 1)),
        only_denies_faults=denies_a_fault & (faults == 0) & (words.lengths <= _ONE_THOUGHT),
    )


def valences(words: Words) -> Float32Array:
    """Return each word's valence in its context, [words].

    A word after "too" is a fault. Negated praise is a fault, and a negated fault is faint praise.
    """
    listed = _valences()
    valence = np.array([listed.get(word, 0) for word in words.types], np.float32)[words.ids]
    valence[words.is_negator] = 0
    excessive = _words_after_too(words)
    valence[excessive] = np.minimum(valence[excessive], _EXCESS)

    is_denied = words.is_negated & (valence != 0)
    valence[is_denied] = np.where(valence[is_denied] > 0, -valence[is_denied], _DENIED_FAULT)
    # A negator is itself a mild fault if it reaches some words, but no opinion word: "No hot water".
    negator_of_word = words.negators  # [words]: the position of the negator that reverses each
    valence[negator_of_word[words.is_negated]] = _BARE_NEGATION
    valence[negator_of_word[is_denied]] = 0
    return valence


def _words_after_too(words: Words) -> list[int]:
    """Return the positions of the words that follow "too" in the same text. Punctuation does not count."""
    following = np.flatnonzero(words.among("too")[:-1]) + 1
    text_of_word = words.owners
    in_same_text = following[text_of_word[following] == text_of_word[following - 1]]
    return [position for position in in_same_text.tolist() if words.types[words.ids[position]].isalpha()]
