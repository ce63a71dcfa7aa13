"""A default `palate run` on many synthetic reviews: each stage's time, and the peak memory of all its processes.

The reviews are the restaurants' sentences, recombined. Their accuracy means nothing.
"""

import contextlib
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil
import pyarrow.parquet as pq

from benchmarks.corpora import add_corpora_flag
from benchmarks.synthetic_reviews import synthetic_reviews, write_json_lines
from schemas.cli import Parser, exit_status, positive_int

_STAGE_HEADING = re.compile(r"\[\d/\d\] (.*)")
_SECONDS_BETWEEN_SAMPLES = 1


@dataclass
class Stage:
    name: str
    began: float
    cpu_seconds_before: float
    peak_bytes: int = 0


class Meter:
    """Follows a command and all its child processes. Memory that they share is counted once."""

    def __init__(self, job: psutil.Popen) -> None:
        self._job, self._began = job, time.perf_counter()
        self._cpu_seconds, self._recent_peak_bytes = 0.0, 0
        self.stages = [Stage("Starting.", 0, 0)]

    def sample_until_exit(self) -> None:
        while self._job.returncode is None:
            with contextlib.suppress(psutil.Error):  # A worker may end meanwhile.
                self._sample()
            time.sleep(_SECONDS_BETWEEN_SAMPLES)

    def note(self, line: str) -> None:
        """Prints a line of the command's, with the time so far and the peak memory since the line before."""
        seconds = time.perf_counter() - self._began
        if heading := _STAGE_HEADING.match(line):
            self.stages.append(Stage(heading[1], seconds, self._cpu_seconds))
        print(f"{seconds:6.0f} s {self._cpu_seconds:6.0f} CPU s {self._recent_peak_bytes / 1e9:5.2f} GB  {line}")
        self._recent_peak_bytes = 0

    def summary(self) -> list[str]:
        end = Stage("", time.perf_counter() - self._began, self._cpu_seconds)
        lines = [f"{'minutes':>8}{'CPU minutes':>13}{'peak, GB':>10}"]
        for stage, following in zip(self.stages, [*self.stages[1:], end], strict=True):
            cpu_seconds = following.cpu_seconds_before - stage.cpu_seconds_before
            lines.append(_row(following.began - stage.began, cpu_seconds, stage.peak_bytes, stage.name))
        peak_bytes = max(stage.peak_bytes for stage in self.stages)
        return [*lines, _row(end.began, self._cpu_seconds, peak_bytes, "The whole run.")]

    def _sample(self) -> None:
        processes = [self._job, *self._job.children(recursive=True)]
        memory_bytes = sum(process.memory_full_info().pss for process in processes)
        self._recent_peak_bytes = max(self._recent_peak_bytes, memory_bytes)
        self.stages[-1].peak_bytes = max(self.stages[-1].peak_bytes, memory_bytes)
        self._cpu_seconds = max(self._cpu_seconds, sum(map(_cpu_seconds_with_ended_children, processes)))


def _cpu_seconds_with_ended_children(process: psutil.Process) -> float:
    times = process.cpu_times()
    return float(times.user + times.system + times.children_user + times.children_system)


def _row(seconds: float, cpu_seconds: float, peak_bytes: int, name: str) -> str:
    return f"{seconds / 60:8.1f}{cpu_seconds / 60:13.1f}{peak_bytes / 1e9:10.2f}  {name}"


def measure_run(source: Path, output: Path, run_flags: Sequence[str]) -> list[str]:
    command = [sys.executable, "-m", "pipelines.run", "--input", str(source), "--output", str(output), *run_flags]
    environment = os.environ | {"PYTHONUNBUFFERED": "1"}
    with psutil.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as job:
        meter = Meter(job)
        threading.Thread(target=meter.sample_until_exit, daemon=True).start()
        for line in job.stdout:
            meter.note(line.rstrip())
    if job.returncode:
        raise RuntimeError("\n".join([f"The run ended with status {job.returncode}.", *meter.summary()]))
    return meter.summary()


def _gigabytes(folder: Path) -> float:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e9


def main(argv: Sequence[str]) -> None:
    parser = Parser("python -m benchmarks.large_run", f"{__doc__} Any other flag goes to `palate run`.")
    add_corpora_flag(parser)
    parser.add_argument("--reviews", type=positive_int, default=7_000_000, metavar="N")
    parser.add_argument("--keep", type=Path, help="a folder for the input and the output; what is there is used again")
    flags, run_flags = parser.parse_known_args(argv)
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    with tempfile.TemporaryDirectory() as temporary:
        folder = flags.keep or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        source, output = folder / f"reviews-{flags.reviews}.jsonl.gz", folder / f"out-{flags.reviews}"
        if not source.exists():
            print(f"Writing {flags.reviews:,} synthetic reviews.")
            unfinished = source.with_suffix(".part")
            corpus = pq.read_table(flags.corpora / "restaurants.parquet")
            write_json_lines(synthetic_reviews(corpus, flags.reviews), unfinished)
            unfinished.rename(source)
        print("", *measure_run(source, output, run_flags), sep="\n")
        copies = json.loads((output / "dataset/manifest.json").read_text())["copies"]["reviews"]
        print(f"Of {flags.reviews:,} synthetic reviews, {copies / flags.reviews:.2%} are copies.")
        print(f"The input takes {source.stat().st_size / 1e9:.2f} GB, and the output {_gigabytes(output):.2f} GB.")


if __name__ == "__main__":
    sys.exit(exit_status(main))
