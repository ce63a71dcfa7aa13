"""Ways to save rows, and to read them back."""

import bz2
import csv
import gzip
import io
import json
import lzma
from typing import NamedTuple

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

from pipelines.dataset.check import describe_input
from pipelines.ingest.options import InputOptions
from pipelines.ingest.part import FilePart
from pipelines.ingest.plan import inspect_input
from pipelines.ingest.read import read_part
from pipelines.selection.settings import SelectionSettings

PROVENANCE = ("file", "position", "has_clock_time")
COMPRESSORS = {
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zstd": lambda data: pa.compress(data, "zstd", asbytes=True),
}


class Result(NamedTuple):
    records: list
    rejects: list

    def column(self, name):
        return [record[name] for record in self.records]

    @property
    def reasons(self):
        return [reject["reason"] for reject in self.rejects]

    @property
    def content(self):
        """The records, without where they came from."""
        return [{name: row[name] for name in row if name not in PROVENANCE} for row in self.records]


def describe(path, **flags):
    options = InputOptions(**flags)
    return "\n".join(describe_input(inspect_input(str(path), options), options, SelectionSettings()))


def read(path, *, batch_bytes=8 << 20, **options):
    result = Result([], [])
    for part in inspect_input(str(path), InputOptions(**options)).parts:
        for batch in read_part(FilePart.from_json(part.to_json()), batch_bytes):
            assert 0 < batch.read == len(batch.records) + len(batch.rejects)
            result.records.extend(batch.records.to_pylist())
            result.rejects.extend(batch.rejects.to_pylist())
    return result


def as_csv(rows, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows([list(rows[0]), *(row.values() for row in rows)])
    return text.getvalue()


def as_json_lines(rows, **options):
    return "".join(json.dumps(row, default=str, **options) + "\n" for row in rows)


def as_parquet(rows, **options):
    pq.write_table(rows if isinstance(rows, pa.Table) else pa.Table.from_pylist(rows), sink := io.BytesIO(), **options)
    return sink.getvalue()


def as_sheets(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(list(row))
    book.save(sink := io.BytesIO())
    return sink.getvalue()


def as_workbook(rows):
    return as_sheets(Reviews=[rows[0], *(row.values() for row in rows)])


SAVERS = {
    "csv": lambda rows: as_csv(rows).encode(),
    "csv from Excel": lambda rows: ("sep=;\r\n" + as_csv(rows, delimiter=";")).encode("utf-8-sig"),
    "csv with a title": lambda rows: ("Our reviews\n\n" + as_csv(rows, quoting=csv.QUOTE_ALL) + ",,\n").encode(),
    "tsv in UTF-16": lambda rows: as_csv(rows, delimiter="\t").encode("utf-16"),
    "pipes": lambda rows: as_csv(rows, delimiter="|").encode(),
    "json lines": lambda rows: as_json_lines(rows).encode(),
    "json lines, sparse": lambda rows: as_json_lines(
        [{name.upper(): value for name, value in row.items() if value is not None} for row in rows], ensure_ascii=False
    ).encode(),
    "json array": lambda rows: json.dumps(rows, default=str).encode(),
    "json objects, printed": lambda rows: as_json_lines(rows, indent=2).encode(),
    "json, wrapped": lambda rows: json.dumps({"data": {"reviews": rows}}, default=str, indent=1).encode(),
    "json by column": lambda rows: json.dumps(
        {name: {number: row[name] for number, row in enumerate(rows)} for name in rows[0]}, default=str
    ).encode(),
    "json by row number": lambda rows: json.dumps(dict(enumerate(rows)), default=str, indent=1).encode(),
    "parquet": lambda rows: as_parquet(rows, row_group_size=3),
    "workbook": as_workbook,
}
