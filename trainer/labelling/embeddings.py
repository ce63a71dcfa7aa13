"""Getting the sentence encoder, and keeping what it has read, so that no clause is embedded twice."""

import contextlib
import functools
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from schemas.cli import say
from schemas.digests import json_digest
from schemas.folder import DamageError
from schemas.stages import code_version, path_digest
from trainer.folder.reading import SAMPLE_FILE, ModelFolder
from trainer.labelling.pool import DatasetPool, text_keys
from trainer.labelling.stored_embedder import vectors_of
from trainer.opinions.embedder import Embedder
from trainer.opinions.encoder import DEFAULT, Encoder
from trainer.opinions.reading import read_pool
from trainer.opinions.restoring import restore_embedder
from trainer.opinions.sample import Sample
from trainer.training import hub


@dataclass(frozen=True)
class Embedded:
    encoder: Encoder
    embedder: Embedder  # The encoder, or its student.
    sample: Sample
    digests: dict[str, str]  # Of the encoder, and of the pool that it read.

    @property
    def record(self) -> dict[str, object]:
        """For the manifest."""
        return {**self.digests, "name": self.encoder.name, "is_student": self.embedder is not self.encoder}


def find_encoder(flag: str, earlier: ModelFolder | None = None) -> Encoder | None:
    """None for `--embedding none`, and where `auto` cannot be had. The copy in an `earlier` model needs no hub."""
    if flag == "none":
        return None
    if earlier and earlier.has_encoder and earlier.manifest["embedding"]["encoder"] == _identity(flag):
        with contextlib.suppress(DamageError):
            return Encoder.restore(earlier.read_opinions)
    try:
        return _fetch(DEFAULT if flag == "auto" else flag, _identity(flag))
    except hub.ModelUnavailableError as error:
        if flag != "auto":
            raise
        say(f"{error.summary} Going on without it; --embedding none skips the attempt.")
        return None


def release_encoder() -> None:
    """It is otherwise kept for the next caller, and takes over half a gigabyte."""
    _fetch.cache_clear()


def embed_pool(drawn: DatasetPool, flag: str, encoder: Encoder, earlier: ModelFolder | None) -> Embedded:
    digests = {"encoder": _identity(flag), "pool": drawn.digest}
    stored = earlier.manifest["embedding"] if earlier else None
    if earlier and stored and stored["encoder"] == digests["encoder"]:
        with contextlib.suppress(DamageError):
            table = earlier.read_table(SAMPLE_FILE)
            _remember(encoder, drawn.pool.texts, table)
            if stored["pool"] == digests["pool"]:
                rows, moods = table["row"].to_numpy(), table["mood"].to_numpy()
                sample = Sample.of_rows(drawn.pool, rows, vectors_of(table), moods)
                embedder = encoder if earlier.has_encoder else restore_embedder(earlier.read_opinions)
                return Embedded(encoder, embedder, sample, digests)
    say(f"reading clauses with {encoder.name}")
    return Embedded(encoder, *read_pool(drawn.pool, encoder, is_whole=drawn.is_whole), digests)


def sample_table(drawn: DatasetPool, sample: Sample) -> pa.Table:
    """It has no text, and names each clause's author so that erasure finds it."""
    vectors = pa.FixedSizeListArray.from_arrays(sample.vectors.astype(np.float16).ravel(), sample.vectors.shape[1])
    columns = {"user_id": drawn.user_ids(sample.rows), "text_key": text_keys(sample.texts), "row": sample.rows}
    return pa.table(columns | {"vector": vectors, "mood": sample.moods})


def _remember(encoder: Encoder, texts: list[str], table: pa.Table) -> None:
    _, among_texts, rows = np.intersect1d(text_keys(texts), table["text_key"].to_numpy(), return_indices=True)
    encoder.remember([texts[at] for at in among_texts], vectors_of(table)[rows])


def _identity(flag: str) -> str:
    """The adapter ships with the code."""
    return json_digest([flag, path_digest(flag), code_version("trainer")])


@functools.lru_cache(maxsize=1)
def _fetch(name: str, _identity: str) -> Encoder:
    return Encoder.fetch(name)
