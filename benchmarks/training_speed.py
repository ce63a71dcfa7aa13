"""One epoch of huan on restaurants at the paper's sizes, against a plain PyTorch hierarchy in the same run."""

import os
import platform
import re
import runpy
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import pyarrow.parquet as pq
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


def _epoch(data: str, precision: str, folder: str) -> tuple[str, float]:
    """The type that it ran in, and its seconds from the shards to the end of the dev pass.

    Like the peer, it starts from random word vectors.
    """
    settings = Settings(model="huan", epochs=1, word_vectors="random", device="cpu", precision=precision)
    with accelerator.start(settings, in_parallel=False) as where:
        job = Job(Dataset(data), settings, where, folder, folder)
        Huan.fit(job)
        return "bf16" if where.mixed_type else "fp32", job.seconds()


def main(argv: Sequence[str]) -> None:
    parser = Parser("python -m benchmarks.training_speed", __doc__)
    parser.add_argument("--corpora", type=Path, default=os.environ.get("PALATE_CORPORA"))
    parser.add_argument("--peer", type=Path, help="defines epoch_seconds(texts) (default: CORPORA/../plain_huan.py)")
    parser.add_argument("--precision", nargs="+", choices=["auto", "fp32", "mixed"], default=["auto"], help="of huan")
    flags = parser.parse_args(argv)
    if flags.corpora is None:
        raise UserError("Give --corpora, or set PALATE_CORPORA.")
    corpus = flags.corpora / "restaurants.parquet"
    peer = runpy.run_path(str(flags.peer or flags.corpora.parent / "plain_huan.py"))["epoch_seconds"]
    with tempfile.TemporaryDirectory() as folder:
        preprocess = [
            "pipelines.preprocess",
            "--input",
            corpus,
            "--output",
            f"{folder}/data",
            "--aspects",
            "restaurant",
        ]
        subprocess.run([sys.executable, "-m", *preprocess], check=True, stdout=subprocess.DEVNULL)
        theirs = peer(pq.read_table(corpus, filters=[("split", "=", "train")])["text"].to_pylist())
        print(f"{_processor()}, {torch.get_num_threads()} threads: the peer takes {theirs:.0f} s an epoch")
        for precision in flags.precision:
            name, ours = _epoch(f"{folder}/data", precision, tempfile.mkdtemp(dir=folder))
            print(f"huan in {name} takes {ours:.0f} s, so it is {theirs / ours:.1f} times as fast")


if __name__ == "__main__":
    sys.exit(exit_status(main))
