"""Bringing a finished model up to its dataset, with no training. Its weights and its history stay.

What changes is its *opinions*, which are the files that read clauses for tone and problems, and the *artefacts* that it
copies from the dataset, such as the keywords of the topics, or *aspects*. A *recipe* is the flags and the digests of
the inputs that a part of the model was made from.
"""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from schemas import tables
from schemas.dataset import Dataset
from schemas.digests import checksum
from schemas.folder import MODEL
from schemas.output import Output, claim
from trainer.data.text import aspects_of
from trainer.folder.reading import PREDICTIONS_FILE, ModelFolder, is_opinion
from trainer.folder.writing import Opinions, add_files, copied_from


def note_inputs(path: str, inputs: Mapping[str, Any]) -> None:
    """Add the digests of some inputs to a model's recipe, by which later runs see whether it needs training again.

    It is called before the dataset that they come from is made anew.
    """
    with claim(path, MODEL, overwrite=True) as target:
        recipes = ModelFolder(path).manifest["recipes"]
        completed = recipes["model"] | {"inputs": recipes["model"]["inputs"] | inputs}
        target.amend(files=[], details={"recipes": recipes | {"model": completed}})


def replace_opinions(target: Output, folder: ModelFolder, dataset: Dataset, opinions: Opinions) -> None:
    """Commit the dataset's artefacts and the new `opinions` into a model, writing only what has changed."""
    artefacts, details = copied_from(dataset)
    contents = {**artefacts, **opinions.contents, PREDICTIONS_FILE: _with_aspects_of(dataset, folder.predictions())}
    dropped = [name for name in folder.files if is_opinion(name) and name not in contents]
    changed = {name: content for name, content in contents.items() if not _holds(folder, name, content)}
    recipes = folder.manifest["recipes"] | {"opinions": opinions.recipe.to_json()}
    manifest_changes = details | opinions.details | {"recipes": recipes}
    target.amend(add_files(target, changed), manifest_changes, drop=dropped, kept=opinions.kept)


def _holds(folder: ModelFolder, name: str, content: pa.Table | bytes) -> bool:
    """Whether the model has this very file already. An encoder is too large to write again at each edit."""
    if name not in folder.files or not isinstance(content, bytes):  # A table has no checksum until it is written.
        return False
    return checksum(content) == folder.files[name].crc32 and not folder.damage([name])


def _with_aspects_of(dataset: Dataset, predictions: pa.Table) -> pa.Table:
    """Return the predictions with each review's aspects as the dataset now has them."""
    if not len(predictions):
        return predictions
    columns, field = ["review_id", "sentence_aspects"], tables.PREDICTIONS.field("aspects")
    reviews = pa.concat_tables(shard for split in ("dev", "test") for shard in dataset.reviews(split, columns))
    reviews = reviews.take(pc.index_in(predictions["review_id"], reviews["review_id"]))
    aspects = pa.array(aspects_of(reviews, dataset.aspect_names), field.type)
    return predictions.set_column(predictions.column_names.index("aspects"), field, aspects)
