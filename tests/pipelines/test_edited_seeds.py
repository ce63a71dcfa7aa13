"""Editing a dataset's aspects.toml, and running again."""

import json

import pyarrow.parquet as pq
import pytest
from pyarrow import csv

from pipelines import command
from pipelines.dataset import publishing
from pipelines.scoring import Predictor
from schemas.cli import exit_status
from schemas.dataset import Dataset
from tests.synthetic import synthetic_reviews
from trainer.folder.reading import ModelFolder

MINE = b'# My own.\r\n[aspects]\r\nsleep = ["bed"]\r\nswimming = ["pool"]\r\n'


@pytest.fixture
def palate(tmp_path, capsys):
    csv.write_csv(synthetic_reviews(200), tmp_path / "reviews.csv")

    def run(verb, *flags, status=0):
        output = tmp_path / ("out" if verb == "run" else "out/dataset")
        argv = [verb, "--input", tmp_path / "reviews.csv", "--output", output, "--expansion", "none", *flags]
        assert exit_status(command.main, list(map(str, argv))) == status
        return capsys.readouterr().err

    return run


@pytest.mark.slow
def test_an_edit_reaches_every_output_without_training(palate, tmp_path):
    out, flags = tmp_path / "out", ["--aspects", "hotel", "--text_models", "ridge", "--pretrained", "none"]
    palate("run", *flags)
    weights, before = (
        (out / "model/weights.safetensors").stat().st_mtime_ns,
        ModelFolder(str(out / "model")).predictions(),
    )
    (out / "dataset/aspects.toml").write_bytes(MINE)
    assert "room" in Dataset(str(out / "dataset")).aspect_names

    assert "Training" not in palate("run", *flags)
    assert (out / "dataset/aspects.toml").read_bytes() == MINE
    assert (out / "model/weights.safetensors").stat().st_mtime_ns == weights
    after = ModelFolder(str(out / "model")).predictions()
    assert after.drop_columns("aspects") == before.drop_columns("aspects")
    texts = dict(zip(*synthetic_reviews(200).select(["review_id", "text"]).to_pydict().values(), strict=True))
    scored = Predictor.load(str(out / "model")).predict(
        [{"text": texts[review_id]} for review_id in after["review_id"].to_pylist()]
    )
    assert [row["aspects"] for row in scored] == after["aspects"].to_pylist()
    for rows in (after, pq.read_table(out / "sentences")):
        assert {name for names in rows["aspects"].to_pylist() for name in names} == {"sleep", "swimming"}
    assert "swimming" in (out / "report.html").read_text().lower()
    assert palate("run", *flags).count("up to date") == 4


@pytest.mark.slow
def test_an_edit_outlives_every_later_run(palate, tmp_path):
    seeds = tmp_path / "out/dataset/aspects.toml"
    palate("preprocess")
    seeds.write_bytes(MINE)
    assert "has your own seeds" in palate("preprocess", "--aspects", "film", "--overwrite", status=2)
    for flags in (["--aspects", seeds], ["--min_count", 1, "--overwrite"], ["--overwrite"]):
        palate("preprocess", *flags)
        assert (seeds.read_bytes(), Dataset(str(seeds.parent)).aspect_names) == (MINE, ["sleep", "swimming"])

    seeds.write_bytes(MINE + b"oops")
    assert "aspects.toml" in palate("preprocess", status=2)
    seeds.unlink()
    assert "aspects.toml changed" in palate("preprocess", status=2)
    palate("preprocess", "--overwrite")
    assert json.loads((seeds.parent / "aspects.json").read_text())["preset"] == "hotel"
    assert b'"room" = ' in seeds.read_bytes()


@pytest.mark.slow
def test_an_edit_during_a_run_stays_for_the_next(palate, tmp_path, monkeypatch):
    seeds, check = tmp_path / "out/dataset/aspects.toml", publishing.checked_counts
    palate("preprocess")
    with monkeypatch.context() as patch:
        patch.setattr(publishing, "checked_counts", lambda *counted: seeds.write_bytes(MINE) and check(*counted))
        palate("preprocess", "--overwrite")
    assert (seeds.read_bytes(), Dataset(str(seeds.parent)).aspect_names[0]) == (MINE, "room")
    palate("preprocess")
    assert Dataset(str(seeds.parent)).aspect_names == ["sleep", "swimming"]


@pytest.mark.slow
def test_a_model_that_learns_from_aspects_must_be_trained_again(palate, tmp_path):
    flags = ["--model", "huan", "--epochs", 1, "--width", 8, "--pretrained", "none"]
    palate("run", *flags)
    (tmp_path / "out/dataset/aspects.toml").write_bytes(MINE)
    assert "the list of aspects that it learnt from changed.\nAdd --overwrite" in palate("run", *flags, status=2)


@pytest.mark.slow
def test_an_edit_of_the_file_that_the_flag_names_is_noticed(palate, tmp_path):
    (seeds := tmp_path / "mine.toml").write_bytes(MINE)
    palate("preprocess", "--aspects", seeds)
    seeds.write_bytes(MINE.replace(b"bed", b"pillow"))
    assert ": the file of --aspects changed." in palate("preprocess", "--aspects", seeds, status=2)
