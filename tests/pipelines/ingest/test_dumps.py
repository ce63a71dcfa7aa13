"""The public dumps are read with no flags."""

from datetime import datetime
from pathlib import Path

import pytest

from tests.pipelines.ingest.saving import COMPRESSORS, read

FIXTURES = Path(__file__).parent / "fixtures"
DUMPS = {
    "yelp_academic_dataset_review.json": [
        ("-bbbbbbbbbbbbbbbbbbb_1", "cccccccccccccccccccc_1", 4, "2016-03-09 18:30:05", "Good soup.\n\nSlow service."),
        ("-bbbbbbbbbbbbbbbbbbb_2", "cccccccccccccccccccc_1", 1, "2018-07-07 22:09:11", "Cold tea."),
    ],
    "amazon_2014.json": [
        ("A0000000000001", "0000012345", 5, "2009-09-13", "Sturdy\nThe strap holds well."),
        ("A0000000000002", "0000012345", 2, "2014-01-01", "Weak\nIt didn't last."),
    ],
    "amazon_2018.json": [
        ("A0000000000003", "B000000001", 5, "2018-01-02", None),
        ("A0000000000004", "B000000001", 4, "2018-01-01", "Cosy\nWarm and soft."),
    ],
    "amazon_2023.jsonl": [
        ("A" * 27 + "1", "B000PARENT", 3, "2020-05-05 14:08:48.923", "So-so\nSmells fine.<br />Leaks a little."),
        ("A" * 27 + "2", "B000PARENT", 5, "2000-01-01", "Yes\nJust right."),
    ],
    "amazon_us.tsv": [
        ("101", "B000000003", 4, "2015-08-31", 'Good\n"Non-stick is a stretch'),
        ("102", "B000000003", 2, "2015-08-30", 'Small\nMore like 10"'),
    ],
    "fine_food.csv": [
        ("A0000000000005", "B000000002", 5, "2011-04-27", 'Fresh\nCrisp, salty and "light".<br />Will reorder.'),
        ("#oc-R0000000000001", "0006641040", 1, "2012-09-07", "Stale\nArrived stale."),
    ],
    "imdb.dev.txt.ss": [
        ("ur0000001/", "\\tt0000001", 8, None, "a slow start . <sssss> dr. no would `` approve '' . "),
        ("ur0000002/", "\\tt0000001", 10, None, '" superb'),
    ],
}


@pytest.mark.parametrize("compress", [bytes, COMPRESSORS["gzip"]], ids=["plain", "gzip"])
@pytest.mark.parametrize("name", DUMPS)
def test_a_dump_gives_its_reviews(save, name, compress):
    records = read(save(compress((FIXTURES / name).read_bytes()), name)).records
    assert [(row["user_id"], row["item_id"], row["rating"], row["date"], row["text"]) for row in records] == [
        (user, item, rating, date and datetime.fromisoformat(date), text)
        for user, item, rating, date, text in DUMPS[name]
    ]
    assert {row["presplit"] for row in records} == {name.endswith(".ss")}


def test_a_row_with_no_text_is_not_scored_and_keeps_its_place_and_record():
    path = FIXTURES / "amazon_2018.json"
    raw = path.read_text().splitlines()[0]
    assert read(path, purpose="scoring").rejects == [
        {"file": str(path), "position": "line 1", "reason": "no text", "raw": raw}
    ]


@pytest.mark.parametrize(
    ("name", "split"),
    [("yelp-2013-seg-20-20.train.ss", "train"), ("test/dev.txt", "dev"), ("test.ss.gz", "test"), ("latest.ss", None)],
)
def test_a_tang_files_name_gives_its_split(save, name, split):
    assert read(save("u\t\tp\t\t3\t\tfine . <sssss> so so .\n", name)).column("split") == [split]


def test_a_tang_line_with_too_few_fields_is_rejected(save):
    result = read(save("u\t\t3\n\nu\t\tp\t\t3\t\ta\t\tb\n\t\tp\t\t4\t\tc\n"))
    assert [(row["user_id"], row["text"]) for row in result.records] == [("u", "a\t\tb"), (None, "c")]
    assert result.reasons == ["wrong number of fields"]
