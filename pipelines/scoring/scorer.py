"""From checked records to predictions, with nothing but a MODEL folder. Both ways to score go through here."""

from collections.abc import Iterator
from typing import get_args

import pyarrow as pa

from pipelines.annotate import Annotator
from pipelines.ingest.options import InputOptions
from pipelines.ingest.part import Purpose
from pipelines.scoring.input_options import as_in_training
from schemas import tables
from schemas.extras import require_torch
from trainer.history.store import History

_RECORDS_AT_ONCE = 2_000


class Scorer:
    def __init__(self, path: str) -> None:
        require_torch()
        from trainer.inference import TrainedModel  # Late, so that a launcher spends no seconds on PyTorch.
        from trainer.model_folder import ModelFolder

        self.trained = TrainedModel.load(path)
        assert isinstance(self.trained.fitted, ModelFolder)
        self.folder = self.trained.fitted
        given = InputOptions(anonymous_users=self.folder.anonymous_users)
        self.input_options = {own: as_in_training(given, self.folder, own) for own in get_args(Purpose)}
        self._annotator = Annotator(self.folder)

    def predict(self, records: pa.Table, history: History) -> pa.Table:
        """RECORDS -> PREDICTIONS, row for row."""
        parts = [self.trained.predict(reviews, history) for reviews in self._annotated(records)]
        return tables.with_kept_columns(pa.concat_tables(parts or [tables.PREDICTIONS.empty_table()]), records)

    def history_rows(self, rated: pa.Table) -> pa.Table:
        """One or more rated RECORDS, as the rows without text that `History.adding` takes."""
        return pa.concat_tables(map(self.trained.history_rows, self._annotated(rated)))

    def _annotated(self, records: pa.Table) -> Iterator[pa.Table]:
        for start in range(0, records.num_rows, _RECORDS_AT_ONCE):
            yield self._annotator.annotate(records.slice(start, _RECORDS_AT_ONCE))
