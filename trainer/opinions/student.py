"""A fast stand-in for the encoder on one input's clauses. It reads with NumPy and SciPy alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from schemas.arrays import Float32Array
from schemas.progress import OnProgress
from trainer.opinions import embedder, kinds
from trainer.opinions.arrays import Files, ReadFile, pack_arrays, rowwise_product, unit_length, unpack_arrays
from trainer.opinions.kinds import KindHead
from trainer.opinions.ngrams import Hashed, Vocabulary

FILE = "embedding-student.npz"
_TEXTS_AT_ONCE = 50_000  # Each distinct word is looked up once for so many.
_ROWS_IN_CACHE = 1_536


@dataclass(frozen=True)
class Student:
    """An `Embedder`: a deep averaging network (Iyyer et al. 2015) whose vectors lie in the encoder's space."""

    name: str  # The encoder's.
    kinds: KindHead
    vocabulary: Vocabulary
    layers: dict[str, Float32Array]  # As `teaching.py` names them, and exact in half precision.

    @classmethod
    def restore(cls, read: ReadFile) -> Self:
        name = embedder.read_name(read)
        arrays = unpack_arrays(read(FILE))
        vocabulary = Vocabulary(arrays.pop("hashes"), arrays.pop("idf"))
        layers = {layer: weights.astype(np.float32) for layer, weights in arrays.items()}
        return cls(name, KindHead.from_bytes(read(kinds.FILE)), vocabulary, layers)

    def files(self) -> Files:
        layers = {layer: weights.astype(np.float16) for layer, weights in self.layers.items()}
        return {
            **embedder.describe(self.name),
            FILE: pack_arrays(hashes=self.vocabulary.hashes, idf=self.vocabulary.idf, **layers),
            kinds.FILE: self.kinds.to_bytes(),
        }

    def embed(self, texts: Sequence[str], show: OnProgress | None = None) -> Float32Array:
        vectors = np.empty((len(texts), len(self.layers["output_bias"])), np.float32)
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            part = slice(start, start + _TEXTS_AT_ONCE)
            vectors[part] = self.embed_hashed(Hashed.of(texts[part]))
            if show:
                show(part.stop / len(texts))
        return vectors

    def embed_hashed(self, hashed: Hashed) -> Float32Array:
        """Return the vectors, [texts, width], of texts whose words and n-grams are already hashed."""
        averages = self.vocabulary.weigh(hashed).times(self.layers["features"])
        vectors = np.empty((len(averages), len(self.layers["output_bias"])), np.float32)
        for start in range(0, len(averages), _ROWS_IN_CACHE):
            block = slice(start, start + _ROWS_IN_CACHE)
            vectors[block] = self._vectors(averages[block])
        return vectors

    def _vectors(self, averages: Float32Array) -> Float32Array:
        """Run the layers on the texts' averaged features. The output layer sees those and the hidden layer."""
        hidden = np.maximum(rowwise_product(averages, self.layers["hidden"]) + self.layers["hidden_bias"], 0)
        outputs = rowwise_product(np.hstack([averages, hidden]), self.layers["output"])
        return unit_length(outputs + self.layers["output_bias"])
