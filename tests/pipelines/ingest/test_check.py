import re
import subprocess
import sys

import pytest

from pipelines.command import VERBS
from schemas.errors import UserError
from tests.pipelines.ingest.saving import describe


def test_it_shows_the_format_columns_scale_reviews_and_rejects(save):
    good = "".join(f"u{number};Review {number}\x1b[0m;{number % 5 + 1}\n" for number in range(38))
    text = describe(save(f"Author;Review;Stars\n{good}x;Odd;50\ny;;3\nz;Unrated;\nu0;Review 0\x1b[0m;1\n"))
    for expected in (
        "Format: CSV, separated by ;",
        "Columns: text=Review, rating=Stars, user_id=Author; no title, item_id",
        "Sample: 42 rows, which is all of them",
        "Rating scale: 1 to 5",
        "line 4: rating=3, user_id=u2\n    Review 2 [0m\n",
        "39 kept, 1 with stars and no text (they count in mean ratings), 1 duplicates, 0 filtered, 1 rejected",
        "not trained on: 1.",
        "1 x rating is off the scale",
        "line 40: ",
    ):
        assert expected in text
    assert "Review 3" not in text


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("Fine,purple\n", "1 x unreadable rating .--rating_words"),
        ("", "none of the 0 rows"),
        ("Fine,1999\nPoor,2024\n", "follow no scale"),
    ],
)
def test_it_ends_with_the_error_that_a_run_would(save, rows, cause):
    with pytest.raises(UserError, match=f"(?s)A run would fail.*{cause}"):
        describe(save(f"text,rating\n{rows}"))


def test_it_names_the_columns_that_it_does_not_use(save):
    assert "Not used: Floor, Season (--columns" in describe(
        save("Floor,Season,text,rating\n" + "3,May,Fine,4\n3,May,Poor,2\n3,May,Good,5\n")
    )


@pytest.mark.slow
@pytest.mark.parametrize(("verb", "check"), [*((verb, False) for verb in VERBS), ("run", True), ("preprocess", True)])
def test_help_and_check_import_nothing_slow(save, verb, check):
    path = save("text,rating\nFine,4\nPoor,2\nGood,5\n")
    flags = ["--input", str(path), "--check"] if check else ["--help"]
    command = [sys.executable, "-X", "importtime", "-c", "from pipelines.command import run; run()", verb, *flags]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert not re.findall(r"\| +(apache_beam|sklearn|torch|nltk)$", done.stderr, re.MULTILINE)
