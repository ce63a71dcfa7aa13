import re

import pytest

from schemas import storage
from schemas.errors import UserError
from schemas.folder import DATASET, MODEL, Folder, sealed
from tests.schemas.writing import label_of, start, write


@pytest.mark.slow
@pytest.mark.parametrize("damage", ["removed", "cut short", "swapped"])
def test_a_damaged_shard_is_named(folder, damage):
    for label in ("one", "two"):
        write(f"{folder}/{label}", label)
    shard, other = (
        f"{folder}/{label}/{Folder(f'{folder}/{label}', DATASET).names('reviews/split=dev')[0]}"
        for label in ("one", "two")
    )
    if damage == "removed":
        storage.remove([shard])
    elif damage == "cut short":
        storage.write_bytes(shard, storage.read_bytes(shard)[:-10])
    else:
        assert len(storage.read_bytes(other)) == len(storage.read_bytes(shard))
        storage.write_bytes(shard, storage.read_bytes(other))
    with pytest.raises(UserError, match=re.escape(shard)):
        label_of(f"{folder}/one")
    write(f"{folder}/one", "mended", overwrite=True)
    assert label_of(f"{folder}/one") == "mended"


def test_a_folder_is_unfinished_until_its_manifest_is_in(folder):
    _, commit = start(folder, "one")
    with pytest.raises(UserError, match="not a finished dataset"):
        Folder(folder, DATASET)
    commit()
    assert label_of(folder) == "one"
    with pytest.raises(UserError, match="not a finished model"):
        Folder(folder, MODEL)


def test_a_newer_format_is_refused(folder):
    write(folder, "one")
    manifest = storage.read_json(f"{folder}/manifest.json")
    storage.write_json(f"{folder}/manifest.json", sealed(manifest | {"format_version": DATASET.version + 1}))
    with pytest.raises(UserError, match="newer Palate"):
        Folder(folder, DATASET)
