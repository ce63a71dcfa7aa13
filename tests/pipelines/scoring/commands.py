"""Running pipelines.score, and reading what it wrote."""

import numpy as np
import pyarrow as pa

from pipelines import score
from schemas import storage
from schemas.cli import exit_status
from schemas.folder import SCORES, Folder


def run_score(model, source, output, *flags):
    """In this process. Returns the exit status."""
    arguments = ["--model", model, "--input", source, "--output", output, "--runner", "DirectRunner", *flags]
    return exit_status(score.main, list(map(str, arguments)))


def scored(model, source, output, *flags):
    assert run_score(model, source, output, *flags) == 0
    return finished(output)


def finished(output):
    scores = Folder(str(output), SCORES)
    assert storage.list_files(scores.path).keys() == {*scores.files, "manifest.json"}
    return scores


def rows(scores, subfolder="predictions"):
    return pa.concat_tables(map(scores.read_table, scores.names(subfolder))).to_pylist()


def probabilities_of(predictions):
    return np.array([row["probabilities"] for row in predictions])
