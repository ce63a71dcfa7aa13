"""`palate run` with default flags, and then `palate score`, beside an earlier commit's in the same run."""

import contextlib
import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.corpora import add_corpora_flag, write_copies
from benchmarks.synthetic_reviews import with_sentences_dealt
from schemas.cli import Parser, exit_status, positive_int

ROOT = Path(__file__).parents[1]
_COPIES = "-copies"


def measure(tree: Path, *command: object) -> tuple[float, float]:
    """Run a module in a source tree. Return its seconds, and its processes' peak memory (PSS) in MB."""
    started, peak = time.perf_counter(), 0
    with psutil.Popen([sys.executable, "-m", *map(str, command)], cwd=tree, stdout=subprocess.DEVNULL) as job:
        while job.poll() is None:
            with contextlib.suppress(psutil.Error):
                peak = max(
                    peak, sum(process.memory_full_info().pss for process in (job, *job.children(recursive=True)))
                )
            with contextlib.suppress(psutil.TimeoutExpired):
                job.wait(1)
    if job.returncode:
        raise RuntimeError(f"{command[0]} failed in {tree}.")
    return time.perf_counter() - started, peak / 2**20


def check_out(commit: str, folder: Path) -> Path:
    subprocess.run(["git", "clone", "--quiet", "--no-checkout", ROOT, folder], check=True)
    subprocess.run(["git", "checkout", "--quiet", commit], cwd=folder, check=True)
    return folder


def time_tree(name: str, tree: Path, source: Path, output: Path, new: Path | None) -> list[float]:
    """Time `run`, and `score` on the `new` reviews if there are any. Print the figures, and return the seconds."""
    shutil.rmtree(output, ignore_errors=True)
    seconds, memory = measure(tree, "pipelines.run", "--input", source, "--output", output)
    line, times = f"{source.stem}, {name}: run {seconds:.0f} s, {memory:,.0f} MB", [seconds]
    if not source.stem.endswith(_COPIES):  # They share their sentences, so their accuracy means nothing.
        test = json.loads((output / "model/metrics.json").read_text())["test"]
        line += f", accuracy {test['accuracy']:.1%}, log loss {test['log_loss']:.3f}"
    if new:
        flags = ["--model", output / "model", "--input", new, "--output", output / "scores"]
        times.append(measure(tree, "pipelines.score", *flags)[0])
        line += f"; score {times[1]:.1f} s"
    print(line, flush=True)
    return times


def write_new_reviews(table: pa.Table, path: Path) -> Path:
    """Write the reviews with one more word each, so that the model takes none for a training review."""
    texts = [f"{text} Thanks." for text in table["text"].to_pylist()]
    pq.write_table(table.drop_columns(["text", "review_id"]).append_column("text", [texts]), path)
    return path


def main(argv: Sequence[str]) -> None:
    parser = Parser("python -m benchmarks.run_speed", __doc__)
    add_corpora_flag(parser)
    parser.add_argument("--only", nargs="+", default=["beers", "restaurants", "hotels", "films"], metavar="CORPUS")
    parser.add_argument("--score", nargs="*", default=["hotels"], metavar="CORPUS", help="those to score too")
    parser.add_argument("--against", default="0fd19e2", metavar="COMMIT", help="or none")
    parser.add_argument("--copies", type=positive_int, default=1, help="this tree gets so many; the other, one")
    parser.add_argument("--keep", type=Path, help="a new folder for the outputs")
    parser.add_argument(
        "--repeats", type=positive_int, default=3, help="of this tree, for a median; the other runs once"
    )
    flags = parser.parse_args(argv)
    if flags.keep:
        flags.keep.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as temporary:
        earlier, outputs = Path(temporary, "earlier"), (flags.keep or Path(temporary)).absolute()
        if flags.against != "none":
            check_out(flags.against, earlier)
        for corpus in flags.only:
            source = (flags.corpora / f"{corpus}.parquet").absolute()
            table, copies, new = pq.read_table(source), source, None
            if flags.copies > 1:
                deal = partial(with_sentences_dealt, random=np.random.default_rng(0))
                copies = write_copies(table, flags.copies, Path(temporary, f"{corpus}{_COPIES}.parquet"), deal)
            if corpus in flags.score:
                new = write_new_reviews(table, Path(temporary, "new.parquet"))
            ours = np.median(
                [time_tree("this tree", ROOT, copies, outputs / corpus, new) for _ in range(flags.repeats)], axis=0
            )
            if flags.against != "none":
                theirs = time_tree(flags.against, earlier, source, outputs / f"{corpus}-earlier", new)
                ratios = zip(("run", "score"), theirs, ours, strict=False)
                print(f"{corpus}:", ", ".join(f"{name} {old / new:.2f} times as fast" for name, old, new in ratios))


if __name__ == "__main__":
    sys.exit(exit_status(main))
