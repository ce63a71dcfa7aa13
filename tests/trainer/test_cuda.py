"""What only a GPU can show. Without one, these are skipped."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

from tests.trainer.datasets import probabilities, tiny_settings
from tests.trainer.models.palate.test_encoder import write_tiny_encoder
from tests.trainer.tone.conftest import write_tiny_classifier
from tests.trainer.training.test_loop import train_until, weights
from trainer.fitting import train
from trainer.inference import TrainedModel
from trainer.models.registry import MODELS
from trainer.training import accelerator
from trainer.training.devices import restoring_on

GPU = "cuda"
pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="PyTorch finds no GPU")


@pytest.fixture(autouse=True)
def _restore_determinism():
    """Training on CUDA switches it on for the process."""
    yield
    torch.use_deterministic_algorithms(False)


@pytest.fixture(scope="module")
def with_transformers(tmp_path_factory):
    return {
        "encoder": write_tiny_encoder(tmp_path_factory.mktemp("encoder")),
        "pretrained": write_tiny_classifier(tmp_path_factory.mktemp("classifier")),
    }


def assert_predicts_alike_on_both_devices(path, dataset):
    for device in ("cpu", GPU):
        with restoring_on(torch.device(device)):
            trained = TrainedModel.load(str(path))
        found = np.concatenate([probabilities(trained.predict(shard)) for shard in dataset.reviews("dev")])
        stored = probabilities(trained.fitted.predictions())[: len(found)]
        np.testing.assert_allclose(found, stored, atol=1e-4, err_msg=device)


@pytest.mark.parametrize("trained_on", ["cpu", GPU])
@pytest.mark.parametrize("model", MODELS)
def test_a_model_predicts_alike_on_both_devices(model, trained_on, tiny_dataset, tmp_path):
    train(tiny_dataset.path, str(tmp_path), tiny_settings(model, device=trained_on, pretrained="none"))
    assert_predicts_alike_on_both_devices(tmp_path, tiny_dataset)


@pytest.mark.parametrize("trained_on", ["cpu", GPU])
def test_so_does_one_with_every_text_model(trained_on, with_transformers, tiny_dataset, tmp_path):
    settings = tiny_settings("palate", device=trained_on, precision="fp32", **with_transformers)
    settings = replace(settings, text_models=("ridge", "convolution", "recurrence", "lexicon"))
    train(tiny_dataset.path, str(tmp_path), settings)
    assert_predicts_alike_on_both_devices(tmp_path, tiny_dataset)


@pytest.mark.parametrize("mixed_type", [None, torch.bfloat16, torch.float16], ids=str)
@pytest.mark.parametrize("model", ["huan", "han", "p-cnn-lstm"])
def test_a_stopped_run_ends_as_an_unbroken_one(model, mixed_type, tiny_dataset, tmp_path, monkeypatch):
    """fp16 is what older cards train in."""
    monkeypatch.setattr(accelerator, "_mixed_type", lambda *_: mixed_type)
    settings = tiny_settings(model, epochs=3, device=GPU)
    train(tiny_dataset.path, str(tmp_path / "unbroken"), settings)
    train_until(3, tiny_dataset.path, str(tmp_path / "broken"), settings)
    train_until(9, tiny_dataset.path, str(tmp_path / "broken"), settings)
    train(tiny_dataset.path, str(tmp_path / "broken"), settings)
    assert weights(tmp_path / "broken") == weights(tmp_path / "unbroken")


@pytest.mark.filterwarnings("error:.*deterministic")
def test_a_seed_repeats_with_an_encoder(with_transformers, tiny_dataset, tmp_path):
    for name in ("first", "second"):
        train(tiny_dataset.path, str(tmp_path / name), tiny_settings("palate", device=GPU, **with_transformers))
    assert weights(tmp_path / "first") == weights(tmp_path / "second")


def test_device_cpu_never_starts_cuda(with_transformers, tiny_dataset, tmp_path):
    program = (
        "import sys, torch, trainer.train; trainer.train.main(sys.argv[1:]); assert not torch.cuda.is_initialized()"
    )
    flags = ["--data", tiny_dataset.path, "--output", tmp_path, "--width", "8", "--epochs", "1", "--device", "cpu"]
    flags += [f"--{flag}={folder}" for flag, folder in with_transformers.items()]
    subprocess.run([sys.executable, "-c", program, *flags], check=True)
