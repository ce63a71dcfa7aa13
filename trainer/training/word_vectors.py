"""The vectors that a model's words start from."""

import numpy as np
import safetensors.numpy

from schemas import storage
from schemas.arrays import Float32Array
from schemas.cli import say
from schemas.dataset import Dataset
from schemas.progress import Progress
from trainer.data.fingerprint import fingerprint
from trainer.settings import Settings
from trainer.training import skipgram, vector_file

_SPREAD = 0.3  # The root mean square of a coordinate, whatever the source: the learning rates assume it.
_MISSING_WORD_SPREAD = _SPREAD / 3  # For the words that a file lacks.


def load(dataset: Dataset, settings: Settings, width: int, folder: str, progress: Progress) -> Float32Array:
    """Return a vector for each word, [vocabulary, width], from the source that --word_vectors names.

    Skip-gram vectors are kept in `folder`, for the next run on this dataset. A file sets its own width, and the words
    that it lacks get small random vectors.
    """
    random = np.random.default_rng(settings.seed)
    if settings.word_vectors == "random":
        return random.normal(0, _SPREAD, (dataset.vocabulary.num_rows, width)).astype(np.float32)
    if settings.word_vectors == "skipgram":
        return _standardise(_shared_skipgram(dataset, width, folder, progress))
    vectors, found = vector_file.read(settings.word_vectors, dataset.vocabulary["forms"].to_pylist())
    say(f"{settings.word_vectors} has vectors for {found.sum():,} of the vocabulary's {len(found):,} words")
    vectors[found] = _standardise(vectors[found])
    vectors[~found] = random.normal(0, _MISSING_WORD_SPREAD, vectors[~found].shape)
    return vectors


def _shared_skipgram(dataset: Dataset, width: int, folder: str, progress: Progress) -> Float32Array:
    """Return the dataset's skip-gram vectors from `folder`, training and storing them first if need be."""
    path = storage.join(folder, f"skipgram-{fingerprint(dataset)}-{width}.safetensors")
    if not storage.exists(path):
        with progress("training word vectors") as show:
            vectors = skipgram.train(dataset, width, show)
        storage.write_bytes(path, safetensors.numpy.save({"vectors": vectors}))
    return safetensors.numpy.load(storage.read_bytes(path))["vectors"]


def _standardise(vectors: Float32Array) -> Float32Array:
    """Centre the vectors, and scale them to the spread that the learning rates assume."""
    centred: Float32Array = vectors - vectors.mean(axis=0)
    return centred * np.float32(_SPREAD / (centred.std() or 1))
