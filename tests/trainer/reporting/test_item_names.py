"""Items by their names. All reviews are synthetic."""

import pyarrow as pa
import pytest

from pipelines.ingest.options import InputOptions
from pipelines.ingest.read import records_from_dicts
from pipelines.selection.ledger import ledger_of, repeat_keys
from pipelines.selection.repeats import DUPLICATE, find_repeats
from tests.trainer.reporting.reports import make_report, text_of
from trainer.reporting.analysis.item_names import item_labels, item_names
from trainer.reporting.files import ReportFiles

NAMES = {"101": "=Harbour Inn", "102": "Grand", "103": "Grand", "104": None}


def test_an_item_has_its_commonest_name_in_any_order_of_rows():
    rows = [("1", "Old"), ("1", "New"), ("1", "Old"), ("1", None), ("2", "B"), ("2", "A"), ("3", None), (None, "X")]
    for order in (rows, rows[::-1]):
        table = pa.table(list(zip(*order, strict=True)), names=["item_id", "name_of_item"])
        assert item_names([table[:3], table[3:]]) == {"1": "Old", "2": "A"}


def test_items_that_would_look_alike_get_their_ids():
    long = "A name that is far too long to be shown in any table of the page, "
    names = {"1": "Grand", "2": "GRAND", "3": "Inn", "4": "5", "6": f"{long}red", "7": f"{long}blue"}
    labels = item_labels(list("1234567"), names)
    assert labels[:5] == ["Grand (1)", "GRAND (2)", "Inn", "5 (4)", "5"]
    assert [label[-5:] for label in labels[5:]] == ["… (6)", "… (7)"]


@pytest.mark.parametrize(
    ("first", "second"),
    [({"item_name": "Inn"}, {"item_name": "Lodge"}), ({"pros": "Pool", "cons": None}, {"pros": None, "cons": "Pool"})],
)
def test_which_of_two_repeats_stays_does_not_depend_on_their_order(first, second):
    review = {"user_id": "ann", "item_id": "1", "item_name": None, "pros": "Bed", "cons": None}

    def dropped(*changes):
        options = InputOptions(columns={"text": "pros+cons"})
        records = records_from_dicts([review | change for change in changes], options).records
        marked = find_repeats(repeat_keys(ledger_of(records), records, 0)).to_pylist()
        return [changes[row["row"]] for row in marked if row["mark"] == DUPLICATE]

    assert dropped(first, second) == dropped(second, first) != []


def test_the_page_and_its_files_show_names_and_keep_ids(preprocess, tmp_path):
    rows = [
        {
            **{"item_id": item, "item_name": name, "rating": 1 + night % 2 + 3 * (item != "103")},
            "text": f"The room was {'filthy' if item == '103' else 'lovely'} on night {night}.",
        }
        for item, name in NAMES.items()
        for night in range(30)
    ]
    report = make_report(preprocess(rows, "--aspects", "hotel"), tmp_path)
    assert [(row["item_id"], row["item_name"]) for row in report.csv] == [
        *(("101", "'=Harbour Inn"), ("102", "Grand"), ("103", "Grand"), ("104", ""))
    ]
    assert [row[1] for row in report.data["tables"][0]["rows"][1:]] == [
        "=Harbour Inn",
        "Grand (102)",
        "Grand (103)",
        "104",
    ]
    spot = next(finding for finding in report.findings if finding["kind"] == "weak_spot")
    assert (spot["item"], spot["item_name"]) == ("103", "Grand")
    assert spot["text"].startswith("Item “Grand (103)”")
    assert spot["text"] in report.facts
    assert "Grand (103)" in text_of(report.card("weak-spots"))
    report.path.unlink()
    ReportFiles(str(report.path)).check_writable()  # The sheets are still known for the report's own.
