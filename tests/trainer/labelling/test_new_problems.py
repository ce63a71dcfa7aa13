"""What is new, through `run`: against a trained model, on a grown input, and in a dated input's last month."""

import datetime
import json
import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from tests.pipelines.scoring.test_history import contents, naming
from tests.trainer.labelling.planted_input import planted_reviews
from tests.trainer.labelling.test_problems_in_use import QUICK, call, listed, save, truths_of
from trainer.folder.reading import ModelFolder
from trainer.labelling import problems
from trainer.labelling.new_problems import BASELINE_FILE
from trainer.novelty import search
from trainer.novelty.fingerprints import Fingerprints
from trainer.opinions import reading
from trainer.opinions.encoder import Encoder
from trainer.opinions.problem_file import Problem, parse_problems
from trainer.reporting.analysis import new_findings
from trainer.tone.model import ToneModel

EARLIER = planted_reviews(700, without=["price"])
PLANTED = 24


def stating(truth, count, seed):
    reviews = planted_reviews(20 * count, seed)
    return reviews.filter(pc.field("stated") == truth)[:count]


MONTH = pa.concat_tables([planted_reviews(300, seed=1, without=["price"]), stating("price", PLANTED, seed=2)])


def findings(out, kind):
    found = json.loads((out / "report-findings.json").read_text())["findings"]
    return [finding for finding in found if finding["kind"] == kind]


def run(reviews, out, *flags):
    pq.write_table(reviews, source := out.parent / "reviews.parquet")
    assert call("run", "--input", source, "--output", out, *flags) == 0
    return out


@pytest.fixture(scope="module")
def first_run(planted_encoder, tmp_path_factory):
    return run(EARLIER, tmp_path_factory.mktemp("new") / "out", "--embedding", planted_encoder, *QUICK)


@pytest.fixture
def out(first_run, tmp_path):
    return Path(shutil.copytree(first_run, tmp_path / "out"))


def test_a_trained_model_reports_a_new_problem_and_a_rise(first_run, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(Encoder, "fetch", None)
    before, clause_sets, make = contents(first_run / "model"), [], new_findings._of_unlisted
    monkeypatch.setattr(new_findings, "_of_unlisted", lambda *given: clause_sets.append(given[0]) or make(*given))
    month = pa.concat_tables([MONTH, stating("login", 120, seed=3)])
    report = run(month, tmp_path / "month", "--trained", first_run / "model")

    (new,) = findings(report, "new_problem")
    assert (new["found"], new["of"], new["before"]) == (pytest.approx(PLANTED, abs=3), len(month), 0)
    assert len(set(clause_sets[0].reviews)) == new["found"]
    rises = [change["problem"] for change in findings(report, "problem_change") if change["value"] > 0]
    assert {truths_of(first_run)[name] for name in rises} == {"login"}
    assert contents(first_run / "model") == before

    said = capsys.readouterr().err
    (entry,) = parse_problems(said[said.index("[[problem]]") : said.rindex("]\n") + 1].encode(), "")
    assert entry.name == new["problem"]
    assert set(entry.examples) <= set(stating("price", PLANTED, seed=2)["text"].to_pylist())


def test_a_redacted_name_has_no_rare_word(first_run, tmp_path, capsys):
    rows = MONTH.to_pylist()
    for number, row in enumerate(rows[-PLANTED:]):
        row["text"] = row["text"].replace(" ", f" zork{chr(ord('a') + number)} ", 1)
    report = run(pa.Table.from_pylist(rows), tmp_path / "month", "--trained", first_run / "model", "--redact")
    assert len(findings(report, "new_problem")) == 1
    assert not findings(report, "problem_change")
    assert "zork" not in (report / "report-findings.json").read_text() + (report / "report.html").read_text()
    assert "zork" not in capsys.readouterr().err.partition("Writing the report")[2]


def test_a_grown_input_gains_the_problem_and_a_rename_keeps_it_new(out, planted_encoder, monkeypatch):
    monkeypatch.setattr(problems, "discover", lambda *_: [])  # As where the fault is too small for it.
    kept, flags = listed(out), ["--embedding", planted_encoder, *QUICK, "--overwrite"]
    assert not findings(out, "new_problem")
    run(grown := pa.concat_tables([EARLIER, MONTH]), out, *flags)
    *others, added = listed(out)
    assert (others, truths_of(out)[added.name]) == (kept, "price")
    (new,) = findings(out, "new_problem")
    assert (new["problem"], new["of"]) == (added.name, len(MONTH))

    save(out, [*kept, Problem("Too dear", added.examples)])
    run(grown, out, *flags)
    assert [finding["problem"] for finding in findings(out, "new_problem")] == ["Too dear"]


def test_a_fault_of_the_last_month_is_new_at_the_first_run(planted_encoder, tmp_path):
    first = datetime.date(2024, 1, 1)
    days = [row % 150 for row in range(len(EARLIER))] + [150 + row % 30 for row in range(len(MONTH))]
    dates = pa.array([first + datetime.timedelta(day) for day in days])
    dated = pa.concat_tables([EARLIER, MONTH]).append_column("date", dates)
    out = run(dated, tmp_path / "out", "--embedding", planted_encoder, *QUICK)
    (new,) = findings(out, "new_problem")
    assert (truths_of(out)[new["problem"]], new["since"]) == ("price", "2024-05-30")


def test_the_baseline_has_no_text_and_loses_a_forgotten_user(out, tmp_path):
    user, baseline = EARLIER["user_id"][0].as_py(), out / "model" / BASELINE_FILE
    before = pq.read_table(baseline)
    assert [field.name for field in before.schema if "string" in str(field.type)] == ["user_id", "language"]
    (tmp_path / "users.txt").write_text(user)
    assert call("history", "--model", out / "model", "--forget", tmp_path / "users.txt") == 0
    assert len(pq.read_table(baseline)) == len(before) - 1
    assert not naming(out / "model", user)


def test_a_student_finds_a_fault_by_its_word(out, planted_encoder, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "SMALL_BYTES", 0)
    shutil.rmtree(out / "model/opinions")
    run(EARLIER, out, "--embedding", planted_encoder, *QUICK, "--overwrite")
    assert not ModelFolder(str(out / "model")).has_encoder
    monkeypatch.setattr(search, "find_groups", lambda *_: [])  # As where it scatters the fault's clauses.
    rows = MONTH.to_pylist()[:-PLANTED]
    complaints = [row for row in rows if row["stated"] in ("late", "battery", "login")]
    for row in complaints[:30]:
        row["text"] = row["text"].replace(" ", " wasps ", 1)
    report = run(pa.Table.from_pylist(rows), tmp_path / "month", "--trained", out / "model")
    assert [finding["found"] for finding in findings(report, "new_problem")] == [pytest.approx(30, abs=2)]


def test_the_baseline_counts_what_the_sentence_rows_do(planted_encoder, tmp_path, monkeypatch):
    def with_some_praised(model, clauses, *_):
        return np.array([0.9 if "again" in text else -0.9 for text in clauses.texts.to_pylist()], np.float32)

    monkeypatch.setattr(ToneModel, "of_answers", with_some_praised)
    out = run(EARLIER[:300], tmp_path / "out", "--embedding", planted_encoder, *QUICK)
    folder, rows = ModelFolder(str(out / "model")), pq.read_table(out / "sentences")
    baseline = Fingerprints.of_table(folder.read_table(BASELINE_FILE), len(folder.problem_names))
    assert baseline.problems.sum() == len(pc.list_flatten(rows["problems"])) > 0
