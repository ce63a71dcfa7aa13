"""From checked records to predictions, with nothing but a MODEL folder. The Beam job and `Predictor` both use it.

RECORDS are rows as they were read. REVIEWS are the same rows with their sentences, tokens and topics. The history is
the rated reviews from which the model learns how each author rates.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import TypeVar, get_args

import pyarrow as pa

from pipelines.annotate import Annotator
from pipelines.ingest.options import InputOptions
from pipelines.ingest.part import Purpose
from pipelines.scoring.doubts import Doubts
from pipelines.scoring.input_options import as_in_training
from schemas import tables
from schemas.extras import require_torch
from schemas.folder import read_whole
from trainer.folder.reading import ModelFolder
from trainer.history.store import History
from trainer.labelling.rows import SentenceRows

Result = TypeVar("Result")
_RECORDS_AT_ONCE = 2_000  # By all threads together.
_LEAST_OF_A_PART = 32  # Fewer records would not repay a call's fixed cost.


class Scorer:
    def __init__(self, path: str, device: str, worker: int = 0, saved_rows: int | None = None) -> None:
        """Load the model at `path`.

        `worker` is this process's number among those that share the machine's GPUs. `saved_rows` limits how many of the
        history rows that were saved after training are read.
        """
        require_torch()
        from pipelines.scoring import threads  # Late, so that a launcher spends no seconds on PyTorch.
        from trainer.inference import TrainedModel
        from trainer.training import devices

        self._device = devices.find_device(device, worker)

        def load() -> None:
            self.trained = TrainedModel.load(path, saved_rows)
            assert isinstance(self.trained.fitted, ModelFolder)
            self.folder = self.trained.fitted
            self._rows = SentenceRows(self.folder, self.trained.model.pretrained)
            self._annotator = Annotator(self.trained.fitted)
            self._doubts = Doubts(self.trained.fitted, self._annotator)

        with threads.without_openmp(), devices.restoring_on(self._device):
            read_whole(load)  # `pipelines.history` may be changing the folder.
        # For callers with no flags: the model's own stand-ins for no user and for no text.
        given = InputOptions(anonymous_users=self.folder.anonymous_users, empty_texts=self.folder.empty_texts)
        self.input_options = {purpose: as_in_training(given, self.folder, purpose) for purpose in get_args(Purpose)}

    def predict(self, records: pa.Table, history: History) -> pa.Table:
        """RECORDS -> PREDICTIONS and their WARNING, row for row."""
        return self._tables([partial(self._predictions, history)], records)[0]

    def sentences(self, records: pa.Table) -> pa.Table:
        """RECORDS -> SENTENCES."""
        return self._tables([self._rows.of], records)[0]

    def predict_with_sentences(self, records: pa.Table, history: History) -> list[pa.Table]:
        """Return the tables of `predict` and of `sentences`, from one analysis of the text."""
        return self._tables([partial(self._predictions, history), self._rows.of], records)

    def history_rows(self, rated: pa.Table) -> pa.Table:
        """One or more rated RECORDS, as the rows without text that `History.adding` takes."""
        self.trained.model.check_history(rated)
        return pa.concat_tables(self._in_parts(self.trained.history_rows, rated))

    def _predictions(self, history: History, reviews: pa.Table) -> pa.Table:
        predictions = self.trained.predict(reviews, history).append_column(tables.WARNING, self._doubts.of(reviews))
        return tables.with_kept_columns(predictions, reviews)

    def _tables(self, makers: list[Callable[[pa.Table], pa.Table]], records: pa.Table) -> list[pa.Table]:
        """Return the table that each of `makers` makes of the records. With no records, each is empty."""
        parts = self._in_parts(lambda reviews: [make(reviews) for make in makers], records)
        if not parts:
            no_reviews = tables.with_kept_columns(tables.REVIEWS.empty_table(), records)
            parts = [[make(no_reviews) for make in makers]]
        return [pa.concat_tables(table_parts) for table_parts in zip(*parts, strict=True)]

    def _in_parts(self, work: Callable[[pa.Table], Result], records: pa.Table) -> list[Result]:
        """Cut the records into parts, and on several threads turn each into REVIEWS rows and `work` on it."""
        from pipelines.scoring import threads

        thread_count = threads.usable_threads() if self._device.type == "cpu" else 1
        size = max(math.ceil(min(records.num_rows, _RECORDS_AT_ONCE) / thread_count), _LEAST_OF_A_PART)
        parts = [records.slice(start, size) for start in range(0, records.num_rows, size)]
        return threads.map_parts(lambda part: work(self._annotator.annotate(part)), parts, thread_count)
