from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

from pipelines.ingest import rejects
from pipelines.ingest.formats import parquet
from pipelines.ingest.options import InputOptions
from pipelines.ingest.plan import inspect_input
from pipelines.ingest.read import read_part
from schemas.errors import UserError
from tests.pipelines.ingest.saving import as_parquet, read

DAY = datetime(2021, 3, 25)


@pytest.mark.parametrize(
    ("field", "cells", "value"),
    [
        *(("text", pa.array(["é"], kind), "é") for kind in (pa.large_string(), pa.string_view(), pa.binary())),
        ("text", pa.array(["é"]).dictionary_encode(), "é"),
        ("rating", pa.array([4.1], pa.float32()), 4.1),
        ("rating", pa.array([Decimal("4.50")]), 4.5),
        ("rating", pa.array([True]), 1),
        ("rating", pa.array([4], pa.uint8()), 4),
        ("user_id", pa.array([7.0]), "7"),
        ("user_id", pa.array([float("nan")]), None),
        ("user_id", pa.array([2**64 - 1], pa.uint64()), str(2**64 - 1)),
        ("user_id", pa.nulls(1), None),
        ("user_id", pa.array([bytes(range(240, 256))], pa.uuid()), "f0f1f2f3-f4f5-f6f7-f8f9-fafbfcfdfeff"),
        ("date", pa.array([date(2021, 3, 25)]), DAY),
        ("date", pa.array([1616630400 * 10**9 + 5], pa.timestamp("ns", "Asia/Tokyo")), DAY),
        ("date", pa.array([1616630400.0]), DAY),
        ("date", pa.array([1616630400], pa.int32()), DAY),
    ],
)
def test_column_types(save, field, cells, value):
    table = pa.table({"text": ["Fine"], "rating": [4], field: cells})
    assert read(save(as_parquet(table))).column(field) == [value]


def test_structs_are_columns_and_lists_are_not_values(save):
    rows = [{"review": {"text": "Fine", "other": [1]}, "rating": 4, "user": {"id": "u"}, "images": [{"url": "x"}]}]
    assert read(save(as_parquet(rows))).column("user_id") == ["u"]
    assert read(save(as_parquet([{"text": ["a"], "rating": 4}]))).reasons == [rejects.NESTED_VALUE]


def test_bytes_that_are_not_utf8_cost_their_row(save):
    text = pa.array([b"ok", b"\xff"]).view(pa.string())
    result = read(save(as_parquet(pa.table({"text": text, "rating": [4, 4]}))))
    assert (result.column("text"), result.reasons) == (["ok"], [rejects.BAD_ENCODING])


def test_row_groups_make_parts_that_keep_their_row_numbers(save, monkeypatch):
    monkeypatch.setattr(parquet, "PART_BYTES", 500)
    path = save(as_parquet([{"text": f"Review {number}", "rating": 4} for number in range(50)], row_group_size=7))
    assert len(inspect_input(str(path), InputOptions()).parts) > 2
    assert [(row["position"], row["text"]) for row in read(path, batch_bytes=60).records] == [
        (f"row {number + 1}", f"Review {number}") for number in range(50)
    ]


@pytest.mark.parametrize(("rows", "words"), [(5000, 200), (300, 40_000)])
def test_batches_stay_small_where_the_file_stores_a_repeated_text_once(save, rows, words):
    text = pa.DictionaryArray.from_arrays([0] * rows, ["word " * words])
    path = save(as_parquet(pa.table({"text": text, "rating": [4] * rows}), store_schema=rows > 1000))
    (part,) = inspect_input(str(path), InputOptions()).parts
    sizes = [batch.records["text"].nbytes for batch in read_part(part, 1 << 20)]
    assert sum(sizes) > rows * words * 5
    assert max(sizes) < 3 << 20


def test_a_broken_page_stops_the_run(save):
    data = as_parquet([{"text": "Fine " * 50, "rating": 4}])
    with pytest.raises(UserError, match="reviews is damaged"):
        read(save(data[:4] + bytes(40) + data[44:]))
