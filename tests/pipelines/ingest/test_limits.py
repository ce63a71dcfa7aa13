import gzip
import subprocess
import sys

import pyarrow as pa
import pytest

from pipelines.ingest import rejects
from pipelines.ingest.formats import json_table
from pipelines.ingest.limits import MAX_RECORD_BYTES
from schemas.errors import UserError
from tests.pipelines.ingest.saving import SAVERS, as_parquet, read

GOOD = '{"text": "Fine", "rating": 4}'


@pytest.mark.parametrize("way", ["csv", "json lines", "json array", "parquet"])
def test_a_long_review_is_read_and_a_longer_one_rejected(save, way):
    result = read(save(SAVERS[way]([{"text": "word " * words, "rating": 4} for words in (200_000, 900_000, 1)])))
    assert [len(text) for text in result.column("text")] == [1_000_000, 5]
    assert [(row["reason"], len(row["raw"])) for row in result.rejects] == [(rejects.LONG_TEXT, 100_000)]


@pytest.mark.parametrize(
    ("start", "filling"),
    [
        ("text,rating\nFine,4\n", "a"),
        ('text,rating\nFine,4\n"', "a" * 1023 + "\n"),
        (GOOD + '\n{"text": "', "a"),
        (f'[{GOOD}, {{"text": "', "a"),
        ('[{"text": "', "a"),
    ],
    ids=["csv", "csv in quotes", "json lines", "json array", "first record"],
)
def test_an_endless_record_is_refused_at_the_limit(save, start, filling):
    megabyte = gzip.compress(filling.encode() * ((1 << 20) // len(filling)), compresslevel=1)
    # The damage at the end would be the message if the reader went on that far.
    data = gzip.compress(start.encode()) + megabyte * (3 * MAX_RECORD_BYTES >> 20) + megabyte[:-9]
    with pytest.raises(UserError, match=r"over (the limit of )?32 MB"):
        read(save(data))


def test_a_json_table_past_its_limit_is_refused(save, monkeypatch):
    monkeypatch.setattr(json_table, "MAX_JSON_TABLE_BYTES", 1 << 20)
    with pytest.raises(UserError, match="JSON table of over 1 MB"):
        read(save(SAVERS["json by column"]([{"text": "word " * 100, "rating": 4}] * 3_000)))


@pytest.mark.slow
def test_a_number_of_thousands_of_digits_is_read_by_a_fresh_process(save):
    """Python's limit on digits is the process's, and an earlier test may have lifted it."""
    path = save(f'{GOOD[:-1]}, "extra": {"9" * 5_000}}}\n{{"text": "Poor", "rating": 1}}')
    command = [sys.executable, "-m", "pipelines.preprocess", "--check", "--input", path]
    checked = subprocess.run(command, check=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert "Read 2 rows" in checked.stdout


def test_a_huge_parquet_value_is_refused(save):
    table = pa.table({"text": ["a" * (MAX_RECORD_BYTES + 1), "Fine"], "rating": [4, 4]})
    with pytest.raises(UserError, match="limit of 32 MB"):
        read(save(as_parquet(table, compression="zstd")))


def nested(depth):
    return '{"text": "[[[\\"", "rating": 4, "extra": ' + "[" * (depth - 1) + "]" * (depth - 1) + "}"


@pytest.mark.parametrize("layout", ["{}\n{}", "[{},{}]"])
def test_deep_nesting_in_another_key_costs_nothing(save, layout):
    assert len(read(save(layout.format(GOOD, nested(500)))).records) == 2


def test_nesting_too_deep_to_parse_costs_a_line_but_stops_an_array(save):
    assert read(save(f"{nested(100_000)}\n{GOOD}\n")).reasons == [rejects.BAD_JSON]
    with pytest.raises(UserError, match="limit of 1,000 levels"):
        read(save(f"[{GOOD},{nested(100_000)}]"))
