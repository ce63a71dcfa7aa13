"""Any table, saved in any way, gives the same records."""

from datetime import datetime
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.fuzz_readers import run_case
from pipelines.ingest.options import InputOptions
from pipelines.ingest.read import records_from_dicts
from tests.pipelines.ingest.saving import COMPRESSORS, PROVENANCE, SAVERS, read

AWKWARD = [*"ab ,;|\t\"'\\\n{}[]:é’漢😀\u2028", "\r\n", '""', "text", "rating", "NA", "<br>"]
TEXTS = st.lists(st.sampled_from(AWKWARD), max_size=8).map(lambda parts: "".join(parts) + "x" + "".join(parts[:2]))
IDS = st.none() | st.sampled_from(["007", "7", "7.0x", "NA", "null", "1e5", "Zoë", 'a"b', "a,b", "9" * 21])
ROWS = st.fixed_dictionaries(
    {
        "review_id": IDS,
        "user_id": IDS,
        "item_id": IDS,
        "rating": st.sampled_from([1.0, 2.0, 3.5, 5.0, 10.0, 0.0, None]),
        "date": st.none()
        | st.datetimes(datetime(1995, 1, 1), datetime(2030, 1, 1)).map(lambda date: date.replace(microsecond=0)),
        "text": TEXTS | TEXTS | st.sampled_from(["<br>", " "]),
    }
)
FIRST = {"review_id": "r", "user_id": "u", "item_id": "i", "rating": 4.0, "date": datetime(2020, 1, 1), "text": "Hi"}


@pytest.mark.slow
@pytest.mark.parametrize("way", SAVERS)
@settings(max_examples=25)
@given(data=st.data(), rows=st.lists(ROWS, max_size=8), compress=st.sampled_from([bytes, *COMPRESSORS.values()]))
def test_a_saved_table_reads_back(tmp_path_factory, way, data, rows, compress):
    order = data.draw(st.permutations(list(FIRST)))
    rows = [{name: row[name] for name in order} for row in [FIRST, *rows]]
    if way == "workbook":  # XML turns CRLF into LF.
        rows = [row | {"text": row["text"].replace("\r", "")} for row in rows]
    path = tmp_path_factory.getbasetemp() / "saved"
    path.write_bytes(compress(SAVERS[way](rows)))
    result = read(path, batch_bytes=data.draw(st.sampled_from([50, 8 << 20])), max_rejects=1)

    plain = {"split": None, "presplit": False, "text_parts": None, "name_of_item": None}
    usable = [row | plain | ({} if "x" in row["text"] else {"text": None}) for row in rows[1:]]
    usable = [row for row in usable if row["text"] or row["rating"] is not None]
    assert result.content[1:] == usable
    empty = [row for row in rows if {str(value).strip() for value in row.values()} <= {"", "None"}]
    assert len(rows) - len(empty) <= len(result.records) + len(result.rejects) <= len(rows)
    assert records_from_dicts(rows, InputOptions()).records.drop_columns(list(PROVENANCE)).to_pylist() == result.content


@pytest.mark.slow
def test_damaged_files_lose_no_row_and_raise_nothing_unexpected(tmp_path: Path):
    outcomes = {run_case(seed, tmp_path / "case") for seed in range(150)}
    assert outcomes == {"read", "read with rejects", "refused"}
