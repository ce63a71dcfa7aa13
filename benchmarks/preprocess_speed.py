"""The time and memory of preprocessing films, beside scikit-learn's CountVectorizer on the same texts."""

import collections
import contextlib
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from sklearn.feature_extraction.text import CountVectorizer

from benchmarks.corpora import add_corpora_flag, preprocess_command, write_copies
from benchmarks.synthetic_reviews import with_sentences_dealt
from schemas.cli import Parser, exit_status

# Runs the command as `python -m` would, with the log of its stages on stdout.
_WITH_STAGE_LOG = """
import logging, runpy, sys
class Print(logging.Handler):
    def emit(self, record):
        steps, seconds = record.args
        print("stage", steps[0].partition("/")[0] if steps else "shuffles", seconds)
log = logging.getLogger("palate.stages")
log.setLevel(logging.DEBUG), log.addHandler(Print())
log.propagate = False
runpy.run_module("pipelines.preprocess", run_name="__main__")
"""


def _with_users(table: pa.Table, users: pa.ChunkedArray) -> pa.Table:
    return table.set_column(table.column_names.index("user_id"), "user_id", users)


def _one_review_each(table: pa.Table) -> pa.Table:
    return _with_users(table, table["review_id"])


def _one_hot_user(table: pa.Table) -> pa.Table:
    return _with_users(table, pc.if_else(np.arange(len(table)) % 3 == 0, "hot", table["user_id"]))


def _short(table: pa.Table) -> pa.Table:
    return table.set_column(table.column_names.index("text"), "text", pc.utf8_slice_codeunits(table["text"], 0, 800))


# Each case: copies of the corpus, and what changes in each copy once its sentences are dealt anew.
CASES = {
    "films": (1, None),
    "films-x10": (10, None),
    "hot-user": (10, _one_hot_user),
    "million-users": (23, lambda table: _short(_one_review_each(table))),
}


def _write_input(films: pa.Table, copies: int, change: Callable[[pa.Table], pa.Table] | None, path: Path) -> Path:
    random = np.random.default_rng(0)

    def vary(copy: pa.Table) -> pa.Table:
        dealt = with_sentences_dealt(copy, random)
        return change(dealt) if change else dealt

    return write_copies(films, copies, path, vary if copies > 1 else None)


def _measure(source: Path, output: Path, aspects: str) -> tuple[float, float, float, collections.Counter[str]]:
    """Seconds; the peak over all processes in MB, as RSS and as PSS; and seconds by stage."""
    flags = preprocess_command(source, output, "--aspects", aspects)[3:]
    started, rss, pss = time.perf_counter(), 0, 0
    with psutil.Popen([sys.executable, "-c", _WITH_STAGE_LOG, *flags], stdout=subprocess.PIPE, text=True) as job:
        while job.poll() is None:
            with contextlib.suppress(psutil.Error):
                memory = [process.memory_full_info() for process in (job, *job.children(recursive=True))]
                rss, pss = max(rss, sum(usage.rss for usage in memory)), max(pss, sum(usage.pss for usage in memory))
            time.sleep(0.5)
        seconds, lines = time.perf_counter() - started, job.stdout.read().splitlines()
    if job.returncode:
        raise RuntimeError(f"Preprocessing {source} failed.")
    stages: collections.Counter[str] = collections.Counter()
    for _, name, spent in (line.split() for line in lines if line.startswith("stage ")):
        stages[name] += float(spent)
    return seconds, rss / 1e6, pss / 1e6, stages


def _count_vectorizer_seconds(source: Path) -> float:
    texts = pq.read_table(source, columns=["text"])["text"].to_pylist()
    started = time.perf_counter()
    CountVectorizer().fit_transform(texts)
    return time.perf_counter() - started


def main(argv: Sequence[str]) -> None:
    parser = Parser("python -m benchmarks.preprocess_speed", __doc__)
    add_corpora_flag(parser)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--aspects", default="film", help="such as discover")
    parser.add_argument("--no_peer", action="store_true", help="leave out CountVectorizer, which runs on films-x10")
    flags = parser.parse_args(argv)
    films = pq.read_table(flags.corpora / "films.parquet")
    for case in flags.cases:
        copies, change = CASES[case]
        with tempfile.TemporaryDirectory() as folder:
            source = _write_input(films, copies, change, Path(folder, "reviews.parquet"))
            seconds, rss, pss, stages = _measure(source, Path(folder, "dataset"), flags.aspects)
            written = sum(file.stat().st_size for file in Path(folder, "dataset").rglob("*.parquet")) / 1e6
            print(f"{case}: {copies * len(films):,} reviews in {seconds:.1f} s, giving {written:,.0f} MB")
            pasted = json.loads(Path(folder, "dataset/manifest.json").read_text())["copies"]["reviews"]
            print(f"  pasted copies: {pasted:,}")
            print(f"  peak memory: {rss:,.0f} MB as RSS, {pss:,.0f} MB with shared pages counted once")
            stages["start-up and exit"] = seconds - stages.total()
            print("  seconds:", ", ".join(f"{name} {spent:.1f}" for name, spent in stages.most_common()), flush=True)
            if case == "films-x10" and not flags.no_peer:
                peer = _count_vectorizer_seconds(source)
                print(f"  CountVectorizer: {peer:.1f} s. Palate takes {seconds / peer:.2f} times that.", flush=True)


if __name__ == "__main__":
    sys.exit(exit_status(main))
