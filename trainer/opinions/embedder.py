"""What the encoder and its student have in common."""

import json
from collections.abc import Sequence
from typing import Protocol

from schemas import storage
from schemas.arrays import Float32Array
from trainer.opinions.arrays import Files, ReadFile
from trainer.opinions.kinds import KindHead

FILE = "embedding.json"


class Embedder(Protocol):
    @property
    def kinds(self) -> KindHead: ...

    def embed(self, texts: Sequence[str]) -> Float32Array:
        """[texts, width], of unit length. A text's vector does not depend on the other texts."""
        ...

    def files(self) -> Files: ...


def describe(name: str) -> Files:
    return {FILE: storage.json_bytes({"encoder": name})}


def read_name(read: ReadFile) -> str:
    """The encoder's."""
    return str(json.loads(read(FILE))["encoder"])
