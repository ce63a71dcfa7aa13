"""A dataset's sentence rows: from the folder that `run` wrote while that is up to date, and else made in process."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa

from schemas.arrays import Int64Array
from schemas.dataset import Dataset
from schemas.digests import json_digest
from schemas.folder import SENTENCES, Folder
from schemas.stages import FORGOTTEN_INPUT, Recipe, Stage, code_version, examine
from trainer.folder.reading import PRETRAINED_FILES, PROBLEMS_FILE, ModelFolder, is_opinion
from trainer.labelling.rows import SentenceRows, review_numbers


class DatasetSentences:
    def __init__(self, dataset: Dataset, model: ModelFolder, path: str | None = None) -> None:
        """`path` is a folder of sentence rows. It is used only if it was made from this dataset and this model."""
        self._dataset, self._model = dataset, model
        self._stored = Folder(path, SENTENCES) if path and stage(dataset, model, path).is_up_to_date else None

    @cached_property
    def rows(self) -> SentenceRows:
        return SentenceRows(self._model, remembers=True)

    @property
    def are_stored(self) -> bool:
        return self._stored is not None

    def read(self, shard: str, columns: Sequence[str] | None = None) -> pa.Table:
        """The rows of one of the dataset's shards of reviews."""
        if self._stored:
            return self._stored.read_table(self._stored.manifest["shards"][shard], columns)
        rows = self.rows.of(self._dataset.read_table(shard))
        return rows if columns is None else rows.select(columns)

    def read_some(self, shard: str, places: Int64Array) -> pa.Table:
        """The rows of the reviews at these ascending places in a shard."""
        if self._stored:
            rows = self.read(shard)
            return rows.filter(np.isin(review_numbers(rows), places))
        return self.rows.of(self._dataset.read_table(shard).take(places).combine_chunks())


def recipe(dataset: Dataset, model: ModelFolder) -> Recipe:
    """Return all that decides a dataset's sentence rows, by which a run sees whether stored ones are up to date.

    Of the model, that is the files that read clauses. Its history is no part of it, nor is problems.toml, which acts
    only through the classifier that is fitted from it.
    """
    readers = [name for name in model.files if is_opinion(name) or name in PRETRAINED_FILES]
    checksums = [model.files[name].crc32 for name in readers if name != PROBLEMS_FILE]
    inputs = {
        "the dataset": json_digest([(name, dataset.files[name].crc32) for name in dataset.names("reviews")]),
        "the model": json_digest([model.tone, model.scale.values, *checksums]),
        FORGOTTEN_INPUT: dataset.forgotten.digest,
    }
    return Recipe({}, inputs, code_version("trainer"))


def stage(dataset: Dataset, model: ModelFolder, path: str) -> Stage:
    return examine(path, SENTENCES, recipe(dataset, model))
