"""Small outputs whose every file tells which run wrote it."""

import json

import pyarrow as pa

from schemas import storage
from schemas.folder import DATASET, Folder
from schemas.output import claim

NAMES = ("aspects.json", "vocabulary.parquet")


def stage(output, label):
    table = pa.table({"label": [label] * 3})
    return [
        output.add_json("aspects.json", label),
        output.add_table("vocabulary.parquet", table),
        output.add_shard("reviews/split=train", "0", table),
        output.add_shard("reviews/split=dev", "0", table),
    ]


def write(folder, label, overwrite=False):
    with claim(folder, DATASET, overwrite=overwrite, names=NAMES) as output:
        output.commit(stage(output, label), {"label": label})
    return output


def start(folder, label, overwrite=False):
    """A run that has left its launcher behind. Calling the result commits it."""
    with claim(folder, DATASET, overwrite=overwrite, names=NAMES) as output:
        files = stage(output, label)
        output.hand_over({})
    return output, lambda: output.commit(files, {"label": label})


def amend(folder, label):
    """Replaces one file, adds one and drops one."""
    with claim(folder, DATASET, overwrite=True) as output:
        files, dropped = stage_amendment(output, label)
        output.amend(files, {"amended": label}, drop=dropped)


def stage_amendment(output, label):
    files = [output.add_json("aspects.json", label), output.add_shard("reviews/split=dev", "0", pa.table({label: [1]}))]
    return files, Folder(output.path, DATASET).names("reviews/split=dev")


def amendment_of(folder):
    """Reads every file, and checks that one amendment wrote all that amendments write."""
    found = Folder(folder, DATASET)
    found.check_sizes()
    for name in ("vocabulary.parquet", *found.names("reviews/split=train")):
        assert found.read_table(name)["label"][0].as_py() == found.manifest["label"]
    (shard,) = found.names("reviews/split=dev")
    (label,) = {found.manifest["amended"], json.loads(found.read_bytes("aspects.json"))} | {
        found.read_table(shard).column_names[0]
    }
    return label


def label_of(folder):
    """Reads every file, as a reader would, and checks that one run wrote them all."""
    found = Folder(folder, DATASET)
    found.check_sizes()
    tables = [found.read_table(name) for name in found.files if name.endswith(".parquet")]
    assert len(tables) == 3
    (label,) = {found.manifest["label"], json.loads(found.read_bytes("aspects.json"))} | {
        table["label"][0].as_py() for table in tables
    }
    return label


def strays(folder):
    return storage.list_files(folder).keys() - Folder(folder, DATASET).files.keys() - {"manifest.json"}
