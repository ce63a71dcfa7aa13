import json
import shutil

import pyarrow.parquet as pq
import pytest

from schemas import tables
from schemas.cli import exit_status
from schemas.dataset import Dataset
from tests.trainer.datasets import synthetic_reviews, tiny_settings, write_dataset
from trainer import train
from trainer.inference import TrainedModel
from trainer.stages import model_stage

TINY = ["--width", "8", "--epochs", "2", "--batch_size", "32", "--device", "cpu"]


def run(data, output, *flags):
    return exit_status(train.main, ["--data", str(data), "--output", str(output), *TINY, *flags])


def test_a_preprocessed_dataset_gives_a_folder_that_stands_alone(sample_dataset, tmp_path, capsys):
    shutil.copytree(sample_dataset, tmp_path / "data")
    assert run(tmp_path / "data", tmp_path / "model", "--model", "p-cnn") == 0
    shutil.rmtree(tmp_path / "data")

    dataset, model = Dataset(sample_dataset), tmp_path / "model"
    assert "test: accuracy" in capsys.readouterr().out
    assert json.loads((model / "metrics.json").read_text())["test"]["count"] == dataset.rows("test")
    predictions = pq.read_table(model / "predictions.parquet")
    assert predictions.column_names == [*tables.PREDICTIONS.names, "split"]
    assert predictions.num_rows == dataset.rows("dev") + dataset.rows("test")
    assert not {"text", "sentences", "tokens"} & {
        n for f in (model / "history").iterdir() for n in pq.read_schema(f).names
    }
    assert TrainedModel.load(str(model)).predict(next(dataset.reviews("test"))).num_rows > 0


def test_a_finished_model_is_replaced_only_with_overwrite_and_other_files_stay(tiny_dataset, tmp_path, capsys):
    (tmp_path / "notes.txt").write_text("mine")
    assert run(tiny_dataset.path, tmp_path, "--model", "p-cnn") == 0
    assert run(tiny_dataset.path, tmp_path, "--model", "majority") == 2
    assert "--overwrite" in capsys.readouterr().err
    assert run(tiny_dataset.path, tmp_path, "--model", "majority", "--overwrite") == 0
    assert not (tmp_path / "history/language_models.parquet").exists()
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_a_model_is_finished_only_for_its_own_data_and_settings(tiny_dataset, tmp_path):
    def is_finished(*asked):
        return model_stage(*asked).is_up_to_date

    model = str(tmp_path / "model")
    assert not is_finished(tiny_dataset.path, model, tiny_settings("cnn"))
    run(tiny_dataset.path, model, "--model", "cnn")
    assert is_finished(write_dataset(tmp_path / "same", synthetic_reviews()).path, model, tiny_settings("cnn"))
    assert not is_finished(
        write_dataset(tmp_path / "other", synthetic_reviews(seed=1)).path, model, tiny_settings("cnn")
    )
    assert not is_finished(tiny_dataset.path, model, tiny_settings("cnn", seed=1))


def test_the_seed_decides_the_weights(tiny_dataset, tmp_path):
    for name, seed in (("a", "1"), ("b", "1"), ("c", "2")):
        run(tiny_dataset.path, tmp_path / name, "--model", "huan", "--seed", seed)
    a, b, c = ((tmp_path / name / "weights.safetensors").read_bytes() for name in "abc")
    assert a == b != c


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--model", "bert"], "invalid choice"),
        (["--epochs", "0"], "at least 1"),
        (["--epoch", "3"], "unrecognized"),
        (["--dropout", "1"], "below 1"),
        (["--learning_rate", "0"], "above 0"),
        (["--user_levels", "word,mood"], "'mood' is not one of"),
        (["--data", "nowhere"], "not a finished dataset"),
    ],
)
def test_a_mistake_gets_a_line_and_status_2(flags, message, tiny_dataset, tmp_path, capsys):
    assert run(tiny_dataset.path, tmp_path / "model", *flags) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not (tmp_path / "model").exists()
