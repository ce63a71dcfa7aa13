"""The model handlers for Beam's RunInference.

Each takes the key of a chunk of records that was staged in a scratch file, and leaves its result in a file. An Outcome
is its counts and files. The history is the rated reviews from which the model learns how each author rates.
"""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from apache_beam.ml.inference.base import ModelHandler

from pipelines.core.staging import stage, staged
from pipelines.core.tally import Tally
from pipelines.launch.worker_number import worker_number
from pipelines.scoring.outcome import Outcome
from pipelines.scoring.reading import RECORDS
from pipelines.scoring.scorer import Scorer
from schemas import storage
from schemas.errors import UserError
from schemas.folder import Folder, rows_in
from schemas.output import Output
from trainer.history.store import History

PREDICTIONS, SENTENCES = "predictions", "sentences"
HISTORY_ROWS = "history-rows"  # A scratch folder,
HISTORY_INDEX = "history-index.json"  # and the list of its keys, written once they are all there.
_MEMORY_PER_STORED_BYTE = 3  # While they load: the file, and fp16 weights widened to fp32.
_MEMORY_PER_HISTORY_ROW = 400  # In bytes, with its indexes.


@dataclass(frozen=True)
class ModelReference:
    """What a worker needs to load the very model that the job was launched with."""

    path: str
    identity: str  # It changes if the model is replaced.
    saved_rows: int  # Of its history, at the launch. Workers that start later leave out any further ones.
    device: str


def model_memory(model: Folder) -> int:
    """The bytes that a worker needs for the model's weights and its history, at most."""
    weight_bytes = sum(file.size for name, file in model.files.items() if name.endswith(".safetensors"))
    history_rows = rows_in("history", model.files.values())
    return _MEMORY_PER_STORED_BYTE * weight_bytes + _MEMORY_PER_HISTORY_ROW * history_rows


class Loaded:
    """One copy of the model and of the history for each worker process, whose threads share it."""

    def __init__(self, model: ModelReference, output: Output) -> None:
        self.scorer = Scorer(model.path, model.device, worker_number(output.run), model.saved_rows)
        self._output = output
        if self.scorer.folder.identity != model.identity:
            raise UserError(f"{model.path} was replaced while the job ran. Run the job again.")
        self._history: History | None = None
        self._lock = threading.Lock()

    def history(self) -> History:
        """Return the model's history plus that of --history.

        It is read at the first prediction, since a runner may load the model before the history is staged.
        """
        with self._lock:
            if self._history is None:
                keys = storage.read_json(self._output.scratch(HISTORY_INDEX))
                added = [staged(self._output, HISTORY_ROWS, key) for key in keys]
                stored = self.scorer.trained.history
                self._history = stored.adding(pa.concat_tables(added)) if added else stored
            return self._history


class _Handler(ModelHandler[str, Any, Loaded]):
    def __init__(self, model: ModelReference, output: Output) -> None:
        super().__init__(min_batch_size=1, max_batch_size=1)  # A chunk is a batch already.
        self.model, self.output = model, output

    def load_model(self) -> Loaded:
        return Loaded(self.model, self.output)


class HistoryHandler(_Handler):
    """A chunk of rated records -> (its key, an Outcome). Its rows are staged without their text."""

    def run_inference(self, batch: Sequence[str], model: Loaded, inference_args: object = None) -> Iterable[Any]:
        return [self._stage_history_rows(key, model.scorer) for key in batch]

    def _stage_history_rows(self, key: str, scorer: Scorer) -> tuple[str, Outcome]:
        rows = scorer.history_rows(staged(self.output, RECORDS, key))
        stage(self.output, HISTORY_ROWS, key, rows)
        return key, Outcome(Tally.of(kept=rows.num_rows))


class PredictionHandler(_Handler):
    """A chunk of records -> the Outcome of its shards of predictions and sentence rows."""

    def run_inference(self, batch: Sequence[str], model: Loaded, inference_args: object = None) -> Iterable[Any]:
        return [self._predict(key, model) for key in batch]

    def _predict(self, key: str, model: Loaded) -> Outcome:
        records = staged(self.output, RECORDS, key)
        predictions, sentences = model.scorer.predict_with_sentences(records, model.history())
        for name in ("file", "position"):  # The way back to a row that has no id of its own.
            predictions = predictions.append_column(name, records[name])
        written = {PREDICTIONS: predictions, SENTENCES: sentences}
        shard = key.rpartition("/")[2]  # Without the name of its source.
        files = [self.output.add_shard(name, shard, table) for name, table in written.items()]
        return Outcome.of_predictions(predictions, files, model.scorer.trained.fitted.scale)
