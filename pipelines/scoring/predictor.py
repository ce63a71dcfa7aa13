"""Scoring in this process. It starts no pipeline, and imports no Beam."""

import difflib
import os
from collections.abc import Iterable, Mapping
from typing import Any, Self

import pyarrow as pa

from pipelines.ingest.objects import keys_of
from pipelines.ingest.options import InputOptions
from pipelines.ingest.part import Purpose
from pipelines.ingest.read import layout_of_keys, records_from_dicts
from pipelines.ingest.rejects import NO_RATING, NO_TEXT, excerpt
from pipelines.scoring.scorer import Scorer
from schemas.errors import UserError
from trainer.history.store import History

ReviewDicts = Iterable[Mapping[str, Any]]
_REQUIRED = {NO_TEXT: "text", NO_RATING: "rating"}  # The field that a reason for rejection misses.


class Predictor:
    """A row is a dict with `text`, and with whichever of the other input fields are known."""

    def __init__(self, scorer: Scorer, history: History) -> None:
        self._scorer, self._history = scorer, history

    @classmethod
    def load(cls, path: str | os.PathLike[str], device: str = "cpu") -> Self:
        """Open a MODEL folder, local or gs://. `device` may be auto or cuda too, but CUDA does not survive a fork."""
        scorer = Scorer(os.fspath(path), device)
        return cls(scorer, scorer.trained.history)

    @property
    def ratings(self) -> tuple[float, ...]:
        """The model's scale, in the order of a prediction's `probabilities`."""
        return self._scorer.trained.fitted.scale.values

    def predict(self, reviews: ReviewDicts, history: ReviewDicts | None = None) -> list[dict[str, Any]]:
        """One prediction for each review, in order. `history` holds rated reviews, and counts for this call only."""
        predictor = self if history is None else self.with_history(history)
        predictions = self._scorer.predict(self._records(reviews, "reviews", "scoring"), predictor._history)
        rows: list[dict[str, Any]] = predictions.to_pylist()
        return rows

    def with_history(self, history: ReviewDicts) -> Self:
        """A predictor that also knows these rated reviews. It shares the model, and this one stays as it is."""
        rated = self._records(history, "history", "history")
        if rated.num_rows == 0:
            return self
        if rated["user_id"].null_count == rated["item_id"].null_count == rated.num_rows:
            raise UserError("No row of the history has a user_id or an item_id, so it is nobody's history. Add them.")
        scale = self._scorer.folder.scale
        if off_scale := rated.filter(~scale.holds(rated["rating"].to_numpy()))[:1].to_pylist():
            where, rating = off_scale[0]["position"], off_scale[0]["rating"]
            raise UserError(
                f"In the history, {where} needs a rating of {scale}, and has {rating:g}. Mend or remove it."
            )
        return type(self)(self._scorer, self._history.adding(self._scorer.history_rows(rated)))

    def _records(self, rows: ReviewDicts, name: str, purpose: Purpose) -> pa.Table:
        listed, options = _listed(rows, name), self._scorer.input_options[purpose]
        batch = records_from_dicts(listed, options)
        if batch.rejects.num_rows:
            first = batch.rejects.slice(0, 1).to_pylist()[0]
            where = f"In the {name}, {first['position']}"
            if field := _REQUIRED.get(first["reason"]):
                _require_key(listed[int(first["position"].split()[-1]) - 1], field, where, options)
            others = f" So are {batch.rejects.num_rows - 1:,} more." * (batch.rejects.num_rows > 1)
            raise UserError(
                f"{where} is unusable ({first['reason']}): {excerpt(first['raw'], 100)}.{others} "
                "Mend or remove such rows."
            )
        return batch.records


def _listed(rows: object, name: str) -> list[Mapping[str, Any]]:
    wanted = f"Give the {name} as a list of dicts"
    example = '[{"text": "Lovely.", "user_id": "ann"' + ', "rating": 5' * (name == "history") + "}]"
    if isinstance(rows, Mapping):
        raise UserError(f"{wanted}, not as one dict. Put a single review in brackets: {example}.")
    if hasattr(rows, "columns"):
        raise UserError(f"{wanted}, not as a table. Use pandas' .to_dict(\"records\") or Arrow's .to_pylist().")
    if isinstance(rows, str | bytes) or not isinstance(rows, Iterable):
        raise UserError(f"{wanted}, not as a bare {type(rows).__name__}: {example}.")
    listed = list(rows)
    for number, row in enumerate(listed, 1):
        if not isinstance(row, Mapping):
            raise UserError(f"{wanted}, such as {example}. Row {number:,} is of type {type(row).__name__}.")
    return listed


def _require_key(row: Mapping[str, Any], field: str, where: str, options: InputOptions) -> None:
    keys = keys_of([row])
    layout = layout_of_keys(tuple(keys), options)
    if field in layout.columns:
        return
    unknown = {key.lower(): key for key in keys if key not in layout.wanted}
    close = difflib.get_close_matches(field, unknown, n=1)
    found = f"Its keys are {excerpt(', '.join(map(repr, keys)), 200)}" if keys else "It has no keys"
    fix = f"Rename {unknown[close[0]]!r} to {field!r}" if close else f"Give the review's {field} under that key"
    raise UserError(f"{where} has no {field!r} key. {found}. {fix}.")
