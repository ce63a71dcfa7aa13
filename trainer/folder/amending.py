"""Bringing a finished model up to its dataset, with no training. Its weights and its history stay."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from schemas import tables
from schemas.dataset import Dataset
from schemas.folder import MODEL
from schemas.output import claim
from schemas.stages import Recipe
from trainer.data.text import aspects_of
from trainer.folder.reading import PREDICTIONS_FILE, ModelFolder
from trainer.folder.writing import add_files, copied_from


def note_inputs(path: str, inputs: Mapping[str, Any]) -> None:
    """Complete the recipe of a model, whose dataset is about to be made anew."""
    with claim(path, MODEL, overwrite=True) as target:
        recipes = ModelFolder(path).manifest["recipes"]
        completed = recipes["model"] | {"inputs": recipes["model"]["inputs"] | inputs}
        target.amend([], {"recipes": recipes | {"model": completed}})


def refresh_opinions(dataset: Dataset, path: str, recipe: Recipe) -> None:
    with claim(path, MODEL, overwrite=True) as target:
        folder, (artefacts, details) = ModelFolder(path), copied_from(dataset)
        files = add_files(target, {**artefacts, PREDICTIONS_FILE: _with_aspects_of(dataset, folder.predictions())})
        target.amend(files, details | {"recipes": folder.manifest["recipes"] | {"opinions": recipe.to_json()}})


def _with_aspects_of(dataset: Dataset, predictions: pa.Table) -> pa.Table:
    if not len(predictions):
        return predictions
    columns, field = ["review_id", "sentence_aspects"], tables.PREDICTIONS.field("aspects")
    reviews = pa.concat_tables(shard for split in ("dev", "test") for shard in dataset.reviews(split, columns))
    reviews = reviews.take(pc.index_in(predictions["review_id"], reviews["review_id"]))
    aspects = pa.array(aspects_of(reviews, dataset.aspect_names), field.type)
    return predictions.set_column(predictions.column_names.index("aspects"), field, aspects)
