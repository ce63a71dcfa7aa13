"""The findings on problems, against truths that the tests plant in synthetic reviews."""

import csv
import io
import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from tests.trainer.reporting.planted import (
    ASPECTS,
    PROBLEMS,
    answers_of,
    ledger_of,
    of_kind,
    problems_of,
    sentence_rows,
)
from trainer.reporting import files
from trainer.reporting.analysis.contents import Answers
from trainer.reporting.analysis.evidence import Estimate
from trainer.reporting.analysis.finding import Finding
from trainer.reporting.analysis.findings import findings
from trainer.reporting.analysis.headlines import headlines
from trainer.reporting.analysis.mentions import Mentions
from trainer.reporting.analysis.problem_trust import Measured, ProblemTrust
from trainer.reporting.rendering.spreadsheet import sheets

COUNT = 3_000


@pytest.fixture(scope="module")
def planted():
    """The lift is common and mild, and triples in the last three months. Item 3 has no hot water. Noise is free."""
    random = np.random.default_rng(0)
    days, items = np.arange(COUNT) % 731, random.integers(10, size=COUNT)
    shares = np.tile([0.02, 0.15, 0.0, 0.2], (COUNT, 1))
    shares[items == 3, 0], shares[days >= 639, 1] = 0.2, 0.45
    has = random.random((COUNT, 4)) < shares
    ratings = 4.5 - has @ [2.0, 1.0, 0, 0] + random.normal(0, 0.3, COUNT)
    named = [None if item == 9 else str(item) for item in items]
    return has, Answers.of(ledger_of(COUNT, ratings, items=named, days=days), problems_of(has))


def sheet(answers, name, trust=None):
    contents = SimpleNamespace(answers=answers, contradictions=None, problem_trust=trust or ProblemTrust())
    return list(csv.DictReader(io.StringIO(sheets(contents)[name].decode("utf-8-sig"))))


def test_problems_are_ranked_by_cost_and_one_with_no_cost_follows(planted):
    has, answers = planted
    lift, water, noise = of_kind("problem", answers)
    assert [lift["problem"], water["problem"], noise["problem"]] == [PROBLEMS[1], PROBLEMS[0], PROBLEMS[3]]
    assert (water["found"], water["of"]) == (has[:, 0].sum(), COUNT)
    assert water["low"] < has[:, 0].mean() < water["high"]
    assert water["cost_low"] < 2 * has[:, 0].mean() < water["cost_high"]
    assert f"“No hot water” was found in {water['found']} of 3,000 reviews" in water["text"]
    assert re.search(
        r"They give 2\.\d stars on average, and the others 4\.3\. .* takes about 0\.0[78] off", water["text"]
    )
    assert ("cost" in noise, "stars" in noise["text"]) == (False, False)


def test_a_loosely_named_problem_is_counted_but_makes_no_finding(planted):
    has, answers = planted
    loose = Answers.of(answers.ledger, replace(answers.mentions, loose_problems=frozenset([0, 1])))
    assert {finding.fields.get("problem") for finding in findings(answers)} >= set(PROBLEMS[:2])
    assert not {finding.fields.get("problem") for finding in findings(loose)} & set(PROBLEMS[:2])
    counts = {row["problem"]: int(row["found"]) for row in sheet(loose, files.PROBLEMS)}
    assert counts[PROBLEMS[1]] == has[:, 1].sum()


def problems_rated(counts, penalties, noise, usual=4.0):
    """The problem findings of 3,000 reviews, where each problem is in reviews of its own."""
    has = np.repeat(np.arange(len(counts) + 1), [*counts, COUNT - sum(counts)])[:, None] == np.arange(len(counts))
    ratings = usual - has @ penalties + noise * np.where(np.arange(COUNT) % 2, 1, -1)
    return of_kind("problem", Answers.of(ledger_of(COUNT, ratings), problems_of(has)))


@pytest.mark.parametrize(
    ("counts", "penalties", "first"),
    [
        ((12, 200), (3.0, 0.0), 1),  # A handful of reviews has no cost.
        ((24, 400), (2.5, -0.3), 1),  # The commonest is not put last for being in the less angry reviews.
        ((100, 140), (1.3, 0.8), 1),  # The costs cannot be told apart.
        ((100, 140), (2.5, 0.5), 0),
    ],
)
def test_a_problem_goes_before_a_commoner_one_only_if_it_clearly_costs_more(counts, penalties, first):
    assert problems_rated(counts, penalties, noise=1.0, usual=3.5)[0]["problem"] == PROBLEMS[first]


def test_a_remark_of_content_reviewers_goes_after_a_rarer_problem_that_hurts():
    ranked = problems_rated((300, 25), (0.0, 2.0), noise=0.4, usual=4.5)
    assert [finding["problem"] for finding in ranked] == [PROBLEMS[1], PROBLEMS[0]]


def test_a_trivial_effect_on_the_rating_is_neither_told_nor_put_first():
    common, rare = problems_rated((1_500, 30), (0.15, 1.0), noise=0.1, usual=3.0)
    assert ("cost" in common, "stars" in common["text"]) == (False, False)
    assert ("They give 2.0 stars" in rare["text"], "off the average" in rare["text"]) == (True, False)


def test_that_nothing_was_found_is_no_headline():
    has = np.random.default_rng(0).random((COUNT, 2)) < 0.1
    answers = Answers.of(ledger_of(COUNT, days=np.arange(COUNT) % 300, items=np.arange(COUNT) % 7), problems_of(has))
    assert [line.kind for line in headlines(answers, findings(answers))] == ["problem"] * 2


def test_a_problems_rise_and_its_item_are_found_and_nothing_else(planted):
    _, answers = planted
    (rise,) = of_kind("problem_change", answers)
    assert (rise["problem"], rise["since"], "until" in rise) == (PROBLEMS[1], "2021-10-01", False)
    assert [finding.get("trend") for finding in of_kind("problem", answers)] == ["rising", None, None]
    (spot,) = (spot for spot in of_kind("weak_spot", answers) if "problem" in spot)
    assert (spot["item"], spot["problem"], spot["low"] < 0.2 < spot["high"]) == ("3", PROBLEMS[0], True)


def test_problems_lead_the_findings_and_the_headlines_in_plain_words(planted):
    _, answers = planted
    found = findings(answers, further=[Finding("new_problem", "Bedbugs", "Bedbugs are new.", "changes")])
    assert [finding.kind for finding in found[:5]] == ["problem"] * 3 + ["problem_change", "new_problem"]
    lines = headlines(answers, found)
    assert [line.label for line in lines] == ["Problem"] * 3 + ["New", "What changed", "What changed", "Weak spot"]
    assert not re.search("aspect|split|seed|vector|--", " ".join(line.title + line.text for line in lines))


def test_topics_lead_where_there_are_no_problems():
    answers = answers_of([[-0.9, 0.9]] * 30)
    assert [line.kind for line in headlines(answers, findings(answers))][:1] == ["fix_first"]


def test_a_review_counts_once_for_a_problem_whatever_its_clauses_and_their_tone():
    twice = [("Cold.", [], -0.9, PROBLEMS[0]), ("Still cold, and charged again.", [], 0.1, *PROBLEMS[::2])]
    rows = sentence_rows([twice, [("?", [], None, PROBLEMS[0])], [("?", [], None)], [("Fine.", [], 0.5)]])
    answers = Answers.of(ledger_of(4), Mentions.collect([rows], dict.fromkeys(ASPECTS, ""), PROBLEMS))
    assert answers.tables[0].problems.tolist() == [[2, 0, 1, 0]]
    assert answers.mentions.read.tolist() == [0, 1, 3]
    assert of_kind("problem", answers) == []


@pytest.mark.parametrize("tone", [0.9, 0.0])
def test_a_problem_that_is_often_found_in_praise_or_in_plain_remarks_is_no_finding(tone):
    cold, lift = [("Cold water.", [], -0.9, PROBLEMS[0])], [("No lift.", [], -0.9, PROBLEMS[1])]
    rows = sentence_rows([cold] * 30 + [lift] * 30 + [[("A fine lift.", [], tone, PROBLEMS[1])]] * 10)
    answers = Answers.of(ledger_of(70), Mentions.collect([rows], dict.fromkeys(ASPECTS, ""), PROBLEMS))
    assert [finding["problem"] for finding in of_kind("problem", answers)] == [PROBLEMS[0]]


def test_every_table_adds_up_to_the_same_counts(planted):
    has, answers = planted
    (table,), timeline = answers.tables, answers.timeline
    assert table.labels[table.blank_row] == "(not given)"
    for counts in (table.reviews, table.read, table.problems):
        assert counts[1:].sum(axis=0).tolist() == counts[0].tolist()
    assert timeline.problems.counts.sum(axis=0).tolist() == has.sum(axis=0).tolist()
    assert timeline.reviews.sum() + timeline.undated == COUNT
    assert sum(int(row["reviews"]) for row in sheet(answers, files.ITEMS)) == COUNT

    by_group = sheet(answers, files.PROBLEM_GROUPS)
    for row in sheet(answers, files.PROBLEMS):
        assert sum(int(line["found"]) for line in by_group if line["problem"] == row["problem"]) == int(row["found"])
    assert [(row["problem"], row["value"]) for row in by_group if row["is_commoner"] == "1"] == [(PROBLEMS[0], "3")]


def test_the_sheet_lists_every_problem_and_leaves_blank_what_is_not_shown(planted):
    rows = sheet(planted[1], files.PROBLEMS)
    assert [row["problem"] for row in rows] == [PROBLEMS[number] for number in (1, 0, 3, 2)]
    assert [(bool(row["cost"]), row["trend"], row["estimated"]) for row in rows] == [
        (True, "rising", ""),
        (True, "", ""),
        (False, "", ""),
        (False, "", ""),
    ]


def test_with_labels_both_numbers_are_given_and_without_them_the_benchmark_is_named(planted):
    has, answers = planted
    trust = ProblemTrust(0.8, 0.6, sample=500, measured={0: Measured(Estimate(0.1037, 0.09, 0.12), 0.8, 0.6)})
    water = of_kind("problem", answers, problem_trust=trust)[1]
    assert f"about 310 of 3,000 reviews (270 to 360); {has[:, 0].sum()} were found" in water["text"]
    assert (water["estimated"], water["low"], water["high"]) == (311, 0.09, 0.12)
    assert sheet(answers, files.PROBLEMS, trust)[1]["estimated"] == "311"
    assert re.search("500 reviews.* 80% .* 40% ", trust.text)
    assert ("benchmark" in trust.text, "benchmark" in ProblemTrust().text) == (False, True)
