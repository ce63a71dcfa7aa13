import json
import os
import socket
import subprocess
import sys

import pytest

from tests.trainer.datasets import review, synthetic_reviews, tiny_settings, write_dataset
from trainer.fitting import train
from trainer.folder.reading import ModelFolder
from trainer.settings import Settings
from trainer.training.accelerator import one_thread


def torchrun(*command):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launcher = ["torch.distributed.run", "--nproc_per_node=2", "--master_addr=127.0.0.1", f"--master_port={port}"]
    loopback = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    subprocess.run(
        [sys.executable, "-m", *launcher, "-m", *command], check=True, timeout=600, env=os.environ | loopback
    )


def test_two_processes_share_the_default_models_tasks_and_fit_what_one_does(tiny_dataset, tmp_path):
    torchrun(
        "trainer.train", "--data", tiny_dataset.path, "--output", tmp_path / "two", "--width", "8", "--device", "cpu"
    )
    with one_thread():
        train(tiny_dataset.path, str(tmp_path / "one"), Settings(width=8, device="cpu"))
    assert (tmp_path / "two/weights.safetensors").read_bytes() == (tmp_path / "one/weights.safetensors").read_bytes()


@pytest.mark.slow
def test_two_processes_share_each_epoch_of_uneven_shards_and_one_writes_the_model(tmp_path):
    # Shards of 70, 70 and 23 rows, and long reviews that make a batch with nothing for the second process.
    rows = [*synthetic_reviews(), *(review(n, [[5] * 300]) for n in (500, 501, 502))]
    dataset = write_dataset(tmp_path / "data", rows)
    flags = ["--model", "huan", "--width", "8", "--epochs", "2", "--batch_size", "8", "--device", "cpu"]
    torchrun(
        "tests.trainer.training.watched_train", tmp_path, "--data", dataset.path, "--output", tmp_path / "model", *flags
    )

    first, second = (json.loads((tmp_path / f"{rank}.json").read_text()) for rank in (0, 1))
    steps = list(zip(first["trained_on"], second["trained_on"], strict=True))
    assert any(ours == theirs for ours, theirs in steps)  # Then the second process weighs its copy by 0.
    for epoch in (0, 1):
        seen = [row for (when, ours), (_, theirs) in steps if when == epoch for row in {*ours, *theirs}]
        assert sorted(seen) == list(range(163))
    lines = ModelFolder(str(tmp_path / "model")).read_bytes("curves.jsonl").splitlines()
    assert [json.loads(line)["reviews"] for line in lines] == [163, 163]
    assert first["weight_sums"] == second["weight_sums"]
    assert (first["wrote"], second["wrote"]) == (True, False)
    assert not [name for name in first["threads"] + second["threads"] if "gloo" in name]  # One could abort the exit.


def test_the_other_processes_leave_a_model_that_trains_alone_to_the_first(tiny_dataset, tmp_path, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setenv("RANK", "1")
    assert train(tiny_dataset.path, str(tmp_path / "model"), tiny_settings("majority")) is None
    assert not (tmp_path / "model").exists()
    monkeypatch.setenv("RANK", "0")
    assert train(tiny_dataset.path, str(tmp_path / "model"), tiny_settings("majority"))
