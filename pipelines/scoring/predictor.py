"""Scoring in this process. It starts no pipeline, and imports no Beam."""

import difflib
import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
import pyarrow as pa

from pipelines.ingest.cells import as_ids, text_array
from pipelines.ingest.objects import keys_of
from pipelines.ingest.options import InputOptions
from pipelines.ingest.part import Purpose
from pipelines.ingest.read import Batch, layout_of_keys, records_from_dicts
from pipelines.ingest.rejects import NO_RATING, NO_TEXT, excerpt
from pipelines.scoring import frames
from pipelines.scoring.scorer import Scorer
from schemas.errors import FlagNeededError, UserError
from schemas.folder import read_whole
from schemas.forgotten import ForgottenUsers
from schemas.tables import WARNING
from trainer.history.store import History

Reviews = Iterable[Mapping[str, Any]] | Any  # Or a frame of pandas, Polars or Arrow.
_REQUIRED = {NO_TEXT: "text", NO_RATING: "rating"}  # The field that a reason for rejection misses.


class Predictor:
    """Predicts ratings with a trained model. A review has `text`, and whichever other input fields are known."""

    def __init__(self, scorer: Scorer, history: History, forgotten: ForgottenUsers) -> None:
        self._scorer, self._history, self._forgotten = scorer, history, forgotten

    @classmethod
    def load(cls, path: str | os.PathLike[str], device: str = "cpu") -> Self:
        """Open a MODEL folder, local or gs://. `device` may be auto or cuda too, but CUDA does not survive a fork."""
        return read_whole(lambda: cls._of(Scorer(os.fspath(path), device)))

    @classmethod
    def _of(cls, scorer: Scorer) -> Self:
        return cls(scorer, scorer.trained.history, scorer.folder.forgotten)

    @property
    def ratings(self) -> tuple[float, ...]:
        """The model's scale, in the order of a prediction's `probabilities`."""
        return self._scorer.trained.fitted.scale.values

    def predict(self, reviews: Reviews, history: Reviews | None = None) -> Any:
        """One prediction for each review, in order: dicts for dicts, and a frame of the same kind for a frame.

        `history` holds rated reviews, and counts for this call only.
        """
        predictor = self if history is None else self.with_history(history)
        rows, batch = self._read(reviews, name="reviews", purpose="scoring")
        predictions = self._scorer.predict(batch.records, predictor._history)
        if batch.rejects.num_rows:
            predictions = _with_unusable(predictions, batch, rows, self._scorer.input_options["scoring"])
        return frames.in_form_of(reviews, predictions, same_rows=True)

    def sentences(self, reviews: Reviews) -> Any:
        """A row for each sentence or clause, with its aspects and tone, in reading order: dicts, or a frame."""
        _, batch = self._read(reviews, name="reviews", purpose="scoring")
        rows = self._scorer.sentences(batch.records)
        return frames.in_form_of(reviews, rows, same_rows=False)

    def with_history(self, history: Reviews) -> Self:
        """A predictor that also knows these rated reviews. It shares the model, and this one stays as it is."""
        _, batch = self._read(history, name="history", purpose="history")
        rated, skipped = self._forgotten.left_out_of(batch.records), batch.rejects
        if skipped.num_rows:
            reasons = ", ".join(skipped["reason"].unique().to_pylist())
            warnings.warn(f"{skipped.num_rows:,} of the history's rows are left out: {reasons}.", stacklevel=2)
        if rated.num_rows == 0:
            return self
        if rated["user_id"].null_count == rated["item_id"].null_count == rated.num_rows:
            raise UserError("No row of the history has a user_id or an item_id, so it is nobody's history. Add them.")
        scale = self._scorer.folder.scale
        off_scale = rated.filter(~scale.holds(rated["rating"].to_numpy()))
        if off_scale.num_rows:
            where, rating = off_scale["position"][0].as_py(), off_scale["rating"][0].as_py()
            raise UserError(
                f"In the history, {where} needs a rating of {scale}, and has {rating:g}. Mend or remove it."
            )
        return type(self)(self._scorer, self._history.adding(self._scorer.history_rows(rated)), self._forgotten)

    def _read(self, given: Reviews, name: str, purpose: Purpose) -> tuple[list[Any], Batch]:
        """Return the given rows as dicts, and as checked records. `name` is what messages call them.

        An unusable row is an error in a list, which a program built. A frame is an export with its gaps, so it may have
        rejects.
        """
        is_frame, options = frames.is_frame(given), self._scorer.input_options[purpose]
        listed = frames.rows_of(given) if is_frame else _listed(given, name)
        try:
            batch = records_from_dicts(listed, options)
        except FlagNeededError as error:  # Its advice is a command's flag, which a caller in Python cannot give.
            if not error.flag:
                raise
            raise UserError(f"{error.cause} Give each field one key, the same in every row of the {name}.") from None
        if batch.rejects.num_rows:
            first = batch.rejects.slice(0, 1).to_pylist()[0]
            where = f"In the {name}, {first['position']}"
            if field := _REQUIRED.get(first["reason"]):  # A key that is missing altogether is an error in a frame too.
                _require_key(listed[_indexes(batch.rejects)[0]], field, where, options)
            if is_frame:
                return listed, batch
            others = f" So are {batch.rejects.num_rows - 1:,} more." if batch.rejects.num_rows > 1 else ""
            raise UserError(
                f"{where} is unusable ({first['reason']}): {excerpt(first['raw'], 100)}.{others} "
                "Mend or remove such rows."
            )
        return listed, batch


def _indexes(table: pa.Table) -> list[int]:
    """Return each row's index among the given ones, from its position: "row 1" is 0."""
    return [int(position.split()[-1]) - 1 for position in table["position"].to_pylist()]


def _with_unusable(predictions: pa.Table, batch: Batch, rows: list[Any], options: InputOptions) -> pa.Table:
    """Put a row in each reject's place among the predictions, with only its ids and the reason.

    `rows` are the dicts that were given, and `batch` holds the records and the rejects that came of them.
    """
    rejected, layout = _indexes(batch.rejects), layout_of_keys(tuple(keys_of(rows)), options)
    reject_columns = {WARNING: batch.rejects["reason"]}
    for field in layout.columns.keys() & {"review_id", "user_id", "item_id"}:
        key = layout.columns[field][0]  # The dicts' own name for that id.
        reject_columns[field] = as_ids(text_array([rows[index].get(key) for index in rejected]))
    table = pa.concat_tables([predictions, pa.table(reject_columns)], promote_options="default")
    return table.take(np.argsort([*_indexes(batch.records), *rejected]))  # Back in the given order.


def _listed(rows: object, name: str) -> list[Mapping[str, Any]]:
    """Return the rows as a list of dicts, or explain what form they should have had."""
    wanted = f"Give the {name} as a data frame or a list of dicts"
    if name == "history":
        example = '[{"text": "Lovely.", "user_id": "ann", "rating": 5}]'
    else:
        example = '[{"text": "Lovely.", "user_id": "ann"}]'
    if isinstance(rows, Mapping):
        raise UserError(f"{wanted}, not as one dict. Put a single review in brackets: {example}.")
    if isinstance(rows, str | bytes) or not isinstance(rows, Iterable):
        raise UserError(f"{wanted}, not as a bare {type(rows).__name__}: {example}.")
    listed = list(rows)
    for number, row in enumerate(listed, 1):
        if not isinstance(row, Mapping):
            raise UserError(f"{wanted}, such as {example}. Row {number:,} is of type {type(row).__name__}.")
    return listed


def _require_key(row: Mapping[str, Any], field: str, where: str, options: InputOptions) -> None:
    """Raise if the row has no key for `field`, and name the key that may be a misspelling of it."""
    keys = keys_of([row])
    layout = layout_of_keys(tuple(keys), options)
    if field in layout.columns:
        return
    unknown = {key.lower(): key for key in keys if key not in layout.wanted}
    close = difflib.get_close_matches(field, unknown, n=1)
    found = f"Its keys are {excerpt(', '.join(map(repr, keys)), 200)}" if keys else "It has no keys"
    fix = f"Rename {unknown[close[0]]!r} to {field!r}" if close else f"Give the review's {field} under that key"
    raise UserError(f"{where} has no {field!r} key. {found}. {fix}.")
