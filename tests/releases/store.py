"""Store a tiny dataset of synthetic reviews and its models, in today's formats, for later releases to open."""

import tempfile
import zipfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from pipelines import preprocess
from pipelines.sample import synthetic_reviews
from schemas.folder import DATASET, MODEL
from trainer.models.registry import MODELS
from trainer.settings import Settings
from trainer.training.run import train

STATED = ["{}/5", "I give it a {}.", "{} stars", "*** out of *****", "", "", "", ""]


def main():
    rows = synthetic_reviews(200).to_pylist()
    for number, row in enumerate(rows):
        row["text"] += " " + STATED[number % len(STATED)].format(row["rating"])
    target = Path(__file__).with_name(f"dataset-{DATASET.version}-model-{MODEL.version}.zip")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        pq.write_table(pa.Table.from_pylist(rows), source := folder / "reviews.parquet")
        preprocess.main(["--input", str(source), "--output", f"{folder}/dataset", "--runner", "DirectRunner"])
        for name in MODELS:
            train(f"{folder}/dataset", f"{folder}/models/{name}", Settings(model=name, width=4, device="cpu"))
        with zipfile.ZipFile(target, "x", zipfile.ZIP_DEFLATED) as archive:  # "x": what was released never changes.
            for path in sorted(folder.rglob("*.*")):
                archive.write(path, path.relative_to(folder))


if __name__ == "__main__":
    main()
