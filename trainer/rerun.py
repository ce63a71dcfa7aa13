"""Whether a finished model is the one that a command asks for, and catching up where only the aspects changed."""

from dataclasses import asdict

import pyarrow as pa
import pyarrow.compute as pc

from schemas import tables
from schemas.changes import Stage, changed_flags, opens
from schemas.dataset import ASPECTS_FILE, Dataset, Fitted
from schemas.folder import MODEL
from schemas.output import claim
from trainer.data.fingerprint import fingerprint, fingerprint_without_aspects
from trainer.folder.reading import PREDICTIONS_FILE, ModelFolder
from trainer.inference import aspects_of
from trainer.models import registry
from trainer.settings import Settings

ONLY_ASPECTS = "the aspects changed"


def model_stage(data: str, output: str, settings: Settings) -> Stage:
    if not opens(ModelFolder, output):
        return Stage(output, "model")
    folder = ModelFolder(output)
    old, new = asdict(folder.training), asdict(registry.resolve(settings))
    if folder.training.model != settings.model:  # What a name decides was not the user's change.
        for name in (*registry.find(folder.training.model).fixed, *registry.find(settings.model).fixed):
            old[name] = new[name]
    changes = changed_flags(old, new)
    if folder.manifest["dataset"] != fingerprint(dataset := Dataset(data)):
        if folder.manifest.get("dataset_without_aspects") != fingerprint_without_aspects(dataset):
            changes.append("it was trained on another dataset")
        elif registry.find(folder.training.model).model.has_aspect_attention:
            changes.append("it learnt from other aspects")
        else:
            changes.append(ONLY_ASPECTS)
    return Stage(output, "model", changes, is_whole=True)


def refresh_aspects(data: str, output: str) -> None:
    """Give a model that does not read the aspects those of its dataset. Its weights and its history stay."""
    with claim(output, MODEL, overwrite=True) as target:
        dataset, predictions = Dataset(data), ModelFolder(output).predictions()
        shards = [
            shard for split in ("dev", "test") for shard in dataset.reviews(split, ["review_id", "sentence_aspects"])
        ]
        if len(predictions):
            reviews = pa.concat_tables(shards)
            reviews = reviews.take(pc.index_in(predictions["review_id"], reviews["review_id"]))
            field = tables.PREDICTIONS.field("aspects")
            found = pa.array(aspects_of(reviews, dataset.aspect_names), field.type)
            predictions = predictions.set_column(predictions.column_names.index("aspects"), field, found)
        files = [
            target.add_bytes(ASPECTS_FILE, dataset.read_bytes(ASPECTS_FILE)),
            target.add_table(PREDICTIONS_FILE, predictions),
        ]
        target.amend(
            files, {"dataset": fingerprint(dataset), **{key: dataset.manifest[key] for key in Fitted.MANIFEST_KEYS}}
        )
