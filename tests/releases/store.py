"""Store tiny datasets of synthetic reviews and their models, in today's formats, for later releases to open."""

import contextlib
import functools
import shutil
import tempfile
import zipfile
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from pipelines import history, preprocess, run
from pipelines.scoring import Predictor
from schemas.folder import DATASET
from schemas.tokens import words
from tests.pipelines.text.test_stanza_splitter import train_toy_tokenizer
from tests.synthetic import synthetic_reviews
from tests.trainer.labelling.planted_input import planted_reviews, write_planted_encoder
from tests.trainer.llm.stand_in import MODEL, StandIn
from tests.trainer.models.palate.test_encoder import write_tiny_encoder
from tests.trainer.opinions.planted import StandInEncoder
from tests.trainer.tone.conftest import FAULTS, PRAISE, write_tiny_classifier
from trainer.fitting import train
from trainer.models.registry import MODELS
from trainer.opinions import reading
from trainer.opinions.encoder import Encoder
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
    # Without the flag, the author of so many reviews would be read as a site's name for "anonymous".
    "one-author": Case(READ_HISTORY, ("--anonymous_users", "none"), by_one_author=7),
    "stanza": Case(flags=("--splitter", "stanza", "--stanza_model", "tools/toy.pt")),
    "encoder": Case(encoder="tools/encoder"),
}


def archive_of(case, version=DATASET.version):
    return Path(__file__).resolve().with_name(f"dataset-{version}-model-{version}-{case}".strip("-") + ".zip")


def answers_archive(version=DATASET.version):
    """From format 2 on: models of the kinds that format 1 lacks, each beside its predictions and sentence rows."""
    return Path(__file__).resolve().with_name(f"answers-{version}.zip")


def problems_archive(version=DATASET.version):
    """From format 3 on: whole runs that found problems, by the encoder, by its student and with a language model."""
    return Path(__file__).resolve().with_name(f"problems-{version}.zip")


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
    asked, rated = later[:20], later[10:]
    for name, contents in (("reviews", rows), ("asked", asked), ("history", rated)):
        pq.write_table(pa.Table.from_pylist(contents), f"{name}.parquet")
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
            predictions = Predictor.load(f"models/{name}").predict(asked, rated)
            pq.write_table(pa.Table.from_pylist(predictions), f"with-history/{name}.parquet")


def write_answers():
    rows = synthetic_reviews(230, trips=True).to_pylist()
    for row in rows[::2]:
        row["text"] += f" Das Zimmer war wirklich {(PRAISE if row['rating'] > 3 else FAULTS)[1]}."
    table = pa.Table.from_pylist(rows)
    inputs = {"rated": table[:180], "unrated": table[:180].drop_columns("rating"), "added": table[180:210]}
    for name, contents in (inputs | {"asked": table[210:]}).items():
        pq.write_table(contents, f"{name}.parquet")
    Path("tools").mkdir()
    Path("tools/gone.txt").write_text(rows[-1]["user_id"])
    for name, pretrained in (("rated", write_tiny_classifier("tools/classifier")), ("unrated", "none")):
        preprocess.main(["--input", f"{name}.parquet", "--output", f"datasets/{name}", "--keep", "trip"])
        settings = Settings(width=4, device="cpu", precision="fp32", pretrained=pretrained)
        train(f"datasets/{name}", f"models/{name}", settings)
    shutil.copytree("models/rated", "models/amended")
    history.main(["--model", "models/amended", "--add", "added.parquet", "--forget", "tools/gone.txt"])
    for model in Path("models").iterdir():
        for method in ("predict", "sentences"):
            pq.write_table(getattr(Predictor.load(model), method)(table[210:]), f"{model.name}-{method}.parquet")


def write_problems():
    """Only asked.parquet speaks of the price. A student that had met it in praise alone would take it for praise."""
    is_about_price = pc.match_substring_regex(pc.field("text"), "(?i)price|fee|subscription")
    pq.write_table(planted_reviews(500).filter(~is_about_price), "reviews.parquet")
    pq.write_table(asked := planted_reviews(200, seed=1), "asked.parquet")

    def write_run(name, *flags):
        paths = ["--input", "reviews.parquet", "--output", name, "--embedding", "tools/encoder"]
        run.main([*paths, "--model", "majority", "--aspects", "product", "--language", "en", *flags])
        Path(name, "report.html").unlink()  # It is large, and any release can write it again.
        pq.write_table(Predictor.load(f"{name}/model").sentences(asked), f"{name}-sentences.parquet")
        run.main(["--trained", f"{name}/model", "--input", "asked.parquet", "--output", f"tools/{name}-later"])
        Path(f"{name}-later").mkdir()
        shutil.copy(f"tools/{name}-later/report-findings.json", f"{name}-later")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Encoder, "fit_kind_head", lambda *_: StandInEncoder().kinds)
        write_planted_encoder("tools/encoder")
        write_run("encoder")
        server = StandIn()
        server.names = ["It arrives delayed", "The battery drains"]  # The stand-in goes by a name's last word.
        write_run("language-model", "--llm", server.url, "--llm_model", MODEL, "--llm_reviews", "150")
        server.stop()
        patch.setattr(reading, "SMALL_BYTES", 0)  # As if the input were large.
        patch.setattr(reading, "SAMPLE_BYTES", 10_000)
        write_run("student")


def main():
    writers = {archive_of(name): functools.partial(write, case) for name, case in CASES.items()}
    writers |= {answers_archive(): write_answers, problems_archive(): write_problems}
    for target, writer in writers.items():
        if target.exists():  # What was released never changes.
            continue
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            writer()
            with zipfile.ZipFile(target, "x", zipfile.ZIP_DEFLATED) as archive:
                for path in sorted(Path().rglob("*.*")):
                    if path.parts[0] != "tools":
                        archive.write(path)


if __name__ == "__main__":
    main()
