import csv

import numpy as np
import pytest

from schemas.cli import exit_status
from schemas.errors import UserError
from schemas.extras import palate_version
from trainer import compare
from trainer.comparison.suites import SUITES, settings_for
from trainer.folder.reading import ModelFolder
from trainer.models.svm import Trigram
from trainer.settings import Settings
from trainer.training import skipgram


def run(dataset, output, *flags):
    tiny = ["--width", "8", "--epochs", "1", "--device", "cpu"]
    return exit_status(compare.main, ["--data", dataset.path, "--output", str(output), *tiny, *flags])


def results(output):
    with open(output / "results.csv", newline="") as file:
        return {row["model"]: row for row in csv.DictReader(file)}


def test_tables_average_the_seeds_and_word_vectors_are_trained_once(tiny_dataset, tmp_path, monkeypatch):
    widths, real = [], skipgram.train
    monkeypatch.setattr(skipgram, "train", lambda data, width, show: widths.append(width) or real(data, width, show))

    assert run(tiny_dataset, tmp_path, "--models", "majority,trigram,p-cnn+rating", "--seeds", "2") == 0

    assert widths == [8]
    rows = results(tmp_path)
    for name, row in rows.items():
        seeds = [ModelFolder(str(tmp_path / f"models/{name}/seed-{seed}")).metrics()["test"] for seed in (0, 1)]
        for metric in ("accuracy", "rmse", "mae", "log_loss"):
            assert float(row[metric]) == pytest.approx(np.mean([seed[metric] for seed in seeds]))
            assert float(row[f"{metric}_low"]) <= float(row[metric]) <= float(row[f"{metric}_high"])
    trigram, majority = rows["trigram"], rows["majority"]
    assert float(trigram["accuracy_difference"]) == pytest.approx(
        float(trigram["accuracy"]) - float(majority["accuracy"])
    )
    assert sum(int(trigram[f"reviews_history_{band}"]) for band in ("none", "1-4", "5-19", "20+")) == 20
    page = (tmp_path / "results.md").read_text()
    assert "Difference from `majority`" in page
    assert all(words in page for words in (tiny_dataset.path, "160 train, 20 dev and 20 test", palate_version()))
    assert [trigram[name] for name in ("dataset", "test_reviews")] == [tiny_dataset.path, "20"]
    assert trigram["palate_version"] == palate_version()


def test_a_failed_model_is_reported_and_is_all_that_a_second_run_trains(tiny_dataset, tmp_path, monkeypatch):
    flags = ["--models", "trigram,majority", "--seeds", "1"]
    with monkeypatch.context() as patch:
        patch.setattr(Trigram, "fit_features", lambda job: 1 / 0)
        assert run(tiny_dataset, tmp_path, *flags) == 2
    assert list(results(tmp_path)) == ["majority"]
    assert "`trigram`, seed 0: ZeroDivisionError" in (tmp_path / "results.md").read_text()
    finished = (tmp_path / "models/majority/seed-0/config.json").read_text()

    assert run(tiny_dataset, tmp_path, *flags) == 0

    assert list(results(tmp_path)) == ["trigram", "majority"]
    assert (tmp_path / "models/majority/seed-0/config.json").read_text() == finished


def test_models_with_other_settings_are_neither_reused_nor_lost(tiny_dataset, tmp_path, capsys):
    flags = ["--models", "cnn", "--seeds", "1"]
    assert run(tiny_dataset, tmp_path, *flags) == 0
    assert run(tiny_dataset, tmp_path, *flags, "--width", "4") == 2
    assert "other settings: --width was 8, now 4." in capsys.readouterr().err
    assert run(tiny_dataset, tmp_path, *flags, "--width", "4", "--overwrite") == 0
    assert ModelFolder(str(tmp_path / "models/cnn/seed-0")).training.width == 4


@pytest.mark.parametrize("flags", [["--models", "majority,bert"], ["--suites", "table1"], ["--against", "cnn+lm"]])
def test_a_wrong_name_stops_the_run_before_any_training(flags, tiny_dataset, tmp_path):
    assert run(tiny_dataset, tmp_path / "out", *flags) == 2
    assert not (tmp_path / "out").exists()


def test_someone_elses_results_file_is_left_alone(tiny_dataset, tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    assert run(tiny_dataset, tmp_path, "--models", "majority") == 2
    assert (tmp_path / "results.csv").read_text() == "mine"


def test_the_suites_hold_the_papers_rows():
    settings = {name: [settings_for(variant, Settings(), 0) for variant in s.variants] for name, s in SUITES.items()}
    assert [len(set(rows)) for rows in settings.values()] == [12, 8, 8, 8]
    assert len({row.user_levels for row in settings["huan-table7"]}) == 8
    assert all(suite.against in suite.variants for suite in SUITES.values())
    with pytest.raises(UserError, match="no part named 'lm'"):
        settings_for("huan+lm", Settings(), 0)
