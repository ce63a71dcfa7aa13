"""A stored model's embedder of clauses: the sentence encoder, or the small student that imitates it on a large input.

An encoder is large, so it is loaded only once a clause needs it.
"""

import threading
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from schemas.arrays import Float32Array
from schemas.progress import OnProgress
from trainer.folder.reading import ENCODED_FILE, SAMPLE_FILE, ModelFolder
from trainer.labelling.pool import text_keys
from trainer.opinions import kinds
from trainer.opinions.arrays import Files
from trainer.opinions.embedder import Embedder
from trainer.opinions.student import Student


def stored_embedder(folder: ModelFolder, *, remembers: bool) -> Embedder | None:
    """Return the embedder of the model's sentence rows, or None if it was made without an encoder."""
    if folder.embeds_with_encoder:
        return stored_encoder(folder, remembers=remembers)
    return Student.restore(folder.read_opinions) if folder.has_problems else None


def stored_encoder(folder: ModelFolder, *, remembers: bool) -> Embedder:
    """Return the model's encoder. With `remembers`, it looks up the stored vectors of the model's dataset first."""
    return _LazyEncoder(folder, stored_vectors(folder) if remembers else None)


def vectors_table(user_ids: pa.ChunkedArray, texts: Sequence[str], vectors: Float32Array) -> pa.Table:
    """Return clauses' vectors, [clauses, width], as a model stores them: in half precision, by a hash of the text.

    The table has no text, and names each clause's author so that erasure finds it.
    """
    halves = pa.FixedSizeListArray.from_arrays(vectors.astype(np.float16).ravel(), vectors.shape[1])
    return pa.table({"user_id": user_ids, "text_key": text_keys(texts), "vector": halves})


def stored_vectors(folder: ModelFolder) -> pa.Table:
    """Return the `text_key` and `vector` of all that the encoder embedded of the model's dataset."""
    names = [name for name in (SAMPLE_FILE, ENCODED_FILE) if name in folder.files]
    return pa.concat_tables(folder.read_table(name, ["text_key", "vector"]) for name in names)


def vectors_of(table: pa.Table) -> Float32Array:
    """Return the vectors of a `vectors_table`, [clauses, width]."""
    vectors = table["vector"].combine_chunks()
    return np.array(vectors.flatten(), np.float32).reshape(len(table), vectors.type.list_size)


class _LazyEncoder:
    """An `Embedder` that looks texts up in a table of `known` vectors, and loads the encoder only for the others."""

    def __init__(self, folder: ModelFolder, known: pa.Table | None) -> None:
        self._folder, self._known, self._lock = folder, known, threading.Lock()
        self._loaded: Embedder | None = None
        self.kinds = kinds.KindHead.from_bytes(folder.read_opinions(kinds.FILE))

    def embed(self, texts: Sequence[str], show: OnProgress | None = None) -> Float32Array:
        if not self._known:
            return self._encoder().embed(texts, show)
        rows = pc.index_in(text_keys(texts), self._known["text_key"].combine_chunks())  # Null for an unknown text.
        vectors = vectors_of(self._known.take(rows.fill_null(0)))  # Those get any vector, until it is replaced below.
        unknown = np.flatnonzero(np.asarray(rows.is_null()))
        if len(unknown):
            vectors[unknown] = self._encoder().embed([texts[place] for place in unknown.tolist()], show)
        return vectors

    def files(self) -> Files:
        return self._encoder().files()

    def _encoder(self) -> Embedder:
        from trainer.opinions.encoder import Encoder  # It imports torch, which a student's workers lack.

        with self._lock:
            self._loaded = self._loaded or Encoder.restore(self._folder.read_opinions)
            return self._loaded
