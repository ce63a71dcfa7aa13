"""From prepared reviews to prediction rows. Training's own predictions and all scoring go through here.

The history holds the rated reviews of each author and item, without their text. In its place it keeps the model's
notes, such as the scores that the model gave the text.
"""

from typing import Self

import numpy as np
import pyarrow as pa

from schemas import tables
from schemas.dataset import Fitted
from schemas.errors import UserError
from trainer.data.text import aspects_of
from trainer.folder.reading import ModelFolder
from trainer.history import store
from trainer.history.keys import Keys, with_text_keys
from trainer.history.originals import recognised
from trainer.history.store import NO_ROW, History
from trainer.models import registry
from trainer.models.base import Model, Probabilities


class TrainedModel:
    def __init__(self, name: str, model: Model, fitted: Fitted, history: History) -> None:
        self.name, self.model, self.fitted, self.history = name, model, fitted, history
        self._aspect_names = fitted.aspect_names  # Read now: the folder may have changed by the first prediction.
        self._ratings = np.array(fitted.scale.values, np.float64)

    @classmethod
    def load(cls, path: str, saved_rows: int | None = None) -> Self:
        """Open a MODEL folder. Of the history rows saved after training, only the first `saved_rows` are read."""
        folder = ModelFolder(path)
        name = folder.training.model
        return cls(name, registry.model_class(name, folder).restore(folder), folder, folder.history(saved_rows))

    @property
    def reads_history(self) -> bool:
        return self.model.reads_history

    def history_rows(self, rated: pa.Table) -> pa.Table:
        """Check rated REVIEWS rows, and swap their text for the model's notes on it.

        The result is what `self.history.adding` takes.
        """
        if not self.reads_history:
            raise UserError(
                f"This {self.name} model cannot use history: what it knows of users was fixed in training. "
                "Leave the history out, or train a model that reads it, such as palate or p-cnn."
            )
        ratings = rated["rating"].to_numpy()
        off_scale = ratings[~self.fitted.scale.holds(ratings)]
        if len(off_scale):
            found = "none" if np.isnan(off_scale[0]) else f"{off_scale[0]:g}"
            raise UserError(f"Each review in a history needs a rating of {self.fitted.scale}, and one has {found}.")
        rated = self._recognised(rated)
        notes = self.model.history_notes(rated.drop_columns("rating")) if rated.num_rows else {}
        return store.append_notes(store.without_text(rated), notes)

    def predict(
        self, reviews: pa.Table, history: History | None = None, shortcut: Probabilities | None = None
    ) -> pa.Table:
        """One PREDICTIONS row for each REVIEWS row, in order. Ratings are copied, and hidden from the model.

        A `shortcut`, from `Fit.shortcuts`, gives the model's probabilities from work that training has already done.
        """
        if reviews.num_rows == 0:
            return tables.PREDICTIONS.empty_table()
        history = self.history if history is None else history
        reviews = self._recognised(reviews)
        probabilities_of = shortcut or self.model.probabilities
        probabilities = probabilities_of(reviews.drop_columns("rating"), history).astype(np.float32)
        predicted, expected = self._predicted_and_expected(probabilities)
        row_starts = np.arange(len(probabilities) + 1, dtype=np.int32) * len(self._ratings)
        columns = {
            **{name: reviews[name] for name in ("review_id", "user_id", "item_id", "rating")},
            "predicted_rating": predicted,
            "expected_rating": expected,
            "probabilities": pa.ListArray.from_arrays(row_starts, probabilities.ravel()),
            "known_user": self._known_users(reviews, history),
            "aspects": aspects_of(reviews, self._aspect_names),
        }
        return pa.table(columns, schema=tables.PREDICTIONS)

    def _predicted_and_expected(self, probabilities: np.ndarray) -> list[np.ndarray | pa.Array]:
        """Return the columns of each review's likeliest rating and its mean rating. Both are null with no scale."""
        if len(ratings := self._ratings) == 0:
            return [pa.nulls(len(probabilities), pa.float64())] * 2
        return [ratings[probabilities.argmax(axis=1)], (probabilities @ ratings).clip(ratings[0], ratings[-1])]

    def _recognised(self, reviews: pa.Table) -> pa.Table:
        """Return the reviews with the keys by which the history recognises those that it holds."""
        if not self.reads_history:
            return reviews
        return recognised(with_text_keys(reviews), self.history, self.model.history_notes)

    def _known_users(self, reviews: pa.Table, history: History) -> list[bool]:
        """Return whether each review's author is in the history or in the model's weights."""
        is_in_history = history.stored_counts("user_id", reviews) > 0  # That counts only the rows from training.
        has_added_rows = len(history) > history.stored.num_rows
        if has_added_rows:
            latest_row = history.nearest("user_id", Keys.of(reviews), limit=1)  # [reviews, 0 or 1]: of each author
            is_in_history |= (latest_row != NO_ROW).any(axis=1)
        users = reviews["user_id"].to_pylist()
        return [bool(found) or self.model.knows(user) for found, user in zip(is_in_history, users, strict=True)]
