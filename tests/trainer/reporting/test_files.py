import base64
import json

import pytest

from schemas import storage
from schemas.cli import exit_status
from schemas.errors import UserError
from schemas.folder import checksum
from tests.trainer import datasets
from tests.trainer.reporting.reports import write_dataset
from trainer.fitting import train
from trainer.report import main
from trainer.reporting.files import CONTRADICTIONS, FINDINGS, GROUPS, ITEMS, ReportFiles
from trainer.reporting.rendering.spreadsheet import header, to_csv
from trainer.reporting.run import current_facts
from trainer.reporting.settings import ReportSettings

CSV, NEWER_CSV = (to_csv(["item_id", *header([aspect])], []) for aspect in ("food", "drink"))


@pytest.fixture(scope="module")
def model(small_dataset, tmp_path_factory):
    path = str(tmp_path_factory.mktemp("majority"))
    train(small_dataset.path, path, datasets.tiny_settings("majority"))
    return path


@pytest.fixture
def page(tmp_path):
    ReportFiles(path := str(tmp_path / "report.html")).write("source", ["A fact."], "<p>", {ITEMS: CSV})
    return path


@pytest.mark.parametrize("is_remote", [False, True])
def test_a_rerun_can_tell_that_the_page_is_current(is_remote, small_dataset, model, request, capsys):
    folder = request.getfixturevalue("gcs" if is_remote else "tmp_path")
    paths = small_dataset.path, model, f"{folder}/new/report.html"
    flags = [f"--{name}={path}" for name, path in zip(("data", "model", "output"), paths, strict=True)]
    assert current_facts(*paths, ReportSettings()) is None
    assert exit_status(main, flags) == 0
    assert current_facts(*paths, ReportSettings()) == capsys.readouterr().out.splitlines()[:-1]
    assert current_facts(*paths, ReportSettings(redact=True)) is None
    assert exit_status(main, [*flags, "--redact"]) == 2
    assert "--redact was off, now on.\nAdd --overwrite" in capsys.readouterr().err
    assert exit_status(main, [*flags, "--redact", "--overwrite"]) == 0
    assert current_facts(*paths, ReportSettings(redact=True))
    assert list(storage.list_files(f"{folder}/new")) == [
        *(f"report-{part}" for part in (CONTRADICTIONS, FINDINGS, ITEMS)),
        "report.html",
    ]


def test_a_model_of_another_dataset_is_refused(model, tmp_path, capsys):
    other = write_dataset(tmp_path / "other", datasets.synthetic_reviews(20))
    assert exit_status(main, ["--data", other.path, "--model", model, "--output", str(tmp_path / "report.html")]) == 2
    assert "trained on another dataset" in capsys.readouterr().err
    assert not (tmp_path / "report.html").exists()


@pytest.mark.parametrize("name", ["report.html", "report-items.csv", "report-findings.json"])
def test_a_file_that_is_not_ours_is_never_replaced(name, tmp_path):
    (tmp_path / name).write_text("mine")
    with pytest.raises(UserError, match=f"{name} is in the way"):
        ReportFiles(str(tmp_path / "report.html")).check_free(overwrite=True)


def test_nor_is_a_csv_that_was_edited(page, tmp_path):
    (tmp_path / "report-items.csv").write_bytes(CSV + b"my notes")
    with pytest.raises(UserError, match=r"items.csv has been edited.*not even --overwrite.*Rename it"):
        ReportFiles(page).check_free(overwrite=True)


def test_a_csv_whose_page_is_gone_goes_only_with_overwrite(page):
    storage.remove([page])
    ReportFiles(page).check_free(overwrite=True)
    with pytest.raises(UserError, match="--overwrite"):
        ReportFiles(page).check_free(overwrite=False)


def test_a_csv_whose_page_is_gone_is_kept_unless_nothing_would_be_lost(page, tmp_path, capsys):
    for content in (CSV, CSV + b"my notes", CSV + b"more notes"):
        storage.remove([page])
        (tmp_path / "report-items.csv").write_bytes(content)
        ReportFiles(page).write("source", [], "<p>", {ITEMS: CSV})
    assert {path.name: path.read_bytes() for path in tmp_path.glob("*.csv")} == {
        "report-items.csv": CSV,
        "report-items-kept-1.csv": CSV + b"my notes",
        "report-items-kept-2.csv": CSV + b"more notes",
    }
    assert "report-items-kept-2.csv" in capsys.readouterr().err


def test_a_run_killed_between_the_two_files_is_not_taken_as_whole(page, tmp_path):
    ReportFiles(page).write("newer", [], "<p>", {ITEMS: NEWER_CSV})
    assert ReportFiles(page).is_whole()
    (tmp_path / "report-items.csv").write_bytes(CSV)
    assert not ReportFiles(page).is_whole()
    ReportFiles(page).check_free(overwrite=True)


def test_a_file_that_the_new_report_lacks_is_not_left_behind(page, tmp_path):
    ReportFiles(page).write("with groups", [], "<p>", {ITEMS: CSV, GROUPS: b"ours"})
    ReportFiles(page).write("without", [], "<p>", {ITEMS: CSV})
    assert list(storage.list_files(str(tmp_path))) == ["report-items.csv", "report.html"]
    assert ReportFiles(page).is_whole()


def test_a_page_of_the_first_release_is_known_for_ours(page, tmp_path):
    stamp = json.dumps({"source": "", "facts": [], "csv": checksum(CSV), "earlier_csv": None, "settings": None})
    storage.write_bytes(page, b"<!doctype html>\n<!-- palate-report %s -->\n" % base64.b64encode(stamp.encode()))
    ReportFiles(page).write("newer", [], "<p>", {ITEMS: NEWER_CSV})
    assert list(storage.list_files(str(tmp_path))) == ["report-items.csv", "report.html"]


def test_the_output_must_name_a_page(tmp_path):
    with pytest.raises(UserError, match=r"must end in \.html"):
        ReportFiles(str(tmp_path))
    (tmp_path / "folder.html").mkdir()
    with pytest.raises(UserError, match="is in the way"):
        ReportFiles(str(tmp_path / "folder.html")).check_free(overwrite=True)
