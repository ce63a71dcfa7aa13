"""What is new, through `run`: against a trained model, on a grown input, and in a dated input's last month."""

import contextlib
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
from trainer.folder.reading import ENCODED_FILE, ModelFolder
from trainer.labelling import problems
from trainer.labelling.new_problems import BASELINE_FILE
from trainer.labelling.pool import text_keys
from trainer.labelling.stored_embedder import stored_vectors
from trainer.novelty.fingerprints import Fingerprints
from trainer.opinions import reading
from trainer.opinions.encoder import Encoder
from trainer.opinions.kinds import KindHead
from trainer.opinions.network import Network
from trainer.opinions.problem_file import Problem, parse_problems
from trainer.reporting.analysis import new_findings
from trainer.tone.model import ToneModel

EARLIER = planted_reviews(700, without=["price"])
PLANTED = 24


def stating(truth, count, seed):
    reviews = planted_reviews(20 * count, seed)
    return reviews.filter(pc.field("stated") == truth)[:count]


FAULT = stating("price", PLANTED, seed=2)
MONTH = pa.concat_tables([planted_reviews(300, seed=1, without=["price"]), FAULT])
GROWN = pa.concat_tables([EARLIER, MONTH])


def findings(out, kind):
    found = json.loads((out / "report-findings.json").read_text())["findings"]
    return [finding for finding in found if finding["kind"] == kind]


def run(reviews, out, *flags):
    pq.write_table(reviews, source := out.parent / "reviews.parquet")
    assert call("run", "--input", source, "--output", out, *flags) == 0
    return out


def printed_entry(capsys):
    said = capsys.readouterr().err
    (entry,) = parse_problems(said[said.index("[[problem]]") : said.rindex("]\n") + 1].encode(), "")
    return entry


def discovers_nothing(*_, **__):
    """As where the fault is too small for discovery."""
    return []


@contextlib.contextmanager
def as_if_large():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reading, "SMALL_BYTES", 0)
        patch.setattr(reading, "SAMPLE_BYTES", 10_000)
        yield


@pytest.fixture(scope="module")
def student_run(planted_encoder, tmp_path_factory):
    """It has met no word of the fault, not even in praise."""
    is_about_price = pc.match_substring_regex(EARLIER["text"], "(?i)price|fee|subscription")
    with as_if_large():
        return run(
            EARLIER.filter(pc.invert(is_about_price)),
            tmp_path_factory.mktemp("student") / "out",
            "--embedding",
            planted_encoder,
            *QUICK,
        )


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

    entry = printed_entry(capsys)
    assert entry.name == new["problem"]
    assert set(entry.examples) <= set(FAULT["text"].to_pylist())


@pytest.mark.parametrize("is_rerun", [False, True])
def test_a_redacted_name_has_no_rare_word(is_rerun, out, planted_encoder, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(problems, "discover", discovers_nothing)
    rows = MONTH.to_pylist()
    for number, row in enumerate(rows[-PLANTED:]):
        row["text"] = row["text"].replace(" ", f" zork{chr(ord('a') + number)} ", 1)
    if is_rerun:
        grown = pa.Table.from_pylist([*EARLIER.to_pylist(), *rows])
        report = run(grown, out, "--embedding", planted_encoder, *QUICK, "--overwrite", "--redact")
    else:
        report = run(pa.Table.from_pylist(rows), tmp_path / "month", "--trained", out / "model", "--redact")
    assert len(findings(report, "new_problem")) == 1
    assert not findings(report, "problem_change")
    assert "zork" not in (report / "report-findings.json").read_text() + (report / "report.html").read_text()
    assert "zork" not in capsys.readouterr().err.partition("Writing the report")[2]


def test_a_grown_input_reports_the_problem_and_its_entry_keeps_it_new(out, planted_encoder, monkeypatch, capsys):
    monkeypatch.setattr(problems, "discover", discovers_nothing)
    kept, flags = listed(out), ["--embedding", planted_encoder, *QUICK, "--overwrite"]
    assert not findings(out, "new_problem")
    run(GROWN, out, *flags)
    (new,) = findings(out, "new_problem")
    entry = printed_entry(capsys)
    assert (new["problem"], new["found"], new["of"]) == (entry.name, pytest.approx(PLANTED, abs=3), len(MONTH))
    assert set(entry.examples) <= set(FAULT["text"].to_pylist())
    assert listed(out) == kept

    save(out, [*kept, Problem("Too dear", entry.examples)])
    run(GROWN, out, *flags)
    assert truths_of(out)["Too dear"] == "price"
    assert [finding["problem"] for finding in findings(out, "new_problem")] == ["Too dear"]
    assert "[[problem]]" not in capsys.readouterr().err


def test_a_new_subject_that_is_no_plain_complaint_is_no_new_problem(first_run, tmp_path, monkeypatch):
    monkeypatch.setattr(KindHead, "states_problem", lambda _, vectors: np.full(len(vectors), 0.5))
    assert not findings(run(MONTH, tmp_path / "month", "--trained", first_run / "model"), "new_problem")


def test_a_fault_of_the_last_month_is_new_at_the_first_run(planted_encoder, tmp_path):
    first = datetime.date(2024, 1, 1)
    days = [row % 150 for row in range(len(EARLIER))] + [150 + row % 30 for row in range(len(MONTH))]
    dates = pa.array([first + datetime.timedelta(day) for day in days])
    dated = GROWN.append_column("date", dates)
    out = run(dated, tmp_path / "out", "--embedding", planted_encoder, *QUICK)
    (new,) = findings(out, "new_problem")
    assert (truths_of(out)[new["problem"]], new["since"]) == ("price", "2024-05-30")


@pytest.mark.parametrize("name", [BASELINE_FILE, ENCODED_FILE])
def test_what_the_search_keeps_has_no_text_and_loses_a_forgotten_user(name, student_run, tmp_path):
    model = Path(shutil.copytree(student_run / "model", tmp_path / "model"))
    before = pq.read_table(model / name)
    assert {field.name for field in before.schema if "string" in str(field.type)} <= {"user_id", "language"}
    (tmp_path / "users.txt").write_text(user := before["user_id"][0].as_py())
    assert call("history", "--model", model, "--forget", tmp_path / "users.txt") == 0
    assert len(pq.read_table(model / name)) == len(before) - 1
    assert not naming(model, user)


def test_a_model_with_a_student_finds_a_fault_in_words_that_it_never_met(student_run, tmp_path, monkeypatch, capsys):
    assert not ModelFolder(str(student_run / "model")).embeds_with_encoder
    monkeypatch.setattr(Encoder, "fetch", None)
    report = run(MONTH, tmp_path / "month", "--trained", student_run / "model")
    (new,) = findings(report, "new_problem")
    assert PLANTED / 2 <= new["found"] <= PLANTED  # The student passes over those that it takes for praise.
    assert set(printed_entry(capsys).examples) <= set(FAULT["text"].to_pylist())


def test_a_rerun_with_a_student_finds_it_and_reads_no_clause_twice(student_run, planted_encoder, tmp_path, monkeypatch):
    out = Path(shutil.copytree(student_run, tmp_path / "out"))
    stored = stored_vectors(ModelFolder(str(out / "model")))["text_key"].to_numpy()
    read_texts, read = [], Network.read
    monkeypatch.setattr(Network, "read", lambda network, *given: read_texts.extend(given[0]) or read(network, *given))
    monkeypatch.setattr(problems, "discover", discovers_nothing)
    with as_if_large():
        run(GROWN, out, "--embedding", planted_encoder, *QUICK, "--overwrite")
    assert [finding["found"] for finding in findings(out, "new_problem")] == [pytest.approx(PLANTED, abs=3)]
    clauses = [text for text in read_texts if text.endswith(".")]  # The rest are names.
    assert len(clauses) == len(set(clauses)) > 0
    assert not np.isin(text_keys(clauses), stored).any()


def test_the_baseline_counts_what_the_sentence_rows_do(planted_encoder, tmp_path, monkeypatch):
    def with_some_praised(model, clauses, *_):
        return np.array([0.9 if "again" in text else -0.9 for text in clauses.texts.to_pylist()], np.float32)

    monkeypatch.setattr(ToneModel, "of_answers", with_some_praised)
    out = run(EARLIER[:300], tmp_path / "out", "--embedding", planted_encoder, *QUICK)
    folder, rows = ModelFolder(str(out / "model")), pq.read_table(out / "sentences")
    baseline = Fingerprints.of_table(folder.read_table(BASELINE_FILE), len(folder.problem_names))
    assert baseline.problems.sum() == len(pc.list_flatten(rows["problems"])) > 0
