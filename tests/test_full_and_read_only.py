"""Refusals are mocked, because permissions do not bind the root user, who often runs the tests."""

import errno
import os
import tempfile

import numpy as np
import pytest

from pipelines import command
from pipelines.launch.launcher import Launcher
from schemas import storage
from schemas.cli import exit_status
from schemas.errors import StorageError, UserError, describe_error
from schemas.folder import DATASET
from schemas.output import claim
from schemas.path_checks import require_writable
from tests.trainer.datasets import tiny_settings
from trainer import fitting
from trainer.comparison import job
from trainer.models.majority import Majority
from trainer.reporting.analysis.contents import Contents


def palate(*flags):
    return exit_status(command.main, list(map(str, flags)))


@pytest.fixture(scope="module")
def inputs(sample_dataset, tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    assert palate("sample", "--output", folder / "reviews.csv", "--reviews", 100) == 0
    fitting.train(sample_dataset, str(folder / "model"), tiny_settings("majority"))
    return {"REVIEWS": folder / "reviews.csv", "MODEL": folder / "model", "DATA": sample_dataset}


def refuse_files_in(folder, monkeypatch):
    create = os.open

    def refusing(path, flags, *rest, **options):
        if flags & (os.O_WRONLY | os.O_RDWR) and str(folder) in (path, os.path.dirname(path)):
            raise OSError(errno.EROFS, os.strerror(errno.EROFS), path)
        return create(path, flags, *rest, **options)

    monkeypatch.setattr(os, "open", refusing)


@pytest.fixture(params=["local", "gcs"])
def read_only(request, inputs, tmp_path, monkeypatch):
    if request.param == "local":
        refuse_files_in(tmp_path, monkeypatch)
        return str(tmp_path)

    def forbidden(*_):
        raise StorageError("A request to Cloud Storage failed: Forbidden.")

    folder = request.getfixturevalue("gcs")
    monkeypatch.setattr(type(storage.filesystem(folder)), "pipe_file", forbidden)
    monkeypatch.setattr(storage.filesystem(folder), "pipe_file", forbidden)
    return folder


@pytest.mark.parametrize(
    ("words", "output"),
    [
        ("sample", "new/reviews.csv"),
        ("preprocess --input REVIEWS", ""),
        ("run --input REVIEWS", ""),
        ("train --data DATA --model majority", ""),
        ("compare --data DATA --models majority", "new"),
        ("report --data DATA --model MODEL", "report.html"),
        ("score --input REVIEWS --model MODEL", ""),
    ],
)
def test_a_read_only_output_is_noticed_before_any_work(words, output, inputs, read_only, monkeypatch, capsys):
    for owner, work in [(Launcher, "run"), (Majority, "fit"), (job, "train_all"), (Contents, "work_out")]:
        monkeypatch.setattr(owner, work, lambda *_, **__: pytest.fail("The work began."))
    flags = [inputs.get(word, word) for word in words.split()]
    assert palate(*flags, "--output", storage.join(read_only, output)) == 2
    assert f"error: Cannot write in {read_only}" in capsys.readouterr().err
    assert storage.list_names(read_only) == []


def test_so_is_a_read_only_folder_within_an_output_that_is_to_be_replaced(tmp_path, monkeypatch):
    with claim(str(tmp_path), DATASET, overwrite=False) as output:
        output.commit([output.add_bytes("users/part", b"")], {})
    refuse_files_in(tmp_path / "users", monkeypatch)
    with pytest.raises(UserError, match=r"Cannot write in .*users"), claim(str(tmp_path), DATASET, overwrite=True):
        pass


def test_the_check_leaves_nothing_behind(gcs, tmp_path):
    for folder in (gcs, str(tmp_path)):
        require_writable(f"{folder}/new/deeper")
        assert storage.list_names(folder) == []


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="it stands in for the full disk")
def test_a_full_temporary_folder_is_named_with_the_fix(sample_dataset, tmp_path, monkeypatch, capsys):
    create = tempfile.TemporaryFile

    def on_a_full_disk(*mode, **options):
        return create(*mode, **options) if "dir" in options else open("/dev/full", "r+b", 0)

    monkeypatch.setattr(tempfile, "TemporaryFile", on_a_full_disk)
    assert palate("train", "--data", sample_dataset, "--model", "huan", "--width", 8, "--output", tmp_path) == 2
    said = capsys.readouterr().err
    assert f"Cannot write in the temporary folder {tempfile.gettempdir()}: No space left on device." in said
    assert "set TMPDIR" in said


@pytest.mark.parametrize(("name", "is_temporary"), [("palate-abc/config.json", True), ("mine/model", False)])
def test_a_full_output_is_not_blamed_on_the_temporary_folder(name, is_temporary):
    path = os.path.join(tempfile.gettempdir(), name)
    message = describe_error(OSError(errno.ENOSPC, "No space left on device", path))
    assert ("TMPDIR" in message, path in message) == (is_temporary, not is_temporary)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="it stands in for the full disk")
def test_numpys_own_report_of_a_full_disk_is_understood():
    with open("/dev/full", "wb", 0) as file, pytest.raises(OSError, match="written") as raised:
        np.zeros(1 << 16).tofile(file)
    assert "set TMPDIR" in describe_error(raised.value)
