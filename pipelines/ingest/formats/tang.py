"""The benchmark files of Tang et al. 2015: user, product, rating and text between double tabs."""

import re
from collections.abc import Iterator
from dataclasses import replace

from pipelines.ingest import decoding, rejects
from pipelines.ingest.cells import text_array
from pipelines.ingest.part import FilePart, RawRows
from pipelines.ingest.source import Source, split_in_name

TITLE = "Tang et al. 2015"
_NAMES = ("user", "product", "rating", "text")
_ROW = re.compile(rb"[^\t]*+\t\t[^\t]*+\t\t *+[-\d][^\t]*+\t\t")


def recognises(source: Source) -> bool:
    """Whether at least half of the first lines are such rows, and none is the header of a TSV."""
    lines = source.first_lines(20)
    is_row = [bool(_ROW.match(line)) for line in lines]
    # A TSV with empty columns has such rows too, under a header with single tabs.
    has_header = any(len(re.findall(rb"[^\t]\t(?=[^\t])", line)) > 1 and not _ROW.match(line) for line in lines[:5])
    return any(is_row) and 2 * sum(is_row) >= len(lines) and not has_header


def inspect(source: Source) -> list[FilePart]:
    """Return the file's one part. If its name holds a split, as `dev.ss` does, that becomes a column."""
    part, split = source.part("tang", _NAMES, encoding=source.encoding), split_in_name(source.path)
    return [replace(part, constants={"split": split, **part.constants}) if split else part]


def read(part: FilePart, batch_bytes: int) -> Iterator[RawRows]:
    for numbers, block in decoding.numbered_lines(part, batch_bytes):
        lines = (decoding.decode(line.rstrip(b"\r\n")).removeprefix("\ufeff") for line in block)
        if numbered := {number: line for number, line in zip(numbers, lines, strict=True) if line.strip()}:
            yield _rows(part, list(numbered), list(numbered.values()))


def _rows(part: FilePart, numbers: list[int], lines: list[str]) -> RawRows:
    """Split lines into their four fields. A line with fewer, or with undecoded bytes, is a fault."""
    rows = [line.split("\t\t", len(_NAMES) - 1) for line in lines]
    faults = {index: rejects.BAD_WIDTH for index, row in enumerate(rows) if len(row) != len(_NAMES)}
    faults |= {index: rejects.BAD_ENCODING for index, line in enumerate(lines) if decoding.has_undecoded_bytes(line)}
    for index in faults:
        rows[index] = [""] * len(_NAMES)
    columns = dict(zip(_NAMES, zip(*rows, strict=True), strict=True))
    cells = {name: text_array(columns[name]) for name in part.wanted}
    return RawRows(cells, "line", numbers, lines.__getitem__, faults)
