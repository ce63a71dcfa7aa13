"""What the two embedders of clauses have in common: the pretrained sentence encoder, and its small, fast student."""

import json
from collections.abc import Sequence
from typing import Protocol

from schemas import storage
from schemas.arrays import Float32Array
from schemas.progress import OnProgress
from trainer.opinions.arrays import Files, ReadFile
from trainer.opinions.kinds import KindHead

FILE = "embedding.json"


class Embedder(Protocol):
    @property
    def kinds(self) -> KindHead: ...

    def embed(self, texts: Sequence[str], show: OnProgress | None = None) -> Float32Array:
        """Return [texts, width], of unit length. A text's vector does not depend on the other texts.

        `show` is told the share that is done.
        """
        ...

    def files(self) -> Files: ...


def describe(name: str) -> Files:
    """Return the file that records the encoder's name."""
    return {FILE: storage.json_bytes({"encoder": name})}


def read_name(read: ReadFile) -> str:
    """Return the encoder's name, as `describe` recorded it."""
    return str(json.loads(read(FILE))["encoder"])
