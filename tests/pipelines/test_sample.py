"""The demo's synthetic reviews hold what the demo is to show."""

from collections import Counter
from datetime import datetime

import pytest
from pyarrow import csv

from pipelines.sample import main, synthetic_reviews


@pytest.fixture(scope="module")
def reviews():
    return synthetic_reviews(4_000).to_pylist()


def share(reviews, problem, start, end):
    within = [review for review in reviews if datetime(*start) <= review["date"] < datetime(*end)]
    return sum(problem in review["problems"] for review in within) / len(within)


def test_there_are_many_problems_and_few_sentences_recur_much(reviews):
    problems = Counter(problem for review in reviews for problem in review["problems"])
    assert len(problems) == 16
    assert min(problems.values()) >= 40
    sentences = Counter(sentence for review in reviews for sentence in review["text"][:-1].split(". "))
    assert len(sentences) > 1_500
    assert max(sentences.values()) < 0.02 * len(reviews)
    assert not any(mark in sentence for sentence in sentences for mark in "{|}")


def test_one_problem_rises_and_one_is_new(reviews):
    before = share(reviews, "wifi drops", (2021, 1, 1), (2023, 9, 1))
    assert 0 < 4 * before < share(reviews, "wifi drops", (2023, 9, 1), (2024, 1, 1))
    assert share(reviews, "phone key fails", (2021, 1, 1), (2023, 11, 6)) == 0
    assert share(reviews, "phone key fails", (2023, 11, 6), (2024, 1, 1)) > 0.15


def test_the_file_is_of_hotels_and_has_neither_copies_nor_the_answers(preprocess, tmp_path):
    main(["--output", str(tmp_path / "sample.csv")])
    assert "problems" not in csv.read_csv(tmp_path / "sample.csv").column_names
    dataset = preprocess(tmp_path / "sample.csv", "--expansion", "none")
    assert dataset.manifest["counts"]["kept"] == 4_000
    assert dataset.manifest["copies"]["reviews"] == 0
    assert dataset.aspects["preset"] == "hotel"


def test_a_seed_repeats():
    assert synthetic_reviews(20) == synthetic_reviews(20) != synthetic_reviews(20, seed=1)
