import json
import os
import signal
import subprocess
import sys
import time

import pytest

from schemas import storage
from schemas.errors import UserError
from tests.trainer.datasets import synthetic_reviews, tiny_settings, write_dataset
from trainer.fitting import WORK_FOLDER, train
from trainer.folder.reading import ModelFolder
from trainer.training import loop
from trainer.training.optimizers import Optimizers


def weights(folder):
    return ModelFolder(str(folder)).read_bytes("weights.safetensors")


def curve(folder):
    return [json.loads(line) for line in ModelFolder(str(folder)).read_bytes("curves.jsonl").splitlines()]


def train_until(steps, *arguments):
    """Stop a run as Ctrl-C would, with a checkpoint after every step."""
    step, left = Optimizers.step, iter(range(steps))

    def counted(*step_arguments):
        if next(left, None) is None:
            raise KeyboardInterrupt
        step(*step_arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(loop, "CHECKPOINT_SECONDS", 0)
        patch.setattr(Optimizers, "step", counted)
        with pytest.raises(KeyboardInterrupt):
            train(*arguments)


@pytest.mark.parametrize(
    ("model", "optimizer", "where"),
    [("huan", "adam", "local"), ("p-cnn", "adadelta", "local"), ("huan", "adam", "gcs")],
)
def test_a_run_stopped_twice_within_epochs_ends_as_an_unbroken_one(
    model, optimizer, where, tiny_dataset, tmp_path, request
):
    settings = tiny_settings(model, epochs=3, optimizer=optimizer)
    broken = request.getfixturevalue("gcs") if where == "gcs" else str(tmp_path / "broken")
    train(tiny_dataset.path, str(tmp_path / "unbroken"), settings)

    train_until(3, tiny_dataset.path, broken, settings)
    train_until(9, tiny_dataset.path, broken, settings)
    assert storage.read_bytes(storage.join(broken, WORK_FOLDER, "curves.jsonl")).count(b"\n") == 2
    train(tiny_dataset.path, broken, settings)

    assert weights(broken) == weights(tmp_path / "unbroken")
    assert [p["train_loss"] for p in curve(broken)] == [p["train_loss"] for p in curve(tmp_path / "unbroken")]
    assert set(storage.list_files(broken)) == {"config.json", *ModelFolder(broken).files}


def test_a_killed_process_carries_on_to_the_same_weights(tiny_dataset, tmp_path):
    flags = ["--data", tiny_dataset.path, "--model", "cnn", "--width", "8", "--epochs", "20", "--device", "cpu"]
    command, killed = [sys.executable, "-m", "trainer.train", *flags, "--output"], tmp_path / "killed"
    subprocess.run([*command, tmp_path / "unbroken"], check=True)
    with subprocess.Popen([*command, killed]) as process:
        while process.poll() is None and not (killed / WORK_FOLDER / "checkpoint.safetensors").exists():
            time.sleep(0.01)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert "carrying on" in subprocess.run([*command, killed], check=True, capture_output=True, text=True).stderr
    assert weights(killed) == weights(tmp_path / "unbroken")


def test_another_runs_checkpoint_is_refused_unless_overwritten(tiny_dataset, tmp_path):
    output, other = str(tmp_path / "model"), write_dataset(tmp_path / "other", synthetic_reviews(seed=1))
    train_until(2, tiny_dataset.path, output, tiny_settings("cnn"))
    with pytest.raises(UserError, match="the dataset changed"):
        train(other.path, output, tiny_settings("cnn"))
    with pytest.raises(UserError, match=r"--seed was 0, now 1.*--overwrite"):
        train(tiny_dataset.path, output, tiny_settings("cnn", seed=1))
    with pytest.raises(UserError, match=r"--model was cnn, now majority"):
        train(tiny_dataset.path, output, tiny_settings("majority"))
    train(other.path, output, tiny_settings("cnn"), overwrite=True)
    train(other.path, str(tmp_path / "fresh"), tiny_settings("cnn"))
    assert weights(output) == weights(tmp_path / "fresh")


def test_a_damaged_checkpoint_gets_a_message(tiny_dataset, tmp_path):
    train_until(2, tiny_dataset.path, str(tmp_path), tiny_settings("cnn"))
    os.truncate(tmp_path / WORK_FOLDER / "checkpoint.safetensors", 100)
    with pytest.raises(UserError, match="is damaged"):
        train(tiny_dataset.path, str(tmp_path), tiny_settings("cnn"))


def test_a_loss_that_is_not_finite_stops_the_run_and_does_not_block_the_next(tiny_dataset, tmp_path):
    with pytest.raises(UserError, match=r"The loss became .* lower --learning_rate"):
        train(tiny_dataset.path, str(tmp_path), tiny_settings("cnn", learning_rate=1e30))
    assert not (tmp_path / "config.json").exists()
    assert train(tiny_dataset.path, str(tmp_path), tiny_settings("cnn"))


def test_the_epoch_is_chosen_on_dev(tmp_path):
    # Dev's ratings run against train's, so dev gets worse as training goes on.
    rows = [row | {"rating": 6 - row["rating"]} if row["split"] == "dev" else row for row in synthetic_reviews()]
    settings = tiny_settings("cnn", epochs=6, learning_rate=0.05)
    metrics = train(write_dataset(tmp_path / "data", rows).path, str(tmp_path / "model"), settings)
    best = min(curve(tmp_path / "model"), key=lambda point: point["dev_loss"])
    assert metrics["training"]["best_epoch"] == best["epoch"] < 6
    assert metrics["dev"]["log_loss"] == pytest.approx(best["dev_loss"], abs=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(("personal", "blind"), [("huan", "huan-usr"), ("p-cnn", "cnn")])
def test_a_model_learns_its_users_habits(personal, blind, tmp_path):
    data = write_dataset(tmp_path / "data", synthetic_reviews(1000), shard_rows=1000).path
    with_users, without = (
        train(
            data,
            str(tmp_path / name),
            tiny_settings(name, width=24, epochs=8, learning_rate=0.02, dropout=0.0, word_vectors="random"),
        )["test"]
        for name in (personal, blind)
    )
    assert with_users["accuracy"] > without["accuracy"] + 0.15 > 0.6
