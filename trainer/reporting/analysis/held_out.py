"""The model's answers for reviews that it never saw, beside those that it would give a stranger."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from schemas.arrays import Float64Array, Int64Array
from trainer.evaluation.metrics import probabilities_and_classes
from trainer.folder.reading import ModelFolder
from trainer.inference import TrainedModel
from trainer.models.abilities import SeparatesTextFromHistory
from trainer.reporting.analysis.ledger import Ledger, LeftOut, Shards


@dataclass(frozen=True)
class HeldOut:
    split: str
    rows: Int64Array  # [reviews], of the ledger
    classes: Int64Array  # [reviews]
    probabilities: Float64Array  # [reviews, classes], as are the next two
    no_history: Float64Array | LeftOut
    author_effects: Float64Array | LeftOut  # [reviews]: how far knowing the author moved the expected rating
    history_lengths: Int64Array  # [reviews]: the author's reviews in the train split

    @classmethod
    def of(cls, ledger: Ledger, shards: Shards, trained: TrainedModel, folder: ModelFolder) -> Self | LeftOut:
        stored = folder.predictions()
        predicted = stored["split"].unique().to_pylist()
        split = next((name for name in ("test", "dev") if name in predicted and len(shards.rows(name))), None)
        if split is None:
            return LeftOut("Every review was used in training, so none is left to check the model on.")
        # The model no longer has the predictions of the users whom it was told to forget.
        ids = pa.concat_tables(part for _, part in shards.parts(shards.rows(split), ["review_id"]))["review_id"]
        places = pc.index_in(ids, stored["review_id"].combine_chunks())
        rows, stored = shards.rows(split)[places.is_valid().to_numpy()], stored.take(places.drop_null())
        probabilities, classes = probabilities_and_classes(stored, ledger.scale)
        lengths = ledger.users.at(rows).spread(ledger.users.at(shards.rows("train")).sums()).astype(np.int64)
        if not (trained.reads_history or trained.model.id_vectors()):
            reason = LeftOut(f"The {trained.name} model makes no use of who wrote a review.")
        elif not len(ledger.users) and not len(ledger.items):
            reason = LeftOut("The reviews name no authors and no items, so there is no history.")
        elif trained.reads_history and not len(trained.history):
            reason = LeftOut("The model's history folder has been removed.")
        else:
            parts = [_as_a_stranger(trained, reviews.drop_columns("rating")) for _, reviews in shards.parts(rows)]
            no_history, no_author = map(np.concatenate, zip(*parts, strict=True))
            effects = np.where(lengths > 0, (probabilities - no_author) @ np.array(ledger.scale.values), 0)
            unknown = LeftOut(f"No author of a {split} review has one in the train split.")
            return cls(split, rows, classes, probabilities, no_history, effects if lengths.any() else unknown, lengths)
        return cls(split, rows, classes, probabilities, reason, reason, lengths)


def _as_a_stranger(trained: TrainedModel, reviews: pa.Table) -> tuple[Float64Array, Float64Array]:
    """Probabilities from the text alone, and from the text and the item."""
    model, history = trained.model, trained.history
    if isinstance(model, SeparatesTextFromHistory):
        explanation = model.explain(reviews, history)
        return explanation.text_only.astype(np.float64), explanation.without_author.astype(np.float64)
    anonymous = replaced(reviews, "user_id", None)
    no_author = model.probabilities(anonymous, history).astype(np.float64)
    if "item_id" not in model.id_vectors() and not model.reads_history:
        return no_author, no_author
    return model.probabilities(replaced(anonymous, "item_id", None), history).astype(np.float64), no_author


def replaced(reviews: pa.Table, column: str, name: str | None) -> pa.Table:
    names = pa.repeat(pa.scalar(name, pa.string()), reviews.num_rows)
    return reviews.set_column(reviews.column_names.index(column), column, names)
