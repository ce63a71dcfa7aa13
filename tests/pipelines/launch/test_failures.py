"""A worker's error comes back as text alone."""

from types import SimpleNamespace

import pytest

from pipelines.ingest.dates import date_order_needed, readings_by_order
from pipelines.launch.failures import explained
from schemas.cli import exit_status
from schemas.errors import UserError


def test_a_workers_choice_of_flags_is_shown_as_whole_commands(capsys):
    error = date_order_needed("a.csv: the date is in doubt.", readings_by_order("01/02/2024"))

    def fail_in_a_worker(argv):
        with explained(SimpleNamespace(check_claim=lambda: None)):
            raise RuntimeError(f"schemas.errors.{type(error).__name__}: {error} [while running 'Read']")

    assert exit_status(fail_in_a_worker, ["--input", "a.csv"]) == 2
    assert capsys.readouterr().err.splitlines() == [
        f"error: {error}",
        "  ... --input a.csv --date_order dmy",
        "  ... --input a.csv --date_order mdy",
    ]


def test_a_damaged_file_that_a_worker_meets_is_told_without_a_traceback():
    reported = "Traceback (most recent call last):\nschemas.folder.DamageError: Restore it. [while running 'Predict']"
    with pytest.raises(UserError, match=r"^Restore it\.$"), explained(SimpleNamespace(check_claim=lambda: None)):
        raise RuntimeError(reported)
