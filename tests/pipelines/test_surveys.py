"""Surveys, from a file to the report. All answers are synthetic."""

import contextlib
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import csv

from pipelines.scoring import Predictor
from schemas.tables import NEUTRAL
from tests.pipelines.test_sentences import ORDER, palate

IMPROVE = "What should we improve?"
WISHES = ["It would be great if the {} were clearer.", "Better {} would be nice.", "The {}", "Kindly improve the {}."]


def run(folder, columns, *flags):
    """What the run says."""
    csv.write_csv(pa.table(columns), folder / "in.csv")
    (folder / "seeds.toml").write_text('[aspects]\nslides = ["slides"]\nroom = ["room"]\nteacher = ["teacher"]')
    flags = ("--input", folder / "in.csv", "--output", folder, "--aspects", folder / "seeds.toml", *flags)
    with contextlib.redirect_stderr(io.StringIO()) as said:
        assert palate("run", *flags, "--pretrained", "none") == 0
    return said.getvalue()


def findings(folder, kind):
    listed = json.loads((folder / "report-findings.json").read_text("utf-8"))["findings"]
    return [finding for finding in listed if finding["kind"] == kind]


@pytest.mark.slow
def test_the_wishes_of_a_single_open_question_are_the_thing_to_fix(tmp_path):
    answers = [wish.format(f"slides of week {week}") for wish in WISHES for week in range(3)]
    said = run(tmp_path, {IMPROVE: [*answers, "Nothing, the room was lovely.", "All good, keep it up"]})
    assert f"Answers to {IMPROVE!r} count as complaints (from its wording)." in said
    assert [finding["aspect"] for finding in findings(tmp_path, "fix_first")] == ["slides"]
    assert not findings(tmp_path, "praise")
    assert '<q dir="auto">It would be great if the slides' in (tmp_path / "report.html").read_text("utf-8")
    assert set(pq.read_table(tmp_path / "sentences")["question"].to_pylist()) == {None}
    predictor = Predictor.load(tmp_path / "model")
    for key in (IMPROVE, "text"):
        (row,) = predictor.sentences([{key: "The room"}])
        assert (row["question"], row["tone"] <= -NEUTRAL) == (None, True)


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    """Only the flag tells what Q2 asks."""
    folder, weeks = tmp_path_factory.mktemp("survey"), range(24)
    columns = {
        "pros": [f"The teacher of week {week}" if week % 4 else None for week in weeks],
        "Q2": [f"The slides of week {week}. Room {week}." for week in weeks],
    }
    return folder, run(folder, columns, "--columns", "text=pros+Q2,complaints=Q2")


def test_a_row_names_its_question_and_has_its_tone(survey):
    folder, said = survey
    assert "Answers to 'Q2' count as complaints (as --columns says)." in said
    rows = pq.read_table(folder / "sentences").to_pylist()
    found = {(row["question"], *row["aspects"], round(row["tone"])) for row in rows}
    assert found == {("pros", "teacher", 1), ("Q2", "slides", -1), ("Q2", "room", -1)}


def test_every_way_to_sentence_rows_gives_the_same(survey):
    folder, _ = survey
    rows, source = pq.read_table(folder / "sentences").sort_by(ORDER), ("--input", folder / "in.csv")
    assert palate("score", *source, "--model", folder / "model", "--output", folder / "scores") == 0
    assert palate("run", *source, "--trained", folder / "model", "--output", folder / "again") == 0
    for other in ("scores", "again"):
        assert pq.read_table(folder / other / "sentences").sort_by(ORDER).equals(rows)
    predictor = Predictor.load(folder / "model")
    assert predictor.sentences(csv.read_csv(folder / "in.csv")).sort_by(ORDER).equals(rows)
    assert [(row["question"], round(row["tone"])) for row in predictor.sentences([{"Q2": "Room 1."}])] == [("Q2", -1)]
    assert [(row["question"], round(row["tone"])) for row in predictor.sentences([{"text": "Room 1."}])] == [(None, 0)]


def test_scoring_may_overrule_a_stored_leaning(survey):
    folder, _ = survey
    flags = ["--model", folder / "model", "--output", folder / "neutral", "--columns", "neutral=Q2"]
    assert palate("score", "--input", folder / "in.csv", *flags) == 0
    rows = pq.read_table(folder / "neutral/sentences").to_pylist()
    assert {(row["question"], round(row["tone"])) for row in rows} == {("pros", 1), ("Q2", 0)}
