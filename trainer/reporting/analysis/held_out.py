"""The model's predictions for reviews that it never saw, and what it would predict without knowing their authors."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from schemas.arrays import BoolArray, Float64Array, Int64Array
from trainer.evaluation.metrics import probabilities_and_classes
from trainer.folder.reading import ModelFolder
from trainer.inference import TrainedModel
from trainer.models.abilities import SeparatesTextFromHistory
from trainer.reporting.analysis.ledger import Ledger
from trainer.reporting.analysis.left_out import LeftOut
from trainer.reporting.analysis.shards import Shards

MOST_CHECKED = 50_000  # Each is read again, as a stranger's. So many give the accuracy to within half a point.


@dataclass(frozen=True)
class HeldOut:
    split: str
    is_sample: bool
    rows: Int64Array  # [reviews], of the ledger
    classes: Int64Array  # [reviews]: the true ratings, as places on the scale
    probabilities: Float64Array  # [reviews, classes], as is the next
    no_history: Float64Array | LeftOut  # From the text alone.
    author_effects: Float64Array | LeftOut  # [reviews]: how far knowing the author moved the expected rating
    history_lengths: Int64Array  # [reviews]: the author's reviews in the train split

    @classmethod
    def of(cls, ledger: Ledger, shards: Shards, trained: TrainedModel, folder: ModelFolder) -> Self | LeftOut:
        """Gather the stored predictions for the test split, or else for dev, and predict those reviews anonymously too.

        The difference between the two shows what knowing the author is worth.
        """
        stored = folder.predictions()
        predicted_splits = stored["split"].unique().to_pylist()
        split = next((name for name in ("test", "dev") if name in predicted_splits and len(shards.rows(name))), None)
        if split is None:
            return LeftOut("Every review was used in training, so none is left to check the model on.")
        is_sample = len(shards.rows(split)) > MOST_CHECKED
        rows = _at_most(shards.rows(split), MOST_CHECKED)
        # The model no longer has the predictions of the users who have been erased.
        is_stored, places = places_among(shards.column(rows, "review_id"), stored["review_id"])
        rows, predictions = rows[is_stored], stored.take(places)
        probabilities, classes = probabilities_and_classes(predictions, ledger.scale)
        train_counts = ledger.users.at(shards.rows("train")).sums()  # [users]: each one's training reviews
        history_lengths = ledger.users.at(rows).spread(train_counts).astype(np.int64)  # [reviews]: its author's

        no_history: Float64Array | LeftOut
        author_effects: Float64Array | LeftOut
        if left_out := _why_no_history(ledger, trained):
            no_history = author_effects = left_out
        else:
            parts = [_as_a_stranger(trained, reviews.drop_columns("rating")) for _, reviews in shards.parts(rows)]
            no_history = np.concatenate([text_only for text_only, _ in parts])
            no_author = np.concatenate([text_and_item for _, text_and_item in parts])
            shifts = (probabilities - no_author) @ np.array(ledger.scale.values)  # In the expected rating.
            author_effects = np.where(history_lengths > 0, shifts, 0)
            if not history_lengths.any():
                author_effects = LeftOut(f"No author of a {split} review has one in the train split.")
        return cls(split, is_sample, rows, classes, probabilities, no_history, author_effects, history_lengths)


def places_among(ids: pa.ChunkedArray, stored_ids: pa.ChunkedArray) -> tuple[BoolArray, Int64Array]:
    """Return a mask of the `ids` that are among `stored_ids`, and the position there of each that is.

    Only `ids` and their matches go into a hash table, as the stored ones may be millions.
    """
    wanted = np.flatnonzero(pc.is_in(stored_ids, ids.combine_chunks()).to_numpy())
    places = pc.index_in(ids, stored_ids.take(wanted).combine_chunks())
    return places.is_valid().to_numpy(), wanted[places.drop_null().to_numpy()]


def _at_most(rows: Int64Array, count: int) -> Int64Array:
    """Return a repeatable random sample of at most `count` rows, ascending."""
    return np.sort(np.random.default_rng(0).permutation(rows)[:count])


def _why_no_history(ledger: Ledger, trained: TrainedModel) -> LeftOut | None:
    """Return the reason why predictions with and without history cannot be compared, or None if they can."""
    learns_id_vectors = bool(trained.model.id_vectors())  # An embedding for each user or item.
    if not (trained.reads_history or learns_id_vectors):
        return LeftOut(f"The {trained.name} model makes no use of who wrote a review.")
    if not len(ledger.users) and not len(ledger.items):
        return LeftOut("The reviews name no authors and no items, so there is no history.")
    if trained.reads_history and not len(trained.history):
        return LeftOut("The model's history folder has been removed.")
    return None


def _as_a_stranger(trained: TrainedModel, reviews: pa.Table) -> tuple[Float64Array, Float64Array]:
    """Predict the reviews without their authors. Return two sets of probabilities, each [reviews, classes].

    The first is from the text alone, and the second from the text and the item.
    """
    model, history = trained.model, trained.history
    if isinstance(model, SeparatesTextFromHistory):  # Such a model gives both in one pass.
        explanation = model.explain(reviews, history)
        return explanation.text_only.astype(np.float64), explanation.without_author.astype(np.float64)
    anonymous = replaced(reviews, "user_id", None)
    no_author = model.probabilities(anonymous, history).astype(np.float64)
    may_use_item = "item_id" in model.id_vectors() or model.reads_history
    if not may_use_item:  # Removing the item too would change nothing.
        return no_author, no_author
    return model.probabilities(replaced(anonymous, "item_id", None), history).astype(np.float64), no_author


def replaced(reviews: pa.Table, column: str, name: str | None) -> pa.Table:
    """The reviews, with every value of that column set to `name`."""
    names = pa.repeat(pa.scalar(name, pa.string()), reviews.num_rows)
    return reviews.set_column(reviews.column_names.index(column), column, names)
