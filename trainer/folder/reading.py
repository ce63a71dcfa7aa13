"""The MODEL folder: what a model puts in it, and reading it back.

Beside the rating model it holds *opinions*, which read clauses for their tone and problems, and a *history* of who
rated what. *Additions* are the reviews that were saved to that history after training.
"""

import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pyarrow as pa
from numpy.typing import NDArray

from schemas import storage
from schemas.dataset import ARTEFACTS, Dataset, Fitted
from schemas.folder import MODEL, File, rows_in
from schemas.output import Output
from trainer.data.fingerprint import fingerprint
from trainer.folder import upgrades
from trainer.history import store
from trainer.settings import Settings

WEIGHTS_FILE = "weights.safetensors"
METRICS_FILE = "metrics.json"
PREDICTIONS_FILE = "predictions.parquet"
CURVES_FILE = "curves.jsonl"
HISTORY_FILE = "history/ratings.parquet"
LANGUAGE_MODELS_FILE = "history/language_models.parquet"
ADDITIONS = "history/added"  # A shard for each time that reviews were saved, until they are merged.
ID_FILES: dict[store.Side, str] = {"user_id": "users.parquet", "item_id": "items.parquet"}  # Of those with a vector.
TONE_FILE = "tone.parquet"
PRETRAINED_FILES = ("pretrained/config.json", "pretrained/tokenizer.json", "pretrained/model.safetensors")
PROBLEMS_FILE = "problems.toml"  # The model lists it, but its owner may edit or delete it.
OPINIONS = "opinions"  # The folder of the embedder and of the problems' classifier.
SAMPLE_FILE, QUOTES_FILE = f"{OPINIONS}/sample.parquet", f"{OPINIONS}/quotes.json"
ENCODED_FILE = f"{OPINIONS}/encoded.parquet"  # What the encoder read beyond the sample, to look for new problems.
PROBLEM_NAMES = "problems-names.json"  # In OPINIONS.
FILES = (
    f"{OPINIONS}/",
    *(WEIGHTS_FILE, METRICS_FILE, PREDICTIONS_FILE, CURVES_FILE, TONE_FILE, *PRETRAINED_FILES),
    *(HISTORY_FILE, LANGUAGE_MODELS_FILE, *ID_FILES.values()),
)
WORK_FOLDER = "_palate_checkpoint"


def is_opinion(name: str) -> bool:
    """Whether a file is one of those that are made again without training."""
    return name in (*ARTEFACTS, TONE_FILE, PROBLEMS_FILE) or name.startswith(f"{OPINIONS}/")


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
        return upgrades.config(self.manifest["model"], self.manifest["architecture"])

    @property
    def tone(self) -> dict[str, Any]:
        """The "tone" of config.json: where its sentences' tone comes from."""
        return dict(self.manifest["tone"])

    def saved_tone(self) -> Saved:
        """Return the tone's config and word weights, in the form that `fit_tone` gave them."""
        return Saved(self.tone, files={TONE_FILE: self.read_table(TONE_FILE)} if TONE_FILE in self.files else {})

    @property
    def has_pretrained(self) -> bool:
        return PRETRAINED_FILES[0] in self.files

    @property
    def has_problems(self) -> bool:
        """Whether it has a sentence encoder, and with it a classifier of problems."""
        return self.manifest["embedding"] is not None

    @property
    def embeds_with_encoder(self) -> bool:
        """Whether the sentence encoder itself embeds the clauses, and not the small student that imitates it."""
        return self.has_problems and not self.manifest["embedding"]["is_student"]

    @cached_property
    def problem_names(self) -> list[str]:
        return list(json.loads(self.read_opinions(PROBLEM_NAMES))["names"]) if self.has_problems else []

    def read_opinions(self, name: str) -> bytes:
        return self.read_bytes(f"{OPINIONS}/{name}")

    def weights(self) -> dict[str, NDArray[Any]]:
        import safetensors.numpy  # Late: a worker that writes sentence rows has no extras.

        return upgrades.weights(safetensors.numpy.load(self.read_bytes(WEIGHTS_FILE)))

    def metrics(self) -> dict[str, Any]:
        return dict(json.loads(self.read_bytes(METRICS_FILE)))

    def predictions(self) -> pa.Table:
        """PREDICTIONS rows and their `split`: dev, then test, each in the dataset's order."""
        return self.read_table(PREDICTIONS_FILE)

    def optional_table(self, name: str) -> pa.Table | None:
        """Read a table under history/. None if the model has none, or its owner has deleted it."""
        if name in self.files and storage.exists(storage.join(self.path, name)):
            return self.read_table(name)
        self.check_current()  # If the model has changed since it was opened, the table may only have a new name.
        return None

    @property
    def identity(self) -> str:
        """A key that changes with all that decides a prediction, except the users and the history."""
        return "-".join([self.first_run, *(self.files[name].crc32 for name in self.artefacts)])

    def is_trained_on(self, dataset: Dataset) -> bool:
        return bool(self.manifest["dataset"] == fingerprint(dataset))

    def is_required(self, name: str) -> bool:
        """Whether a listed file must be there. The model's owner may delete the whole of history/."""
        return not name.startswith("history/") or storage.exists(storage.join(self.path, "history"))

    @property
    def additions(self) -> list[str]:
        """The shards of saved history, oldest first."""
        return self.names(ADDITIONS)

    @staticmethod
    def stage_addition(output: Output, number: int, rows: pa.Table) -> File:
        """Write a shard of saved history into `output`, for its next commit. `number` is its place among them."""
        return output.add_shard(ADDITIONS, f"{number:06}", rows)

    @property
    def saved_rows(self) -> int:
        """How many reviews the `additions` hold. Merging them keeps the rows in order."""
        return rows_in(ADDITIONS, self.files.values())

    def history(self, saved_rows: int | None = None) -> store.History:
        """Load the training history, and the first `saved_rows` of the reviews saved since, or all."""
        stored, *additions = storage.for_each(self.optional_table, [HISTORY_FILE, *self.additions], near=self.path)
        stored = store.SCHEMA.empty_table() if stored is None else stored
        history = store.History(stored, by_time=self.split_by_time, scale=self.scale)
        additions = [table for table in additions if table is not None and table.num_rows]
        if not additions or saved_rows == 0:
            return history
        return history.with_saved(pa.concat_tables(additions)[:saved_rows])
