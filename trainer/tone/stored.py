"""A dataset's sentence rows: from the folder that `run` wrote while that is up to date, and else made in process."""

from collections.abc import Sequence
from functools import cached_property

import pyarrow as pa

from schemas.changes import Stage, opens
from schemas.dataset import ASPECTS_FILE, Dataset
from schemas.folder import SENTENCES, Folder, find_manifest, json_digest
from trainer.folder.reading import PRETRAINED_FILES, TONE_FILE, ModelFolder
from trainer.tone.rows import SentenceRows


class DatasetSentences:
    def __init__(self, dataset: Dataset, model: ModelFolder, path: str | None = None) -> None:
        self._dataset, self._model = dataset, model
        self._stored = Folder(path, SENTENCES) if path and stage(dataset, model, path).is_up_to_date else None

    @cached_property
    def rows(self) -> SentenceRows:
        return SentenceRows(self._model)

    def read(self, shard: str, columns: Sequence[str] | None = None) -> pa.Table:
        """The rows of one of the dataset's shards of reviews."""
        if self._stored:
            return self._stored.read_table(self._stored.manifest["shards"][shard], columns)
        rows = self.rows.of(self._dataset.read_table(shard))
        return rows if columns is None else rows.select(columns)


def sources(dataset: Dataset, model: ModelFolder) -> dict[str, str]:
    """Digests of all that the rows depend on. A model's history is no part of that."""
    tone_files = [name for name in (ASPECTS_FILE, TONE_FILE, *PRETRAINED_FILES) if name in model.files]
    parts = {
        "dataset": [(name, dataset.files[name].crc32) for name in (ASPECTS_FILE, *dataset.names("reviews"))],
        "model": [model.tone, model.scale.values, *(model.files[name].crc32 for name in tone_files)],
    }
    return {name: json_digest(own) for name, own in parts.items()}


def stage(dataset: Dataset, model: ModelFolder, path: str) -> Stage:
    noun = "set of sentence rows"
    if not (manifest := find_manifest(path, SENTENCES)):
        return Stage(path, noun)
    changes = [f"the {name} changed" for name, own in sources(dataset, model).items() if manifest["from"][name] != own]
    return Stage(path, noun, changes, opens(lambda path: Folder(path, SENTENCES).check_sizes(), path))
