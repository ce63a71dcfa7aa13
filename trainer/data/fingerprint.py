"""Digests that tell datasets apart, so that work done on one is reused only for the same one."""

from collections import defaultdict

import pyarrow as pa
import xxhash

from schemas import tables
from schemas.dataset import SEEDS_FILE, Dataset
from schemas.digests import json_digest
from schemas.forgotten import FORGOTTEN_FILE
from schemas.ragged import lengths_and_values

_LEARNT_FROM = ("review_id", "user_id", "item_id", "rating", "date", "twin_key", "language", "tokens")


def fingerprint(dataset: Dataset) -> str:
    """Return a digest of a dataset's files. It is the same for any copy, and leaves out those a user may edit."""
    files = [file for file in dataset.files.values() if file.path not in (SEEDS_FILE, FORGOTTEN_FILE)]
    # A file's folder stands in for its name, since a shard's name holds the run that wrote it.
    listing = sorted((file.path.rpartition("/")[0], file.size, file.crc32) for file in files)
    return json_digest([listing, dataset.scale.values, dataset.split_by_time])


def reviews_digest(dataset: Dataset) -> str:
    """Return a digest of all that a rating model learns from, except the aspects.

    It reads the values and not the files, and each column of each split has a running hash of its own. So how they
    are split into shards changes nothing.
    """
    digests: dict[str, xxhash.xxh3_64] = defaultdict(xxhash.xxh3_64)

    def add(name: str, column: pa.Array | pa.ChunkedArray) -> None:
        """Feed a column to the digest of that name. A list column feeds one for its lengths too."""
        if pa.types.is_list(column.type):
            lengths, values = lengths_and_values(column)
            digests[f"{name} lengths"].update(lengths.tobytes())
            add(f"{name} values", values)
        elif pa.types.is_string(column.type):
            digests[name].update("".join(f"{text!r}" for text in column.to_pylist()).encode())
        else:
            digests[name].update(column.to_numpy().tobytes())

    add("stems", dataset.vocabulary["stem"])
    add("counts", dataset.vocabulary["count"])
    add("lexicon", dataset.lexicon["token"])
    for split in tables.SPLITS:
        for shard in dataset.scan(dataset.shards(split), [*_LEARNT_FROM, *dataset.kept_columns], f"checking {split}"):
            for name in shard.column_names:
                add(f"{split} {name}", shard[name])
    columns = sorted((name, digest.hexdigest()) for name, digest in digests.items())
    return json_digest([columns, dataset.scale.values, dataset.split_by_time])
