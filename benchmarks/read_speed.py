"""The readers' CPU time on films in each format, against a library that only parses the same file."""

import csv
import gzip
import json
import os
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import pyarrow.parquet as pq

from pipelines.ingest.options import InputOptions
from pipelines.ingest.plan import inspect_input
from pipelines.ingest.read import read_part
from schemas.cli import Parser, exit_status


def _palate(path: Path) -> int:
    return sum(batch.read for part in inspect_input(str(path), InputOptions()).parts for batch in read_part(part))


def _pyarrow(path: Path) -> int:
    return sum(len(batch) for batch in pq.ParquetFile(path).iter_batches(4096, use_threads=False))


def _csv(path: Path) -> int:
    with path.open(newline="", encoding="utf-8") as file:
        return sum(1 for _ in csv.reader(file, strict=True)) - 1


def _json_lines(path: Path) -> int:
    with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
        return sum(1 for _ in map(json.loads, file))


def _json(path: Path) -> int:
    return len(json.loads(path.read_bytes()))


def _seconds(read: Callable[[], int], rows: int) -> float:
    """Return the CPU seconds of the quicker of two readings, each of which must find all the rows."""
    times = []
    for _ in range(2):
        started = time.process_time()
        assert read() == rows
        times.append(time.process_time() - started)
    return min(times)


def _write(rows: list[dict[str, object]], folder: Path) -> None:
    with (folder / "reviews.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([list(rows[0]), *(row.values() for row in rows)])
    lines = [json.dumps(row, default=str).encode() for row in rows]
    (folder / "reviews.jsonl").write_bytes(b"\n".join(lines))
    (folder / "reviews.jsonl.gz").write_bytes(gzip.compress(b"\n".join(lines), compresslevel=1))
    (folder / "reviews.json").write_bytes(b"[" + b",".join(lines) + b"]")


def main(argv: Sequence[str]) -> None:
    parser = Parser("benchmarks.read_speed", __doc__)
    parser.add_argument("--corpora", default=os.environ.get("PALATE_CORPORA", "."))
    parser.add_argument("--corpus", default="films")
    flags = parser.parse_args(argv)
    corpus = Path(flags.corpora, f"{flags.corpus}.parquet")
    table = pq.read_table(corpus)
    megabytes = table["text"].nbytes / 1e6
    print("| file | MB of text per CPU second | peer | time, to the peer's |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        _write(table.to_pylist(), Path(folder))
        for path, name, peer in (
            (corpus, "pyarrow", _pyarrow),
            (Path(folder, "reviews.jsonl"), "json.loads", _json_lines),
            (Path(folder, "reviews.jsonl.gz"), "gzip, json.loads", _json_lines),
            (Path(folder, "reviews.json"), "json.loads", _json),
            (Path(folder, "reviews.csv"), "csv.reader", _csv),
        ):
            ours, theirs = (_seconds(partial(read, path), len(table)) for read in (_palate, peer))
            print(f"| {''.join(path.suffixes)} | {megabytes / ours:.0f} | {name} | {ours / theirs:.1f} |")


if __name__ == "__main__":
    sys.exit(exit_status(main))
