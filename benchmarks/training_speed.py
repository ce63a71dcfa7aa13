"""One epoch of huan on restaurants at the paper's sizes, against a plain PyTorch hierarchy in the same run."""

import os
import platform
import re
import runpy
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch

from schemas.cli import Parser, exit_status
from schemas.dataset import Dataset
from schemas.errors import UserError
from trainer.models.huan import Huan
from trainer.settings import Settings
from trainer.training import accelerator
from trainer.training.job import Job


def _processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.+)", cpuinfo.read_text()) if cpuinfo.exists() else None
    return found[1] if found else platform.processor()


def _epoch(data: str, device: str, precision: str, folder: str) -> tuple[str, float]:
    """Train huan for one epoch from random word vectors, as the peer does. Return its number type and its seconds."""
    settings = Settings(model="huan", epochs=1, word_vectors="random", device=device, precision=precision)
    with accelerator.start(settings, in_parallel=False) as where:
        job = Job(Dataset(data), settings, where, folder, folder)
        Huan.fit(job)
        return str(where.mixed_type or "fp32").removeprefix("torch."), job.seconds()


def _peer_on_gpu(peer: Callable[..., float], texts: list[str]) -> float:
    """Time the peer, which is written for the CPU, on a GPU.

    Its lengths have to stay on the CPU, and its clock has to wait for the GPU.
    """

    def pack(values: torch.Tensor, lengths: torch.Tensor, *options: bool) -> Any:
        with torch.device("cpu"):
            return torch.nn.utils.rnn.pack_padded_sequence(values, lengths.cpu(), *options)

    def unpack(*arguments: Any) -> Any:
        with torch.device("cpu"):
            return torch.nn.utils.rnn.pad_packed_sequence(*arguments)

    def clock() -> float:
        torch.cuda.synchronize()
        return time.perf_counter()

    replaced = {
        "pack_padded_sequence": pack,
        "pad_packed_sequence": unpack,
        "time": SimpleNamespace(perf_counter=clock),
    }
    peer.__globals__.update(replaced)
    with torch.device("cuda"):
        return peer(texts, steps=200)


def _preprocess(corpus: Path, data: str) -> str:
    command = ["pipelines.preprocess", "--input", corpus, "--output", data, "--aspects", "restaurant"]
    subprocess.run([sys.executable, "-m", *command], check=True, stdout=subprocess.DEVNULL)
    return data


def main(argv: Sequence[str]) -> None:
    parser = Parser("python -m benchmarks.training_speed", __doc__)
    parser.add_argument("--corpora", type=Path, default=os.environ.get("PALATE_CORPORA"))
    parser.add_argument("--peer", type=Path, help="defines epoch_seconds(texts) (default: CORPORA/../plain_huan.py)")
    parser.add_argument("--precision", nargs="+", choices=["auto", "fp32", "mixed"], default=["auto"], help="of huan")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu", help="of huan and the peer")
    parser.add_argument("--data", metavar="DATASET", help="in place of restaurants; it needs no Beam")
    flags = parser.parse_args(argv)
    if flags.corpora is None and not (flags.data and flags.peer):
        raise UserError("Give --corpora, set PALATE_CORPORA, or give both --data and --peer.")
    peer = runpy.run_path(str(flags.peer or flags.corpora.parent / "plain_huan.py"))["epoch_seconds"]
    with tempfile.TemporaryDirectory() as folder:
        data = flags.data or _preprocess(flags.corpora / "restaurants.parquet", f"{folder}/data")
        texts = [text for shard in Dataset(data).reviews("train", ["text"]) for text in shard["text"].to_pylist()]
        if flags.device == "cuda":
            hardware, theirs = torch.cuda.get_device_name(), _peer_on_gpu(peer, texts)
        else:
            hardware, theirs = f"{_processor()}, {torch.get_num_threads()} threads", peer(texts)
        print(f"{hardware}: the peer takes {theirs:.1f} s an epoch")
        for precision in flags.precision:
            name, ours = _epoch(data, flags.device, precision, tempfile.mkdtemp(dir=folder))
            print(f"huan in {name} takes {ours:.1f} s, so it is {theirs / ours:.1f} times as fast")


if __name__ == "__main__":
    sys.exit(exit_status(main))
