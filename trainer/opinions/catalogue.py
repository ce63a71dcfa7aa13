"""Ready-made names for common problems, and how likely a clause is to state each. It suits only the default encoder.

The names, and the problems and sentences that they are fitted on, are the synthetic *written text* of adapter/written/.

Every written problem, and every name's examples, make a class. A clause's class is judged by its cosine to the classes'
means, after a whitening that plays down the ways in which sentences of one class differ. That is linear discriminant
analysis.
"""

from dataclasses import dataclass
from functools import cache
from importlib import resources
from typing import Self

import numpy as np
from scipy.special import softmax

from schemas.arrays import BoolArray, Float32Array
from trainer.opinions.adapter.written_text import WrittenName, WrittenText
from trainer.opinions.arrays import pack_arrays, unit_length, unpack_arrays
from trainer.opinions.embedder import Embedder

FILE = "catalogue.npz"
# Set by reading which names came first for the problems of twelve public exports.
_TEMPERATURE = 0.05
_UNWRITTEN_COSINE = 0.52  # A clause that is no nearer than this to any class most likely states none of them.


@dataclass(frozen=True)
class Catalogue:
    names: list[str]
    is_broad: BoolArray  # [names]: whether it spans several narrower names.
    covers: BoolArray  # [classes, names]: whether the name is true of the class.
    mean: Float32Array  # [width]: of the classes' mean vectors
    whitening: Float32Array  # [width, width]
    class_means: Float32Array  # [classes, width], whitened

    @classmethod
    def fit(cls, written: WrittenText, encoder: Embedder) -> Self:
        """Embed the written sentences, and fit the whitening and the classes' means to them."""
        # A class is a tuple of sentences, of which the first is its title. A broad name has no class to itself.
        classes = [(problem.name, *problem.complaints) for problem in written.problems]
        classes += [(name.text, *name.examples) for name in written.names if not name.includes]
        covers = _covers(written.names, class_titles=[texts[0] for texts in classes])

        vectors_by_class = [encoder.embed(texts) for texts in classes]
        means = np.array([vectors.mean(axis=0) for vectors in vectors_by_class])
        residuals = np.vstack([vectors - vectors.mean(axis=0) for vectors in vectors_by_class])
        variances, axes = np.linalg.eigh(residuals.T @ residuals / len(residuals))
        whitening = axes / np.sqrt(variances + variances.mean())  # The mean keeps the faintest axes from blowing up.
        mean = means.mean(axis=0)
        is_broad = np.array([bool(name.includes) for name in written.names])
        class_means = unit_length((means - mean) @ whitening)
        return cls([name.text for name in written.names], is_broad, covers, mean, whitening, class_means)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        arrays = unpack_arrays(data)
        names, is_broad, covers = arrays.pop("names").tolist(), arrays.pop("is_broad"), arrays.pop("covers")
        return cls(names, is_broad, covers, **{name: array.astype(np.float32) for name, array in arrays.items()})

    def to_bytes(self) -> bytes:
        return pack_arrays(
            names=np.array(self.names),
            is_broad=self.is_broad,
            covers=self.covers,
            mean=self.mean,
            whitening=self.whitening.astype(np.float16),
            class_means=self.class_means.astype(np.float16),
        )

    def whitened(self, vectors: Float32Array) -> Float32Array:
        return unit_length((vectors - self.mean) @ self.whitening)

    def probabilities(self, vectors: Float32Array) -> Float32Array:
        """Return how likely each name is to be true of each clause, [clauses, names], from the encoder's `vectors`.

        A softmax over the cosines gives each class's probability, with one more column for "none of these". A name gets
        the sum over the classes that it covers.
        """
        cosines = self.whitened(vectors) @ self.class_means.T
        with_unwritten = np.column_stack([cosines, np.full(len(cosines), _UNWRITTEN_COSINE, np.float32)])
        class_probabilities = softmax(with_unwritten / _TEMPERATURE, axis=1)[:, :-1]
        probabilities: Float32Array = class_probabilities @ self.covers.astype(np.float32)
        return probabilities


def _covers(names: list[WrittenName], class_titles: list[str]) -> BoolArray:
    """Return [classes, names]: whether the name is true of the class. A broad one is if any narrower one of it is."""
    titles_by_name = {name.text: {name.text, *name.covers} for name in names}
    for name in names:
        for narrower in name.includes:
            titles_by_name[name.text].update(titles_by_name[narrower])
    return np.array([[title in titles for titles in titles_by_name.values()] for title in class_titles])


@cache
def shipped_catalogue() -> Catalogue:
    return Catalogue.from_bytes((resources.files("trainer.opinions.adapter") / FILE).read_bytes())
