"""The sentence encoder: fetched, adapted, stored and restored."""

import threading
from collections.abc import Sequence
from importlib import resources
from typing import Self

import numpy as np
from numpy.typing import NDArray

from schemas.arrays import Float32Array
from schemas.progress import OnProgress
from trainer.opinions import embedder, kinds, network
from trainer.opinions.adapter import lora
from trainer.opinions.adapter.written_text import read_written_text
from trainer.opinions.arrays import Files, ReadFile
from trainer.opinions.kinds import KindHead
from trainer.opinions.network import Network
from trainer.training import hub

DEFAULT = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ADAPTER_FILE = "adapter.safetensors"
_SHIPPED = resources.files("trainer.opinions.adapter")
_SENTENCES_PER_KIND = 250  # For the head of an encoder that the user names: a few seconds of reading.
_MOST_REMEMBERED = 200_000  # Texts: about 200 MB.


class Encoder:
    """An `Embedder` that runs a pretrained network, and reads no text twice."""

    def __init__(self, name: str, network_files: Files, kind_head: KindHead | None = None) -> None:
        """`network_files` are what `network.pack` gives. Without `kind_head`, one is fitted on synthetic sentences."""
        self.name, self._network_files = name, network_files
        self._network = Network(network_files)
        self._remembered: dict[str, NDArray[np.float16]] = {}
        self._lock = threading.Lock()
        self.kinds = kind_head or self.fit_kind_head(_SENTENCES_PER_KIND)

    @classmethod
    def fetch(cls, name: str = DEFAULT) -> Self:
        """Load an encoder from the hub or a folder. The default one gets the adapter and kind head that Palate ships.

        Its weights are rounded as a MODEL keeps them, so that it embeds just as the restored one will.
        """
        fetched = hub.fetch(name, "AutoModel", "--embedding")
        kind_head = None
        if name == DEFAULT:
            lora.merge(fetched.network, (_SHIPPED / ADAPTER_FILE).read_bytes())
            kind_head = KindHead.from_bytes((_SHIPPED / kinds.FILE).read_bytes())
        return cls(name, network.pack(fetched.network, fetched.tokenizer_json), kind_head)

    @classmethod
    def restore(cls, read: ReadFile) -> Self:
        name = embedder.read_name(read)
        return cls(name, {file: read(file) for file in network.FILES}, KindHead.from_bytes(read(kinds.FILE)))

    def files(self) -> Files:
        return {**embedder.describe(self.name), **self._network_files, kinds.FILE: self.kinds.to_bytes()}

    def embed(self, texts: Sequence[str], show: OnProgress | None = None) -> Float32Array:
        """Return [texts, width], from the cache where it can. They are rounded to half precision, as when stored."""
        with self._lock:
            if len(self._remembered) > _MOST_REMEMBERED:
                self._remembered.clear()
            unread = [text for text in dict.fromkeys(texts) if text not in self._remembered]
            self.remember(unread, self._network.read(unread, show))
            vectors = np.array([self._remembered[text] for text in texts], np.float32)
        return vectors.reshape(len(texts), self._network.width)

    def remember(self, texts: Sequence[str], vectors: Float32Array) -> None:
        """Cache vectors that this encoder gave earlier, such as a stored sample's, so as not to compute them again."""
        self._remembered.update(zip(texts, vectors.astype(np.float16), strict=True))

    def fit_kind_head(self, sentences_per_kind: int | None = None) -> KindHead:
        """Fit the classifier of a clause's kind, such as complaint or praise, on the shipped synthetic sentences."""
        sentences = read_written_text().sentences_by_kind()
        return KindHead.fit({kind: self.embed(sentences[kind][:sentences_per_kind]) for kind in kinds.KINDS})
