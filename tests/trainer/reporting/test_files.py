import base64
import json

import pytest

from schemas import storage
from schemas.cli import exit_status
from schemas.digests import checksum
from schemas.errors import UserError
from tests.trainer import datasets
from tests.trainer.reporting.reports import write_dataset
from trainer.fitting import train
from trainer.report import main
from trainer.reporting.files import CONTRADICTIONS, FINDINGS, GROUPS, ITEMS, PAGE_OPENING, PROBLEMS, ReportFiles
from trainer.reporting.rendering.spreadsheet import header, to_csv
from trainer.reporting.run import report_stage
from trainer.reporting.settings import ReportSettings

CSV, NEWER_CSV = (to_csv(["item_id", *header([aspect])], []) for aspect in ("food", "drink"))


@pytest.fixture(scope="module")
def model(small_dataset, tmp_path_factory):
    path = str(tmp_path_factory.mktemp("majority"))
    train(small_dataset.path, path, datasets.tiny_settings("majority"))
    return path


@pytest.fixture
def page(tmp_path):
    write(path := str(tmp_path / "report.html"), {ITEMS: CSV})
    return path


def write(page, beside, has_forgotten=False):
    files = ReportFiles(page)
    written = {files.page_name: PAGE_OPENING.encode()} | {files.name(part): data for part, data in beside.items()}
    files.write(written, {}, has_forgotten=has_forgotten)


@pytest.mark.parametrize("is_remote", [False, True])
def test_a_rerun_can_tell_that_the_page_is_current(is_remote, small_dataset, model, request, capsys):
    folder = request.getfixturevalue("gcs" if is_remote else "tmp_path")
    paths = small_dataset.path, model, f"{folder}/new/report.html"
    flags = [f"--{name}={path}" for name, path in zip(("data", "model", "output"), paths, strict=True)]

    def is_current(**settings):
        asked = ReportFiles(paths[2]), ReportSettings(**settings)
        return report_stage(*paths[:2], *asked, shares=False, mends_edits=True).is_up_to_date

    assert not is_current()
    assert exit_status(main, flags) == 0
    assert ReportFiles(paths[2]).earlier["facts"] == capsys.readouterr().out.splitlines()[:-1]
    assert (is_current(), is_current(redact=True)) == (True, False)
    assert exit_status(main, [*flags, "--redact"]) == 2
    assert "--redact was off, now on.\nAdd --overwrite" in capsys.readouterr().err
    assert exit_status(main, [*flags, "--redact", "--overwrite"]) == 0
    assert is_current(redact=True)
    assert list(storage.list_files(f"{folder}/new")) == [
        *(f"report-{part}" for part in (CONTRADICTIONS, FINDINGS, ITEMS, "manifest.json")),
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


def test_a_csv_whose_page_is_gone_goes_only_with_overwrite(page):
    storage.remove([page])
    ReportFiles(page).check_free(overwrite=True)
    with pytest.raises(UserError, match="--overwrite"):
        ReportFiles(page).check_free(overwrite=False)


@pytest.mark.parametrize("gone", ["report.html", "report-manifest.json"])
def test_a_csv_is_kept_only_if_it_may_have_been_edited(gone, page, tmp_path, capsys):
    for content in (CSV, CSV + b"my notes", CSV + b"more notes"):
        (tmp_path / gone).unlink()
        (tmp_path / "report-items.csv").write_bytes(content)
        write(page, {ITEMS: CSV})
    assert {path.name: path.read_bytes() for path in tmp_path.glob("*.csv")} == {
        "report-items.csv": CSV,
        "report-items-kept-1.csv": CSV + b"my notes",
        "report-items-kept-2.csv": CSV + b"more notes",
    }
    assert "report-items-kept-2.csv" in capsys.readouterr().err


def test_a_report_after_an_erasure_leaves_no_copy_of_earlier_quotes(page, tmp_path):
    for has_forgotten, kept in ((False, 1), (True, 0)):
        write(page, {CONTRADICTIONS: b"ann said"})
        (tmp_path / "report-contradictions.csv").write_bytes(b"ann said, and I agree")
        write(page, {CONTRADICTIONS: b"nobody"}, has_forgotten)
        assert sum(b"ann" in path.read_bytes() for path in tmp_path.glob("*.csv")) == kept


def test_an_erasure_leaves_no_name_of_a_problem(page, tmp_path):
    sheet = '\ufeff"problem","found","of"\r\n"ann was locked out",5,9'.encode()
    for _ in range(2):
        files = ReportFiles(page)
        files.write({files.name(PROBLEMS): sheet}, {"facts": ["ann was locked out"]}, has_forgotten=False)
        (tmp_path / "report-problems.csv").write_bytes(sheet + b",my note")
    assert (tmp_path / "report-problems-kept-1.csv").exists()
    ReportFiles(page).remove_quotes()
    assert not [path.name for path in tmp_path.iterdir() if b"ann was" in path.read_bytes()]


def test_a_file_that_the_new_report_lacks_is_not_left_behind(page, tmp_path):
    write(page, {ITEMS: CSV, GROUPS: b"ours"})
    write(page, {ITEMS: CSV})
    assert list(storage.list_files(str(tmp_path))) == ["report-items.csv", "report-manifest.json", "report.html"]


def test_two_reports_share_a_folder(page, tmp_path):
    write(str(tmp_path / "other.html"), {ITEMS: NEWER_CSV})
    write(page, {})
    assert (tmp_path / "other-items.csv").read_bytes() == NEWER_CSV


@pytest.mark.parametrize("listing", [{"csv": checksum(CSV)}, {"checksums": {ITEMS: checksum(CSV)}}])
def test_a_page_of_an_earlier_release_is_known_for_ours(listing, page, tmp_path):
    (tmp_path / "report-manifest.json").unlink()
    stamp = json.dumps({"source": "", "facts": [], "settings": None, **listing})
    storage.write_bytes(page, b"<!doctype html>\n<!-- palate-report %s -->\n" % base64.b64encode(stamp.encode()))
    write(page, {ITEMS: NEWER_CSV})
    assert list(storage.list_files(str(tmp_path))) == ["report-items.csv", "report-manifest.json", "report.html"]


def test_the_output_must_name_a_page(tmp_path):
    with pytest.raises(UserError, match=r"must end in \.html"):
        ReportFiles(str(tmp_path))
    (tmp_path / "folder.html").mkdir()
    with pytest.raises(UserError, match="is in the way"):
        ReportFiles(str(tmp_path / "folder.html")).check_free(overwrite=True)
