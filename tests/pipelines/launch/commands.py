"""Running Palate's commands, and comparing what they wrote."""

import contextlib
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pyarrow as pa

from pipelines import preprocess, run, score
from schemas import storage, tables
from schemas.cli import exit_status
from schemas.dataset import Dataset
from schemas.folder import SCORES, SENTENCES, Folder

ROOT = Path(__file__).parents[3]
QUICK_MODEL = ["--model", "cnn", "--epochs", "1"]


def run_preprocess(*flags):
    """In this process. Returns the exit status."""
    return exit_status(preprocess.main, list(map(str, flags)))


def run_score(*flags):
    return exit_status(score.main, list(map(str, flags)))


def reported_sentences(model, source, output, *flags):
    """The sentence rows of `run --trained`, which runs two graphs: the dataset's and the sentences'."""
    arguments = ["--trained", model, "--input", source, "--output", output, *flags]
    assert exit_status(run.main, list(map(str, arguments))) == 0
    folder = Folder(f"{output}/sentences", SENTENCES)
    rows = pa.concat_tables(map(folder.read_table, folder.files))
    return _rows(rows, [(name, "ascending") for name in ("review_id", "sentence", "offset")])


def upload(folder, url):
    for name in storage.list_files(str(folder)):
        storage.write_bytes(f"{url}/{name}", (folder / name).read_bytes())
    return url


@contextlib.contextmanager
def started(*flags, **options):
    """The command as a process in a group of its own, as a shell would start it."""
    command = [sys.executable, "-m", "pipelines.preprocess", *map(str, flags)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with psutil.Popen(command, cwd=ROOT, start_new_session=True, **pipes | options) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                process.kill()


def wait_for(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def content(path):
    """All that the runner and the layout of shards must not change. The folder must hold nothing else."""
    dataset = Dataset(str(path))
    assert storage.list_files(dataset.path).keys() == {*dataset.files, "manifest.json"}
    of_the_files = ("run", "files", "input", "input_names", "recipes", "seal")  # The last two digest the others.
    return {
        "manifest": {key: value for key, value in dataset.manifest.items() if key not in of_the_files},
        **{split: _rows(pa.concat_tables(dataset.reviews(split)), "review_id") for split in tables.SPLITS},
        "rejects": _rows(dataset.read_all("rejects", tables.REJECTS).select(["reason", "raw"]), "raw"),
        "users": dataset.users().to_pylist(),
        "items": dataset.items().to_pylist(),
        **{name: dataset.read_bytes(name) for name in dataset.artefacts},
    }


def predictions(path):
    scores = Folder(str(path), SCORES)
    assert storage.list_files(scores.path).keys() == {*scores.files, "manifest.json"}
    return _rows(scores.read_all("predictions", tables.PREDICTIONS), "review_id")


def _rows(table, order):
    return table.sort_by(order).to_pylist()
