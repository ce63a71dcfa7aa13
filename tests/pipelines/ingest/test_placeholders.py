"""Placeholders that no list has, ids that a spreadsheet rounded, and far-off dates."""

import functools
import operator
import random
from collections import Counter

import pyarrow.parquet as pq
import pytest

from pipelines.ingest.empty_texts import parse_texts
from pipelines.ingest.options import InputOptions
from pipelines.ingest.placeholders.search import Evidence, FirstLook, Placeholders, Search
from pipelines.ingest.placeholders.years import far_years
from pipelines.ingest.read import records_from_dicts
from tests.pipelines.ingest.saving import SAVERS, as_csv, describe, read

EVERYTHING = Search(authors=True, texts=True)
SITE_NAME = "Użytkownik Ceneo"


def people(count=60, **fields):
    return [
        {"user_id": f"osoba{number}", "rating": 1 + number % 5, "text": f"Lief {number} Tage lang."} | fields
        for number in range(count)
    ]


def found_in(rows):
    return Placeholders.among(records_from_dicts(rows, InputOptions()).records, EVERYTHING)


def test_an_author_of_half_the_reviews_is_anonymous_and_check_says_so(save):
    rows = people(10) + people(10, user_id=SITE_NAME)
    assert found_in(rows) == Placeholders(authors=[SITE_NAME])
    assert f"not as users: '{SITE_NAME}' (10)" in describe(save(as_csv(rows)))
    assert "not as users" not in describe(save(as_csv(rows)), anonymous_users=())


@pytest.mark.parametrize(
    "rows",
    [
        pytest.param([row | {"item_id": row["text"]} for row in people() + people(user_id="Ann")], id="each item once"),
        pytest.param(people() + people(user_id="member-17"), id="a numbered id"),
        pytest.param(people() + people(1, user_id="Ann") * 30, id="one review exported often"),
        pytest.param(people(user_id="Ann") + people(3), id="one person's file"),
        pytest.param(people(user_id="Ann") + people(user_id="Bob"), id="two people's file"),
        pytest.param(
            [row for size, name in enumerate("abcdef", 1) for row in people(60 // size, user_id=name)], id="rivals"
        ),
    ],
)
def test_a_prolific_author_stays(rows):
    assert found_in(rows).authors == []


@pytest.mark.parametrize("text", ["Kein Text", "(sin comentario)", "该用户未作评价", "Rating only"])
def test_a_phrase_that_nobody_varies_and_that_goes_with_any_rating_is_no_text(text):
    assert found_in(people() + people(200, text=text)).texts == [text]


def test_one_damaged_cell_hides_no_placeholder():
    assert found_in(people() + people(20, text="Kein Text") + people(1, text="Kein\tText")).texts == ["Kein Text"]


def test_a_placeholder_is_found_under_a_title():
    titled = [row | {"title": f"Besuch {number}"} for number, row in enumerate(people() + people(text="Kein Text"))]
    assert found_in(titled).texts == ["Kein Text"]


@pytest.mark.parametrize(
    "rows",
    [
        pytest.param(people(500, text="Great!"), id="an exclamation"),
        pytest.param(people(250, text="Sehr gut", rating=5) + people(250, text="Sehr gut", rating=4), id="praise"),
        pytest.param(people(text="Does not work", rating=1), id="a complaint"),
        pytest.param(people(text="Good") + people(2, text="good.") + people(2, text="So GOOD"), id="varied"),
        pytest.param([row for text in ("Billing", "Login", "Other") for row in people(text=text)], id="a list"),
        pytest.param(people(text="Kein Text", rating=None), id="no rating to go by"),
        pytest.param(people(5, text="Kein Text"), id="too few"),
    ],
)
def test_what_people_may_have_written_stays(rows):
    assert found_in(people() + rows).texts == []


def test_rows_of_dev_and_test_decide_nothing():
    held_out = people(user_id=SITE_NAME, split="dev") + people(text="Kein Text", split="test")
    assert not found_in(people(split="train") + held_out)


@pytest.mark.parametrize("chunk_rows", [7, 100, 1_000])
@pytest.mark.parametrize(("uses", "texts"), [(19, []), (20, ["Kein Text"])])
def test_chunks_change_nothing_even_at_the_threshold(uses, texts, chunk_rows):
    rows = people(900 - uses) + people(100, user_id=SITE_NAME) + people(uses, text="Kein Text")
    records = records_from_dicts(random.Random(0).sample(rows, len(rows)), InputOptions()).records
    chunks = [records.slice(start, chunk_rows) for start in range(0, len(records), chunk_rows)]
    suspects = functools.reduce(operator.add, map(FirstLook.at, chunks)).suspects(EVERYTHING)
    evidence = functools.reduce(operator.add, (Evidence.of(chunk, suspects) for chunk in chunks))
    assert suspects.confirmed_by(evidence) == Placeholders([SITE_NAME], texts)


@pytest.mark.parametrize("corpus", ["apps", "hotels", "takeaway_zh"])
def test_real_reviews_have_none(corpus, corpora):
    rows = pq.read_table(corpora / f"{corpus}.parquet")[:6_000].drop_columns("split").to_pylist()
    assert not found_in(rows)


@pytest.mark.parametrize(
    ("flag", "texts"),
    [
        ("none", ["No Negative", "Nichts, leer"]),
        ('"nichts, leer"', ["No Negative", None]),
        ('default, "Nichts, leer"', [None, None]),
    ],
)
def test_the_flag_sets_the_empty_texts(flag, texts, save):
    rows = [{"text": text, "rating": 4} for text in ("No Negative", "Nichts, leer")]
    assert read(save(as_csv(rows)), empty_texts=parse_texts(flag)).column("text") == texts


@pytest.mark.parametrize("saver", ["csv", "json lines", "workbook"])
def test_a_rounded_id_names_nobody(saver, save):
    rounded, whole = ["1.03531E+12", "1,0353E+12", "2e+15"], ["1.035312345678E+12", "1E5", "a+b", "+4915112345678"]
    rows = [{"text": "Fine", "rating": 4, "user_id": name, "item_id": name} for name in rounded + whole]
    path = save(SAVERS[saver](rows))
    assert read(path).column("user_id") == read(path).column("item_id") == [None] * 3 + whole
    assert read(path, anonymous_users=()).column("user_id") == rounded + whole
    assert "--anonymous_users none): 3." in describe(path)


def test_reviews_that_share_a_rounded_id_are_all_kept(save):
    assert "60 kept" in describe(save(as_csv(people(review_id="1.03531E+12"))))


@pytest.mark.parametrize(
    ("years", "far"),
    [
        ({2023: 200, 2024: 300, 2099: 8}, [2099]),
        ({1899: 1, 1900: 4, 1970: 900, 2024: 100, 2038: 1}, [1899, 1900, 1970, 2038]),
        ({1998: 1, 2024: 500}, []),
        ({1978: 1, 1982: 1, 1987: 2, 1991: 50}, []),
        ({2001: 1, 2041: 300, 2044: 300, 2099: 2}, [2099]),
        ({1900: 20, 1925: 30}, []),
    ],
)
def test_only_years_far_from_the_rest_are_unreadable(years, far):
    assert far_years(Counter(years)) == far
