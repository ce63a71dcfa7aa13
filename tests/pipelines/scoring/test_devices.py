"""The GPUs are mocks: a model notes where it was sent, and stays on the CPU."""

import subprocess
import sys
import uuid
from types import SimpleNamespace

import pytest
import torch

from pipelines.launch.worker_number import worker_number
from pipelines.scoring import Predictor, handlers
from pipelines.scoring.handlers import model_memory
from schemas.errors import UserError
from schemas.folder import File
from tests.pipelines.scoring.commands import run_score, scored
from trainer.models.network import Network
from trainer.training.accelerator import default_device
from trainer.training.devices import find_device


@pytest.fixture
def huan(model_of):
    return model_of("huan")


@pytest.fixture
def sent_to(huan, monkeypatch):
    """On a machine with two GPUs."""
    devices = []
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(Network, "to", lambda network, device: devices.append(str(device)) or network)
    return devices


@pytest.mark.usefixtures("sent_to")
@pytest.mark.parametrize(
    ("name", "expected"),
    [("auto", "cuda:0 cuda:1 cpu cpu"), ("cuda", "cuda:0 cuda:1 cuda:0 cuda:1"), ("cpu", "cpu cpu cpu cpu")],
)
def test_workers_are_spread_over_the_gpus(name, expected):
    assert [str(find_device(name, worker)) for worker in range(4)] == expected.split()


@pytest.mark.parametrize(("flags", "expected"), [([], "cuda:1"), (["--device=cpu"], "cpu")])
def test_a_worker_restores_the_model_on_its_own_device(flags, expected, huan, sent_to, jsonl, tmp_path, monkeypatch):
    monkeypatch.setattr(handlers, "worker_number", lambda run: 1)
    scored(huan, jsonl("new.jsonl", [{"text": "Good."}]), tmp_path / "scores", *flags)
    assert sent_to == [expected]
    assert default_device() == torch.device("cuda")


def test_a_predictor_takes_a_gpu_only_on_request_since_cuda_survives_no_fork(huan, sent_to):
    Predictor.load(huan)
    Predictor.load(huan, device="cuda")
    assert sent_to == ["cpu", "cuda:0"]
    with pytest.raises(UserError, match="no device named 'gpu'"):
        Predictor.load(huan, device="gpu")


def test_a_missing_gpu_is_named(huan, jsonl, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    assert run_score(huan, jsonl("new.jsonl", [{"text": "Good."}]), tmp_path / "scores", "--device=cuda") == 2
    assert "PyTorch finds no GPU" in capsys.readouterr().err
    assert not (tmp_path / "scores").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere every worker is number 0")
def test_each_living_process_of_a_run_has_its_own_number():
    def of_another_process(run):
        program = f"from pipelines.launch.worker_number import worker_number; print(worker_number({run!r}))"
        return int(subprocess.check_output([sys.executable, "-c", program]))

    run = uuid.uuid4().hex
    assert [worker_number(run), of_another_process(run), of_another_process(run), worker_number(run)] == [0, 1, 1, 0]
    assert of_another_process(uuid.uuid4().hex) == 0


def test_a_worker_is_planned_with_room_for_half_precision_weights_to_widen_and_for_the_history():
    files = [
        File("pretrained/model.safetensors", rows=None, size=335, crc32=""),
        File("weights.safetensors", rows=None, size=5, crc32=""),
        File("history/ratings.parquet", rows=7, size=1000, crc32=""),
        File("predictions.parquet", rows=9, size=2000, crc32=""),
    ]
    model = SimpleNamespace(files={file.path: file for file in files})
    assert model_memory(model) == 3 * (335 + 5) + 400 * 7
