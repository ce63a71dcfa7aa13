"""Copies, placeholders and far-off dates, from the input to the report and on to scoring."""

import contextlib
import io
import json
import random
from datetime import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipelines import run
from pipelines.copies import transforms
from pipelines.ingest import tasks
from pipelines.scoring import Predictor
from schemas.dataset import Dataset
from tests.pipelines.launch.commands import content
from trainer.tone import fitting

PASTED = "Boycott this place, the coffee is an insult! Paste this message everywhere."
SITE_NAME = "Ein Besucher"
REMARKS = [(5, "The coffee was lovely."), (4, "Very good cake."), (5, "Kind staff."), (1, "The staff were rude.")]


def review(number, rating, text, user=None, date=None):
    date = date or datetime(2024, 1 + number % 7, 1 + number % 27)
    return {"user_id": user or f"u{number}", "rating": rating, "date": date, "text": text}


def visit(number, **fields):
    rating, remark = REMARKS[number % 4]
    return review(number, rating, f"Visit {number}. {remark}", **fields)


ROWS = [
    *(visit(number) for number in range(240)),
    *(visit(number, user=SITE_NAME) for number in range(240, 320)),
    *(visit(number, date=datetime(2099, 1, 1)) for number in range(320, 328)),
    *(review(number, 1 + number % 5, "Kein Text") for number in range(400, 450)),
    *(
        review(number, 1, f"{PASTED} #{number}" if number % 2 else PASTED, date=datetime(2024, 7, 25))
        for number in range(500, 560)
    ),
    review(600, 4, "☐ Vile coffee\n☑ Good cake"),
]


def run_on(folder, *flags):
    """What the terminal shows."""
    with contextlib.redirect_stdout(shown := io.StringIO()), contextlib.redirect_stderr(shown):
        run.main([*map(str, ["--input", folder.parent / "reviews.parquet", "--output", folder, *flags])])
    return shown.getvalue()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cafe")
    pq.write_table(pa.Table.from_pylist(ROWS), folder / "reviews.parquet")
    (folder / "seeds.toml").write_text('[aspects]\ncoffee = ["coffee"]\nstaff = ["staff"]\ncake = ["cake"]')
    return folder


@pytest.fixture(scope="module")
def runs(folder):
    """By output folder, what the terminal showed."""
    first = run_on(folder / "first", "--aspects", folder / "seeds.toml", "--model", "majority", "--pretrained", "none")
    return {"first": first, "again": run_on(folder / "again", "--trained", folder / "first/model")}


@pytest.mark.parametrize("name", ["first", "again"])
def test_copies_are_kept_and_named_and_decide_no_finding(name, runs, folder):
    reviews = pq.read_table(folder / name / "dataset/reviews").to_pylist()
    pasted = [row for row in reviews if row["text"].startswith(PASTED)]
    assert len(pasted) == 60
    assert [row for row in reviews if row["copy_of"]] == [row for row in pasted if row["copy_of"]]
    assert sum(row["copy_of"] is None for row in pasted) == 1
    assert "Pasted copies of another review: 59." in runs[name]
    assert "Boycott this place" in runs[name]
    page = (folder / name / "report.html").read_text()
    assert 'Pasted copies of another review: <a href="#row-counts">59</a>' in page
    findings = json.loads((folder / name / "report-findings.json").read_text())["findings"]
    assert [(found["kind"], found["aspect"]) for found in findings if found["kind"] in ("fix_first", "change")] == [
        ("fix_first", "staff")
    ]


@pytest.mark.parametrize("name", ["first", "again"])
def test_placeholders_are_set_aside_and_named(name, runs, folder):
    manifest = Dataset(str(folder / name / "dataset")).manifest
    assert manifest["counts"] == {
        "read": 439,
        "kept": 389,
        "rating_only": 50,
        "duplicates": 0,
        "filtered": 0,
        "rejected": 0,
    }
    assert manifest["remarks"] == {"unreadable_dates": 8, "tick_boxes": 1}
    page = (folder / name / "report.html").read_text()
    for named in (f"not as users: '{SITE_NAME}' (80)", "no text: 'Kein Text' (50)", "unreadable: '2099' (8)"):
        assert named in runs[name]
    assert "Kein Text" in page
    assert "1 Jan 2024 to 27 Jul 2024" in page


def test_tone_learns_from_a_pasted_text_once(runs, folder):
    sample = fitting._sample(Dataset(str(folder / "first/dataset")), 1_000_000, "text")
    assert sum(text.startswith(PASTED) for text in sample["text"].to_pylist()) == 1


def test_scoring_reads_as_training_did(runs, folder):
    predictor = Predictor.load(folder / "first/model")
    rows = [visit(1, user=SITE_NAME, date=datetime(2099, 5, 5)), review(2, 3, "Kein Text"), ROWS[-1]]
    predictions = predictor.predict(pa.Table.from_pylist(rows)).to_pylist()
    assert [row["user_id"] for row in predictions] == [None, "u2", "u600"]
    assert [row["predicted_rating"] is None for row in predictions] == [False, True, False]
    sentences = predictor.sentences([rows[0], rows[2]])
    assert sentences[0]["date"] is None
    assert sentences[-1]["text"] == "Good cake"


def test_order_and_layout_change_nothing(runs, folder, preprocess, tmp_path, monkeypatch):
    shuffled = pa.Table.from_pylist(random.Random(0).sample(ROWS, len(ROWS)))
    for number in range(5):
        pq.write_table(shuffled.slice(number * 90, 90), tmp_path / f"{number}.parquet")
    monkeypatch.setattr(tasks, "_MB", 500)
    scattered = preprocess(tmp_path, "--aspects", folder / "seeds.toml")
    assert len(scattered.shards("train")) > 1
    assert content(scattered.path) == content(folder / "first/dataset")


def test_copies_lend_no_keyword_and_no_topic(preprocess):
    pasted = "The parking fee is a scam, and the parking lot is a swamp. Blame the STAFF, the lazy STAFF."
    rows = [*ROWS[:240], *(review(number, 1, pasted) for number in range(300, 600))]
    aspects = preprocess(rows, "--aspects", "discover").aspects
    assert "staff" in json.dumps(aspects["aspects"])
    assert "parking" not in json.dumps(aspects)


def test_a_lost_answer_fails_the_run():
    part = transforms._Part("chunk", parts=2, rows=pa.table({"key": [1]}))
    with pytest.raises(RuntimeError, match="answers about copies"):
        transforms._gather("chunk", [part])
