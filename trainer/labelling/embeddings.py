"""Getting the sentence encoder, and keeping what it has embedded, so that no clause is embedded twice.

The *pool* is the dataset's clauses in which problems are looked for, and the *sample* is those of them that the encoder
embeds, or *reads*. On a large input, a small *student* of the encoder embeds the rest. `flag` is the value of
--embedding, and `earlier` is the model that an earlier run left in the folder.
"""

import contextlib
import functools
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from schemas.arrays import Float32Array
from schemas.cli import say
from schemas.digests import json_digest
from schemas.folder import DamageError
from schemas.stages import code_version, path_digest
from trainer.folder.reading import SAMPLE_FILE, ModelFolder
from trainer.labelling.pool import DatasetPool, text_keys
from trainer.labelling.stored_embedder import stored_vectors, vectors_of, vectors_table
from trainer.novelty.reading import ReadReviews
from trainer.opinions.embedder import Embedder
from trainer.opinions.encoder import DEFAULT, Encoder
from trainer.opinions.reading import kinds_of, read_pool
from trainer.opinions.sample import Sample
from trainer.opinions.student import Student
from trainer.training import hub


@dataclass(frozen=True)
class Embedded:
    encoder: Encoder
    embedder: Embedder  # The encoder, or its student.
    sample: Sample
    kinds: Float32Array  # [the pool's clauses, kinds]: their probabilities, by the embedder
    digests: dict[str, str]  # Of the encoder, and of the pool that it read.

    @property
    def record(self) -> dict[str, object]:
        """The "embedding" entry of the model's manifest."""
        return {**self.digests, "name": self.encoder.name, "is_student": self.embedder is not self.encoder}


def find_encoder(flag: str, earlier: ModelFolder | None = None) -> Encoder | None:
    """Return the encoder that the flag asks for. The copy in an `earlier` model is tried first, as it needs no hub.

    It is None for `--embedding none`, and where that of `auto` cannot be downloaded.
    """
    if flag == "none":
        return None
    if earlier and _has_same_encoder(earlier, flag):
        with contextlib.suppress(DamageError):
            return Encoder.restore(earlier.read_opinions)
    try:
        return _fetch(DEFAULT if flag == "auto" else flag, _encoder_digest(flag))
    except hub.ModelUnavailableError as error:
        if flag != "auto":
            raise
        say(f"{error.summary} Going on without it; --embedding none skips the attempt.")
        return None


def release_encoder() -> None:
    """Drop the cached encoder. It is otherwise kept for the next caller, and takes over half a gigabyte."""
    _fetch.cache_clear()


def embed_pool(drawn: DatasetPool, flag: str, encoder: Encoder, earlier: ModelFolder | None) -> Embedded:
    """Embed a sample of the pool. If the `earlier` model had the same encoder and pool, its work is taken over."""
    digests = {"encoder": _encoder_digest(flag), "pool": drawn.digest}
    recall(encoder, flag, drawn.pool.texts, earlier)
    if earlier and _has_same_encoder(earlier, flag) and earlier.manifest["embedding"]["pool"] == digests["pool"]:
        with contextlib.suppress(DamageError):  # Damaged work is done again, below.
            table = earlier.read_table(SAMPLE_FILE)  # As `sample_table` made it.
            sample = Sample.of_rows(drawn.pool, table["row"].to_numpy(), vectors_of(table), table["mood"].to_numpy())
            embedder = encoder if earlier.embeds_with_encoder else Student.restore(earlier.read_opinions)
            return Embedded(encoder, embedder, sample, kinds_of(drawn.pool, embedder), digests)
    say(f"reading clauses with {encoder.name}")
    read = read_pool(drawn.pool, encoder, is_whole=drawn.is_whole)
    return Embedded(encoder, read.embedder, read.sample, read.kinds, digests)


def sample_table(drawn: DatasetPool, sample: Sample) -> pa.Table:
    """Return the sample as a model stores it: each clause's vector, author, row in the pool and mood, but no text.

    A clause's mood says how much the rest of its review praises or complains.
    """
    table = vectors_table(drawn.user_ids(sample.rows), sample.texts, sample.vectors)
    return table.append_column("row", pa.array(sample.rows)).append_column("mood", pa.array(sample.moods))


def encoded_table(read: ReadReviews, embedded: Embedded) -> pa.Table:
    """Return the vectors, beyond the sample's, that the encoder made in the search for new problems.

    They are stored so that the report's search need not make them again. `read` is the reviews that were searched.
    """
    texts, in_sample = read.clauses.texts.to_pylist(), set(embedded.sample.texts)
    encoded_clauses = read.encoded  # The numbers of those that the encoder embedded.
    rows = np.array([row for row in encoded_clauses if texts[row] not in in_sample], np.int64)
    further = [texts[row] for row in rows]
    author_of_review = read.fingerprints.user_ids
    user_ids = author_of_review.take(read.clauses.reviews[rows])
    return vectors_table(user_ids, further, embedded.encoder.embed(further))


def recall(encoder: Encoder, flag: str, texts: list[str], earlier: ModelFolder | None) -> None:
    """Fill the encoder's cache with those of the texts' vectors that an `earlier` model has stored."""
    if earlier and _has_same_encoder(earlier, flag):
        with contextlib.suppress(DamageError):
            table = stored_vectors(earlier)
            _, text_rows, table_rows = np.intersect1d(
                text_keys(texts), table["text_key"].to_numpy(), return_indices=True
            )
            encoder.remember([texts[row] for row in text_rows], vectors_of(table)[table_rows])


def _has_same_encoder(folder: ModelFolder, flag: str) -> bool:
    return folder.has_problems and folder.manifest["embedding"]["encoder"] == _encoder_digest(flag)


def _encoder_digest(flag: str) -> str:
    """Return a digest of all that decides the vectors. The code's version counts, as the adapter ships with it."""
    return json_digest([flag, path_digest(flag), code_version("trainer")])


@functools.lru_cache(maxsize=1)
def _fetch(name: str, _digest: str) -> Encoder:
    """The digest is only part of the cache's key, so that an encoder whose folder has changed is loaded again."""
    return Encoder.fetch(name)
