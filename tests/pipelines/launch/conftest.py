import gzip
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

import pytest

from schemas import storage
from schemas.folder import DATASET
from schemas.output import claim
from tests.pipelines.launch.commands import (
    QUICK_MODEL,
    content,
    predictions,
    reported_sentences,
    run_preprocess,
    run_score,
)
from tests.synthetic import synthetic_reviews
from trainer import train

_SEEDS = '[aspects]\nservice = ["staff", "rude"]\nroom = ["room", "bed"]\n'


@dataclass
class Job:
    """Three gzipped files of synthetic reviews, with a repeat and a bad row, and a seeds file of the user's."""

    folder: Path
    expected: dict

    def flags(self, output, source=None):
        pattern = f"{source or self.folder}/*.json.gz"
        return ["--input", pattern, "--aspects", self.folder / "seeds.toml", "--output", output]

    def flags_on(self, gcs):
        for file in self.folder.glob("*.gz"):
            storage.write_bytes(f"{gcs}/reviews/{file.name}", file.read_bytes())
        return self.flags(f"{gcs}/dataset", source=f"{gcs}/reviews")


@pytest.fixture(scope="session")
def job(tmp_path_factory):
    job = Job(tmp_path_factory.mktemp("job"), {})
    rows = synthetic_reviews(600, seed=1).to_pylist()
    lines = [json.dumps(row, default=str) for row in [*rows, rows[0], rows[1] | {"text": ""}]]
    for part in range(3):
        (job.folder / f"{part}.json.gz").write_bytes(gzip.compress("\n".join(lines[part::3]).encode()))
    (job.folder / "seeds.toml").write_text(_SEEDS)
    assert run_preprocess(*job.flags(job.folder / "dataset"), "--runner", "DirectRunner") == 0
    job.expected = content(job.folder / "dataset")
    counts = {"read": 602, "kept": 600, "duplicates": 1, "filtered": 0, "rejected": 1}
    assert job.expected["manifest"]["counts"] == counts
    return job


@pytest.fixture(scope="session")
def model(job):
    train.main(["--data", str(job.folder / "dataset"), "--output", str(job.folder / "model"), *QUICK_MODEL])
    return job.folder / "model"


@pytest.fixture(scope="session")
def scores(job, model):
    assert run_score("--model", model, "--input", job.folder / "*.gz", "--output", job.folder / "scores") == 0
    rows = predictions(job.folder / "scores")
    assert len(rows) == 601
    return rows


@pytest.fixture(scope="session")
def sentences(job, model):
    rows = reported_sentences(model, job.folder / "*.gz", job.folder / "new")
    assert len({row["review_id"] for row in rows}) == 600
    return rows


@pytest.fixture
def output(tmp_path):
    with claim(str(tmp_path / "out"), DATASET, overwrite=False) as claimed:
        yield claimed


@dataclass
class Environment:
    folder: Path

    @property
    def python(self):
        return str(self.folder / "bin" / "python")

    @property
    def variables(self):
        others = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        return others | {"PATH": f"{self.folder / 'bin'}{os.pathsep}{os.environ['PATH']}"}

    def run(self, *arguments, status=0):
        command = [self.python, *map(str, arguments)]
        done = subprocess.run(command, cwd=self.folder, env=self.variables, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done

    def install(self, package):
        self.run("-m", "pip", "uninstall", "--yes", "palate")
        self.run("-m", "pip", "install", "--no-compile", package)


@pytest.fixture(scope="session")
def clean(tmp_path_factory):
    """Beam alone, as on a worker. PALATE_CLEAN_VENV names a folder that keeps it from run to run."""
    environment = Environment(Path(os.environ.get("PALATE_CLEAN_VENV") or tmp_path_factory.mktemp("clean")))
    if not Path(environment.python).exists():
        subprocess.run([sys.executable, "-m", "venv", environment.folder], check=True)
    environment.install(f"apache-beam=={metadata.version('apache-beam')}")
    return environment
