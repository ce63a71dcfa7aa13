"""A file in several languages, from the command to a prediction. The reviews are synthetic."""

import random
import shutil

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipelines.annotate import Annotator
from pipelines.dataset.summary import describe_dataset
from pipelines.ingest import tasks
from pipelines.ingest.options import InputOptions
from pipelines.ingest.read import records_from_dicts
from pipelines.scoring import Predictor
from pipelines.text import transforms
from schemas.dataset import Dataset
from tests.pipelines.launch.commands import content
from tests.releases.store import archive_of
from tests.trainer.datasets import tiny_settings
from trainer.fitting import train
from trainer.folder.reading import ModelFolder

TEXTS = {
    "de": ("Die Betten waren schlecht, und wir kommen nicht wieder.", "Wir haben uns hier wirklich sehr wohl gefühlt."),
    "en": ("The beds were awful, and we will not be coming back.", "We loved the beds and everything else about it."),
    "zh": ("房间太小了，服务态度也很差，不会再来。", "房间很干净，服务态度非常好，下次还会再来。"),
}
SPANISH = "La habitación era muy pequeña y no tenía ventanas."
ROWS = [
    {
        "review_id": f"{code}-{number}",
        "user_id": f"user-{number % 11}",
        "text": f"{TEXTS[code][number % 2]} {number}" if number % 25 else "Super!",
        "rating": 1 + 4 * (number % 2),
        "split": ("dev", "test", *["train"] * 5)[number % 7],
    }
    for code, count in (("de", 70), ("en", 42), ("zh", 28))
    for number in range(count)
]


@pytest.fixture(scope="module")
def flags(tmp_path_factory):
    path = tmp_path_factory.mktemp("seeds") / "seeds.toml"
    path.write_text('[aspects]\nroom = ["Bett", "bed", "房间"]', "utf-8")
    return "--aspects", path, "--expansion", "none"


@pytest.fixture(scope="module")
def dataset(preprocess, flags):
    return preprocess(ROWS, *flags)


def annotated(fitted, texts):
    return Annotator(fitted).annotate(records_from_dicts([{"text": text} for text in texts], InputOptions()).records)


def test_each_review_has_its_language_and_the_summary_their_shares(dataset):
    for row in pa.concat_tables(dataset.reviews("train")).to_pylist():
        assert row["language"] == ("de" if row["text"] == "Super!" else row["review_id"][:2])
    assert dataset.languages == ["de", "en", "zh"]
    summary = describe_dataset(dataset)
    assert "English (en): 29% of reviews (29), 100% of them with an aspect" in summary
    assert "German (de): 52% of reviews (52), 48% of them with an aspect" in summary
    assert "Outside English the SentiWordNet lexicon is left out, and a stated score" in summary
    assert "awful" in dataset.lexicon["word"].to_pylist()
    assert "super" not in dataset.lexicon["word"].to_pylist()


def test_order_layout_and_the_other_splits_do_not_move_the_main_language(preprocess, flags, tmp_path, monkeypatch):
    monkeypatch.setattr(transforms, "_SAMPLE", 15)
    whole = preprocess(ROWS, *flags)
    more = [{**ROWS[1], "review_id": f"es-{number}", "text": f"{SPANISH} {number}"} for number in range(300)]
    shuffled = pa.Table.from_pylist(random.Random(0).sample(ROWS + more, len(ROWS + more)))
    for number in range(5):
        pq.write_table(shuffled.slice(number * 88, 88), tmp_path / f"{number}.parquet")
    monkeypatch.setattr(tasks, "_MB", 2000)
    scattered = preprocess(tmp_path, *flags)
    assert len(scattered.shards("train")) > 1
    assert scattered.manifest["languages"] == whole.manifest["languages"]
    before, after = content(whole.path), content(scattered.path)
    for name in ("train", "dev", *whole.artefacts):
        assert after[name] == before[name], name


def test_a_model_reads_each_language_as_its_dataset_did(dataset, tmp_path):
    train(dataset.path, str(tmp_path / "model"), tiny_settings("palate", epochs=1))
    model, predictor = ModelFolder(str(tmp_path / "model")), Predictor.load(tmp_path / "model")
    stored, given = model.predictions().to_pylist(), {row["review_id"]: row for row in ROWS}
    rows, expected = [given[row["review_id"]] for row in stored], [row["probabilities"] for row in stored]
    for found in (predictor.predict(rows), [predictor.predict([row])[0] for row in rows]):
        np.testing.assert_allclose([row["probabilities"] for row in found], expected, atol=1e-4)
    reviews = annotated(model, [SPANISH, TEXTS["zh"][0], "Bueno"])
    assert reviews["language"].to_pylist() == ["es", "zh", "de"]
    assert Annotator(model).in_unseen_language(reviews).tolist() == [True, False, False]


def test_the_flag_sets_one_language_for_all(preprocess, flags):
    dataset = preprocess(ROWS, *flags, "--language", "de-AT")
    assert (dataset.language, list(dataset.manifest["languages"]), len(dataset.lexicon)) == ("de", ["de"], 0)
    reviews = annotated(dataset, [SPANISH, TEXTS["de"][0]])
    assert reviews["language"].to_pylist() == ["de", "de"]
    assert Annotator(dataset).in_unseen_language(reviews).tolist() == [True, False]


def test_format_1_is_english_and_keeps_its_tokens(tmp_path):
    shutil.unpack_archive(archive_of("", 1), tmp_path)
    dataset, model = Dataset(str(tmp_path / "dataset")), ModelFolder(str(tmp_path / "models/palate"))
    assert set(next(dataset.reviews("dev", ["language"]))["language"].to_pylist()) == {"en"}
    assert len(next(dataset.reviews("dev", ["language"]))) == len(next(dataset.reviews("dev")))
    reviews = annotated(model, [TEXTS["de"][0], "[b]cold.rude 好吃"])
    assert reviews["language"].to_pylist() == ["en", "en"]
    assert Annotator(model).in_unseen_language(reviews).tolist() == [True, False]
    (sentence,), (tokens,) = reviews["sentences"][1].as_py(), reviews["tokens"][1].as_py()
    assert len(model.token_spans(sentence)) == len(tokens) == 5
