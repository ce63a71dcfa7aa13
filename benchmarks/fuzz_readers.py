"""Feed damaged files to the readers. A traceback, a hang or a lost row is a finding; a clear refusal is not.

Each case is a synthetic file, changed in a few places. A row that no change touched must come out as a
record or a reject of its own, and the result must not depend on the size of batches or parts.
"""

import bz2
import contextlib
import csv
import faulthandler
import gzip
import io
import json
import random
import sys
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

from pipelines.dataset.check import describe_input
from pipelines.ingest.options import InputOptions
from pipelines.ingest.part import FilePart
from pipelines.ingest.plan import inspect_input
from pipelines.ingest.read import read_part, records_from_dicts
from pipelines.selection.settings import SelectionSettings
from schemas.cli import Parser, exit_status
from schemas.errors import UserError

_HANG_SECONDS = 5
_TEXTS = ("Fine.", "Warm, kind; quick", 'A "good" one', "Two\nlines", "Café – 5€", "a\\b {c} [d]", "<b>Bold</b>")
_RATINGS = ("5", "1", "4,5", "4.0 out of 5 stars", "★★★☆☆", "2/5")
_DATES = ("2024-01-31", "25/12/2023 10:30 PM", "March 3, 2021", "1700000000123", "2020-02-02T10:00:00+01:00", "")
_INSERTS = (
    *(character.encode() for character in "\"',;|\t\n\r\\{}[]:/.-+ 09eTZ\0\ufeffé½٣²"),
    *(b"\r\n", b"\t\t", b'""', b"\xff", b"\xe2\x80", b"\\ud83d", b"null", b"NaN", b"1e999", b"9" * 25, b"9" * 5000),
    *(b"[" * 300, b'{"a":' * 1200, b"sep=;\n", b"text", b"rating", b'"split":', b"{}", b"[]", b"true", b"//", b"{'"),
)
_CHECKED_BY_CHECKSUM = ("gzip", "bzip2", "xlsx")

Row = dict[str, str]


def _rows(count: int) -> list[Row]:
    return [
        {
            "review_id": f"r{index}",
            "user_id": f"u{index % 3}",
            "rating": _RATINGS[index % len(_RATINGS)],
            "date": _DATES[index % len(_DATES)],
            "text": f"{_TEXTS[index % len(_TEXTS)]} ({index})",
        }
        for index in range(count)
    ]


def _delimited(rows: list[Row], **dialect: Any) -> list[str]:
    def line(cells: Sequence[str]) -> str:
        csv.writer(text := io.StringIO(), **dialect).writerow(cells)
        return text.getvalue()

    return [line(list(rows[0])), *(line(list(row.values())) for row in rows), ""]


def _array(rows: list[Row], before: str, after: str, indent: int | None) -> list[str]:
    first, *others = (json.dumps(row, indent=indent) for row in rows)
    return [before, first, *(f",{other}" for other in others), after]


def _tang(row: Row) -> str:
    return f"{row['review_id']}\t\tp1\t\t4\t\t{' '.join(row['text'].split())} <sssss> ok .\n"


# Each gives what stands before the rows, then each row, then what stands after them.
_TEXT_FORMATS: dict[str, Callable[[list[Row]], list[str]]] = {
    "csv": _delimited,
    "csv, all quoted": lambda rows: _delimited(rows, delimiter=";", quoting=csv.QUOTE_ALL),
    "csv, backslashes": lambda rows: _delimited(rows, escapechar="\\", doublequote=False, quoting=csv.QUOTE_ALL),
    "tsv": lambda rows: _delimited(rows, delimiter="\t", lineterminator="\n"),
    "json lines": lambda rows: ["", *(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), ""],
    "json array": lambda rows: _array(rows, "[", "]", indent=1),
    "json wrapped": lambda rows: _array(rows, '{"page": 1, "reviews": [', "]}", indent=None),
    "tang": lambda rows: ["", *map(_tang, rows), ""],
}


@cache
def _binary(format: str, count: int) -> bytes:
    rows, sink = _rows(count), io.BytesIO()
    if format == "parquet":
        pq.write_table(pa.Table.from_pylist(rows), sink, row_group_size=5, compression="none")
    elif format == "xlsx":
        book = openpyxl.Workbook()
        for cells in (list(rows[0]), *(list(row.values()) for row in rows)):
            book.active.append(cells)
        book.save(sink)
    else:
        compress = {"gzip": gzip.compress, "bzip2": bz2.compress, "zstd": lambda data: pa.compress(data, "zstd", True)}
        sink.write(compress[format]("".join(_delimited(rows)).encode()))
    return sink.getvalue()


def _mutate(data: bytes, rng: random.Random) -> bytes:
    """Cut some bytes out at a random place, put in others, or both."""
    at = rng.choice((rng.randint(0, len(data)), rng.randint(0, len(data)), 0, len(data)))
    end = at + rng.choice((0, 0, 1, 1, 3, 20, len(data)))
    return data[:at] + rng.choice((b"", rng.randbytes(1), rng.choice(_INSERTS), rng.choice(_INSERTS))) + data[end:]


def make_case(rng: random.Random) -> tuple[str, bytes, list[str]]:
    """A format, a damaged file of it, and the marks of the rows that must survive."""
    format, count = rng.choice((*_TEXT_FORMATS, *_TEXT_FORMATS, "parquet", "zstd", *_CHECKED_BY_CHECKSUM)), 14
    marks = [f"({index})" for index in range(count)]
    if format not in _TEXT_FORMATS:
        data = _mutate(_binary(format, count), rng)
        return format, data, marks if format in _CHECKED_BY_CHECKSUM and data[:2] == _binary(format, count)[:2] else []
    parts = [part.encode() for part in _TEXT_FORMATS[format](_rows(count))]
    touched = {rng.randrange(len(parts)) for _ in range(rng.randint(1, 4))}
    for index in sorted(touched):
        parts[index] = _mutate(parts[index], rng)
    # A row whose neighbour lost its line break has been touched too: it may now be part of the header.
    return format, b"".join(parts), [mark for index, mark in enumerate(marks, 1) if not touched & {index - 1, index}]


def _read(parts: Sequence[FilePart], batch_bytes: int) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    records, rejects = [], []
    for part in parts:
        for batch in read_part(FilePart.from_json(part.to_json()), batch_bytes):
            assert 0 < batch.read == len(batch.records) + len(batch.rejects), "the counts do not add up"
            batch.records.validate(full=True)
            records += batch.records.drop_columns("position").to_pylist()
            rejects += batch.rejects.drop_columns("position").to_pylist()
    return records, rejects


def run_case(seed: int, path: Path) -> str:
    """Damage a file by this seed and read it. Return how that ended, or raise at a finding."""
    rng = random.Random(seed)
    _, data, marks = make_case(rng)
    path.write_bytes(data)
    try:
        values = {
            name: _mutate(value.encode(), rng).decode(errors="replace") for name, value in _rows(7)[seed % 7].items()
        }
        assert records_from_dicts([values], InputOptions()).read == 1
    except UserError:
        pass
    try:
        plan = inspect_input(str(path), InputOptions(purpose="training" if rng.random() < 0.8 else "scoring"))
        records, rejects = _read(plan.parts, 1 << 20)
    except UserError as error:
        if str(path) not in str(error):
            raise AssertionError("the message does not name the file") from error
        return "refused"
    output = repr((records, rejects))
    assert not (lost := [mark for mark in marks if mark not in output]), f"lost rows: {lost}"
    for row in (*records, *rejects):
        assert sum(mark in repr(row) for mark in marks) < 2, f"one row hides several: {row.get('reason')}"
    parts = plan.parts
    if parts and parts[0].format == "json_lines" and parts[0].encoding in (None, "utf-8") and b"\xff" not in data:
        cut = rng.randrange(1, len(data))
        parts = [replace(parts[0], span=span, encoding="utf-8") for span in ([0, cut], [cut, len(data)])]
    assert _read(parts, rng.choice((150, 400))) == (records, rejects), "the size of batches or parts matters"
    if seed % 10 == 0:
        with contextlib.suppress(UserError):
            list(describe_input(plan, InputOptions(), SelectionSettings()))
    return "read with rejects" if rejects else "read"


def main(argv: Sequence[str]) -> None:
    parser = Parser("benchmarks.fuzz_readers", __doc__)
    parser.add_argument("--seconds", type=float, default=120, help="of CPU time")
    parser.add_argument("--seed", type=int, default=0, help="of the first case; each case is the next number")
    flags = parser.parse_args(argv)
    outcomes: Counter[str] = Counter()
    seed, stop = flags.seed, time.process_time() + flags.seconds
    with tempfile.TemporaryDirectory() as folder:
        while seed == flags.seed or time.process_time() < stop:
            started = time.process_time()
            faulthandler.dump_traceback_later(600, exit=True)
            try:
                outcomes[run_case(seed, Path(folder, "case.train"))] += 1
                assert time.process_time() - started < _HANG_SECONDS, "it took too long"
            except Exception as error:
                outcomes["FINDING"] += 1
                place = traceback.extract_tb(error.__traceback__)[-1]
                format = make_case(random.Random(seed))[0]
                print(f"--seed {seed}: {format}: {error!r:.150} at {Path(place.filename).name}:{place.lineno}")
            seed += 1
    faulthandler.cancel_dump_traceback_later()
    print(f"{seed - flags.seed:,} cases: {dict(outcomes)}")
    sys.exit(1 if outcomes["FINDING"] else 0)


if __name__ == "__main__":
    sys.exit(exit_status(main))
