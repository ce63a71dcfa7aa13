"""What a busy machine costs: each case alone, twice at once and beside a busy process, as ratios in one run."""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from benchmarks.corpora import add_corpora_flag, preprocess
from schemas.cli import Parser, exit_status, positive_int
from trainer.models.registry import MODELS

_COMMANDS = ["run", "run-pretrained", "score", "predictor", "torchrun"]
_FAMILIES = ["huan", "p-cnn-lstm", "nsc-upa", "trigram", "avg-wordvec"]
_LIBRARY_DEFAULTS = {"GOMP_SPINCOUNT": "300000", "OPENBLAS_THREAD_TIMEOUT": "28"}
_LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
_PRETRAINED_SHARE, _SCORED_MULTIPLE = 0.1, 5  # Of --reviews, so that the cases take about as long as each other.
_PREDICT = """
import sys
import pyarrow.parquet as pq
from pipelines.scoring import Predictor
predictor, reviews = Predictor.load(sys.argv[1]), pq.read_table(sys.argv[2])
for start in range(0, len(reviews), 500):
    predictor.predict(reviews.slice(start, 500))
"""


class Cases:
    """Inputs are made when they are first needed, and are not timed."""

    def __init__(self, corpus: Path, reviews: int, folder: Path) -> None:
        self._corpus, self._reviews, self._folder = corpus, reviews, folder

    def arguments(self, case: str) -> list[object]:
        """Return the Python command line of a case, without --output."""
        if case == "run":
            return ["-m", "pipelines.run", "--input", self._sample(), "--pretrained", "none"]
        if case == "run-pretrained":
            return ["-m", "pipelines.run", "--input", self._sample(_PRETRAINED_SHARE)]
        if case == "score":
            workers = ["--direct_num_workers", 0]
            return [
                "-m",
                "pipelines.score",
                "--model",
                self._model(),
                "--input",
                self._sample(_SCORED_MULTIPLE),
                *workers,
            ]
        if case == "predictor":
            return ["-c", _PREDICT, self._model(), self._sample(_SCORED_MULTIPLE)]
        if case == "torchrun":
            rendezvous = ["--rdzv_backend=c10d", "--rdzv_endpoint=127.0.0.1:0", "--local_addr=127.0.0.1"]
            return ["-m", "torch.distributed.run", "--nproc_per_node=2", *rendezvous, *self.arguments("huan")]
        training = ["--model", case, "--epochs", 2, "--pretrained", "none"]
        return ["-m", "trainer.train", "--data", self._dataset(), *training]

    def _sample(self, multiple: float = 1) -> Path:
        path = self._folder / f"reviews-{multiple}.parquet"
        if not path.exists():
            table = pq.read_table(self._corpus)
            rows = np.random.default_rng(0).permutation(len(table))[: round(self._reviews * multiple)]
            pq.write_table(table.take(rows), path)
        return path

    def _dataset(self) -> Path:
        path = self._folder / "dataset"
        return path if path.exists() else preprocess(self._sample(), path)

    def _model(self) -> Path:
        path = self._folder / "model"
        if not path.exists():
            seconds_for(self.arguments("palate"), [path])
        return path


def seconds_for(arguments: list[object], outputs: list[Path], settings: dict[str, str] | None = None) -> float:
    """Run the command once for each output, all at once, and return the seconds until the last has ended."""
    for output in outputs:
        shutil.rmtree(output, ignore_errors=True)
    environment = os.environ | _LOOPBACK | (settings or {})
    with tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        commands = [[sys.executable, *map(str, arguments), "--output", output] for output in outputs]
        jobs = [subprocess.Popen(command, env=environment, stdout=log, stderr=log) for command in commands]
        statuses = [job.wait() for job in jobs]
        if any(statuses):
            log.seek(0)
            raise RuntimeError(log.read())
        return time.perf_counter() - started


@contextlib.contextmanager
def busy_process() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


def predictions_agree(outputs: list[Path]) -> str:
    paths = [path for output in outputs for path in output.rglob("predictions.parquet")]
    if not paths:
        return "not compared"
    first, *others = map(pq.read_table, paths)
    return "identical" if all(first.equals(other) for other in others) else "DIFFERENT"


def table_row(case: str, arguments: list[object], folder: Path, repeats: int) -> str:
    """Time one case with the libraries' defaults, alone, twice at once and beside a busy process."""
    outputs = [folder / case / name for name in ("defaults", "alone", "first", "second", "beside")]
    times = []
    for _ in range(repeats):
        with_defaults = seconds_for(arguments, outputs[:1], _LIBRARY_DEFAULTS)
        alone = seconds_for(arguments, outputs[1:2])
        together = seconds_for(arguments, outputs[2:4])
        with busy_process():
            beside = seconds_for(arguments, outputs[4:])
        times.append([with_defaults, alone, together, beside])
    with_defaults, alone, together, beside = np.median(times, axis=0)
    ratios = " | ".join(f"{ratio:.2f}" for ratio in (together / alone, beside / alone, alone / with_defaults))
    return f"| {case} | {alone:.1f} | {ratios} | {predictions_agree(outputs)} |"


def main(argv: Sequence[str]) -> None:
    parser = Parser("python -m benchmarks.contention", __doc__)
    add_corpora_flag(parser)
    parser.add_argument("--corpus", default="clothing")
    parser.add_argument("--reviews", type=positive_int, default=1200)
    parser.add_argument(
        "--only", nargs="+", default=_COMMANDS + _FAMILIES, choices=[*_COMMANDS, *MODELS], metavar="CASE"
    )
    parser.add_argument("--repeats", type=positive_int, default=1, help="for medians")
    flags = parser.parse_args(argv)
    print("| case | alone, s | two at once | beside a busy process | alone, to the libraries' defaults | predictions |")
    with tempfile.TemporaryDirectory() as temporary:
        cases = Cases(flags.corpora / f"{flags.corpus}.parquet", flags.reviews, Path(temporary))
        for case in flags.only:
            print(table_row(case, cases.arguments(case), Path(temporary, "outputs"), flags.repeats), flush=True)


if __name__ == "__main__":
    sys.exit(exit_status(main))
