"""A model's embedder. An encoder is large, so it is loaded only once a clause needs it."""

import threading
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from schemas.arrays import Float32Array
from trainer.folder.reading import SAMPLE_FILE, ModelFolder
from trainer.labelling.pool import text_keys
from trainer.opinions import kinds
from trainer.opinions.arrays import Files
from trainer.opinions.embedder import Embedder
from trainer.opinions.restoring import restore_embedder


def stored_embedder(folder: ModelFolder, *, remembers: bool) -> Embedder | None:
    """One that `remembers` looks up the clauses of the model's own dataset, and does not read them again."""
    if folder.has_encoder:
        return _LazyEncoder(folder, folder.read_table(SAMPLE_FILE) if remembers else None)
    return restore_embedder(folder.read_opinions) if folder.has_problems else None


def vectors_of(sample: pa.Table) -> Float32Array:
    vectors = sample["vector"].combine_chunks()
    return np.array(vectors.flatten(), np.float32).reshape(len(sample), vectors.type.list_size)


class _LazyEncoder:
    def __init__(self, folder: ModelFolder, sample: pa.Table | None) -> None:
        self._folder, self._sample, self._lock = folder, sample, threading.Lock()
        self._loaded: Embedder | None = None
        self.kinds = kinds.KindHead.from_bytes(folder.read_opinions(kinds.FILE))

    def embed(self, texts: Sequence[str]) -> Float32Array:
        if not self._sample:
            return self._encoder().embed(texts)
        rows = pc.index_in(text_keys(texts), self._sample["text_key"].combine_chunks())
        vectors = vectors_of(self._sample.take(rows.fill_null(0)))
        if len(unread := np.flatnonzero(np.asarray(rows.is_null()))):
            vectors[unread] = self._encoder().embed([texts[row] for row in unread.tolist()])
        return vectors

    def files(self) -> Files:
        return self._encoder().files()

    def _encoder(self) -> Embedder:
        with self._lock:
            self._loaded = self._loaded or restore_embedder(self._folder.read_opinions)
            return self._loaded
