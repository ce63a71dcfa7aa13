"""Store tiny datasets of synthetic reviews and their models, in today's formats, for later releases to open."""

import contextlib
import tempfile
import zipfile
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from pipelines import preprocess
from pipelines.sample import synthetic_reviews
from pipelines.scoring import Predictor
from schemas.folder import DATASET
from schemas.tokens import words
from tests.pipelines.text.test_stanza_splitter import train_toy_tokenizer
from tests.trainer.models.palate.test_encoder import write_tiny_encoder
from trainer.fitting import train
from trainer.models.registry import MODELS
from trainer.settings import Settings

STATED = ["{}/5", "I give it a {}.", "{} stars", "*** out of *****", "", "", "", ""]
READ_HISTORY = ("palate", "p-cnn", "p-cnn-lstm")


class Case(NamedTuple):
    models: tuple = ("palate",)
    flags: tuple = ()
    encoder: str | None = None
    by_one_author: int = 0  # Of every ten reviews.


CASES = {
    "": Case(tuple(MODELS)),
    "time-split": Case(READ_HISTORY, ("--split", "time")),
    "one-author": Case(READ_HISTORY, by_one_author=7),
    "stanza": Case(flags=("--splitter", "stanza", "--stanza_model", "tools/toy.pt")),
    "encoder": Case(encoder="tools/encoder"),
}


def archive_of(case, version=DATASET.version):
    return Path(__file__).resolve().with_name(f"dataset-{version}-model-{version}-{case}".strip("-") + ".zip")


def reviews(count, seed):
    rows = synthetic_reviews(count, seed).to_pylist()
    for number, row in enumerate(rows):
        row["text"] += " " + STATED[number % len(STATED)].format(row["rating"])
    return rows


def write(case):
    """Into the working folder, so that no stored file names a path of this machine."""
    rows = reviews(200, seed=0)
    rows = [row | {"user_id": "regular"} if n % 10 < case.by_one_author else row for n, row in enumerate(rows)]
    later = [row | {"review_id": f"later-{n}"} for n, row in enumerate(reviews(90, seed=1))]
    later[::3] = [row | {"user_id": "newcomer"} for row in later[::3]]
    asked, history = later[:20], later[10:]
    for name, own in (("reviews", rows), ("asked", asked), ("history", history)):
        pq.write_table(pa.Table.from_pylist(own), f"{name}.parquet")
    for folder in ("tools", "with-history"):
        Path(folder).mkdir()
    if "stanza" in case.flags:
        train_toy_tokenizer(Path("tools"))
    if case.encoder:
        write_tiny_encoder(case.encoder, sorted({word for row in rows for word in words(row["text"])} - {","}))
    preprocess.main(["--input", "reviews.parquet", "--output", "dataset", "--runner", "DirectRunner", *case.flags])
    for name in case.models:
        settings = Settings(model=name, width=4, device="cpu", encoder=case.encoder, pretrained="none")
        train("dataset", f"models/{name}", settings)
        if name in READ_HISTORY:
            predictions = Predictor.load(f"models/{name}").predict(asked, history)
            pq.write_table(pa.Table.from_pylist(predictions), f"with-history/{name}.parquet")


def main():
    for name, case in CASES.items():
        if (target := archive_of(name)).exists():  # What was released never changes.
            continue
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            write(case)
            with zipfile.ZipFile(target, "x", zipfile.ZIP_DEFLATED) as archive:
                for path in sorted(Path().rglob("*.*")):
                    if path.parts[0] != "tools":
                        archive.write(path)


if __name__ == "__main__":
    main()
