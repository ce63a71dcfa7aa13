"""The MODEL folder: what a model puts in it, and reading it back."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pyarrow as pa
import safetensors.numpy
from numpy.typing import NDArray

from schemas import storage
from schemas.dataset import Fitted
from schemas.folder import MODEL
from trainer.history import store
from trainer.settings import Settings

WEIGHTS_FILE = "weights.safetensors"
METRICS_FILE = "metrics.json"
PREDICTIONS_FILE = "predictions.parquet"
CURVES_FILE = "curves.jsonl"
HISTORY_FILE = "history/ratings.parquet"
FILES = (WEIGHTS_FILE, METRICS_FILE, PREDICTIONS_FILE, CURVES_FILE, HISTORY_FILE)


@dataclass(frozen=True)
class Saved:
    """All that a model needs to be restored."""

    config: dict[str, Any] = field(default_factory=dict)  # Plain JSON.
    weights: dict[str, NDArray[Any]] = field(default_factory=dict)
    files: dict[str, pa.Table | bytes] = field(default_factory=dict)  # Those under history/ may be deleted later.


class ModelFolder(Fitted):
    def __init__(self, path: str) -> None:
        super().__init__(path, MODEL)

    @cached_property
    def training(self) -> Settings:
        return Settings.from_json(self.manifest["training"])

    @property
    def config(self) -> dict[str, Any]:
        """The model's `Saved.config`."""
        return dict(self.manifest["architecture"])

    def weights(self) -> dict[str, NDArray[Any]]:
        return safetensors.numpy.load(self.read_bytes(WEIGHTS_FILE))

    def metrics(self) -> dict[str, Any]:
        return dict(json.loads(self.read_bytes(METRICS_FILE)))

    def predictions(self) -> pa.Table:
        """PREDICTIONS rows and their `split`: dev, then test, each in the dataset's order."""
        return self.read_table(PREDICTIONS_FILE)

    def optional_table(self, name: str) -> pa.Table | None:
        """A table under history/, which the model's owner may have deleted."""
        return self.read_table(name) if name in self.files and storage.exists(storage.join(self.path, name)) else None

    def history(self) -> store.History:
        table = self.optional_table(HISTORY_FILE)
        table = store.SCHEMA.empty_table() if table is None else table
        return store.History(table, by_time=self.split_by_time, scale=self.scale)
