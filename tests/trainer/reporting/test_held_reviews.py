"""The reviews that the page holds: which they are, what is left out of them, and which are quoted."""

import gzip
import json
import random
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

from tests.trainer.reporting.reports import text_of
from tests.trainer.reporting.shop import CONTACTS, RATINGS_ALONE
from trainer.opinions.problem_file import parse_problems
from trainer.reporting import run
from trainer.reporting.analysis.draw import Draw
from trainer.reporting.analysis.evidence import Estimate
from trainer.reporting.analysis.finding import Finding
from trainer.reporting.analysis.findings import findings
from trainer.reporting.analysis.marks import ClauseSet
from trainer.reporting.analysis.problem_trust import Measured, ProblemTrust
from trainer.reporting.analysis.quotes import Candidate, QuotePicker
from trainer.reporting.rendering import archive


def clauses_marked(report, mark):
    pieces = (piece for _, pieces, *_ in report.packed["texts"] for piece in pieces)
    return sorted(piece[0] for piece in pieces if isinstance(piece, list) and mark in piece[1:])


def test_the_first_screen_names_the_data_and_the_worst_problems_in_plain_words(problem_report):
    summary = problem_report.summary
    problems = [finding for finding in problem_report.findings if finding["kind"] == "problem"]
    assert len(problems) >= 4
    assert "600 reviews in shop.parquet" in summary
    for finding in problems[:5]:
        assert finding["problem"] in summary
        assert f"{finding['found']} of {finding['of']} reviews" in summary
    assert all(words in summary for words in ("What is new", "Where", "What people praise", "benchmark"))
    assert not re.findall(r"--\w|aspect|split|seed|vector|exactly right", summary, re.IGNORECASE)
    assert problem_report.sections[:2] + problem_report.sections[-2:] == ["summary", "problems", "trust", "model"]


def test_with_labels_a_count_has_its_estimate_and_the_measured_errors(problem_report, tmp_path, monkeypatch):
    worst = problem_report.findings[0]
    measured = {problem_report.data["problems"].index(worst["problem"]): Measured(Estimate(0.52, 0.5, 0.6), 0.91, 0.77)}
    monkeypatch.setattr(ProblemTrust, "of", lambda *_, **__: ProblemTrust(0.9, 0.8, 300, measured))
    report = problem_report.again(tmp_path / "labelled.html")
    assert f"about 310 of 590 reviews; {worst['found']} found" in report.summary
    assert f"about 310; {worst['found']} found 91% 23%" in text_of(report.card("problem-trust"))
    assert "benchmark" not in report.words


def test_the_rows_that_went_in_add_up(problem_report):
    read, *outcomes = re.findall(r"<tr><td>.*?<td>(?:<b>)?(\d+)", problem_report.card("row-counts"))
    assert int(read) == sum(map(int, outcomes)) == 600
    assert str(RATINGS_ALONE) in outcomes


def test_the_marked_clauses_are_those_of_the_sentence_rows(problem_report):
    rows = pq.read_table(problem_report.path.with_name("sentences")).to_pylist()
    for number, name in enumerate(problem_report.data["problems"]):
        assert clauses_marked(problem_report, number) == sorted(row["text"] for row in rows if name in row["problems"])


def test_every_review_is_whole_but_for_its_contacts_and_ids(problem_report):
    def text(pieces):
        return "".join(piece[0] if isinstance(piece, list) else piece for piece in pieces)

    reviews = pq.read_table(Path(problem_report.dataset.path, "reviews"))["sentences"].to_pylist()
    packed = problem_report.packed
    assert sorted(text(pieces) for _, pieces, _ in packed["texts"]) == sorted(map(" ".join, reviews))
    assert len(packed["index"]["states"]) == len(reviews) + RATINGS_ALONE
    page = problem_report.html + json.dumps(packed, ensure_ascii=False)
    assert "order-2" in page
    assert not [secret for secret in (*CONTACTS, "author-0-", "review-0-") if secret in page]


def test_no_part_of_the_page_has_a_user_id(huan_report):
    assert "guest-" not in huan_report.html + json.dumps(huan_report.packed)
    assert "A harsh one" in huan_report.card("extremes")


def test_a_redacted_page_holds_no_review_and_no_example(problem_report, tmp_path):
    redacted = problem_report.again(tmp_path / "redacted.html", redact=True)
    problems = parse_problems(Path(problem_report.model, "problems.toml").read_bytes(), "")
    examples = [example for problem in problems for example in problem.examples]
    assert all(example in problem_report.everything for example in examples)
    assert not [example for example in examples if example in redacted.everything]
    assert redacted.packed == {}
    assert 'href="#reviews' not in redacted.html.partition("<script")[0]


def test_a_finding_opens_clauses_of_its_own(problem_report, tmp_path, monkeypatch):
    name = problem_report.dataset.shards("train")[0]
    sentences = problem_report.dataset.read_table(name)["sentences"].to_pylist()
    rows = np.array([3, 5, 8])
    last = np.array([len(sentences[row]) - 1 for row in rows])
    clauses = ClauseSet("Lid cracks", rows, last, np.zeros(3, np.int64))
    new = Finding("new_problem", "Lid cracks", "It is new.", "new-problems", {"problem": "Lid cracks"}, clauses=clauses)
    listed = ClauseSet("Recent", np.arange(problem_report.findings[0]["of"]), problem=1)
    further = [new, replace(new, clauses=listed)]
    monkeypatch.setattr(run, "findings", lambda *given, **_: findings(*given, further=further))
    report = problem_report.again(tmp_path / "new.html")
    assert "What is new or changed Lid cracks It is new. Read the 3 reviews" in report.summary
    assert "#reviews?set=0&amp;of=3" in report.card("new-problems")
    mark = len(report.data["problems"]) + 3 * len(report.data["topics"]) + 2
    assert clauses_marked(report, mark) == sorted(sentences[row][-1] for row in rows)
    assert clauses_marked(report, mark + 1) == clauses_marked(report, 1) != []
    assert any(sentences[row][-1] in text_of(report.card("new-problems")) for row in rows)


@pytest.mark.parametrize("room", [0, 5_000, 50_000, 10**6])
def test_as_many_texts_are_packed_as_fit(room):
    draw = random.Random(0)
    entries = [draw.randbytes(40).hex() for _ in range(2_000)]
    packed, count = archive._packed_list(entries, room)
    assert json.loads(gzip.decompress(packed)) == entries[:count]
    assert count == len(entries) or room - 3_000 < len(packed) <= max(room, 30)


def test_every_cell_gets_its_first_reviews_in_the_shuffle_and_a_large_one_more():
    groups = np.repeat(np.arange(5), [9_000, 900, 90, 9, 1])
    rare = np.arange(0, len(groups), 500)
    draw = Draw.of(len(groups), [rare], [groups], [])
    is_held = np.isin(np.arange(len(groups)), draw.wanted[:500])

    def first_gap(members):
        return np.append(is_held[members[np.argsort(draw.places[members])]], False).argmin()

    samples = [first_gap(np.flatnonzero(groups == group)) for group in range(5)]
    assert samples == sorted(samples, reverse=True)
    assert samples[3] >= 3
    assert samples[4] == 1
    assert first_gap(rare) >= 15


def test_quotes_are_typical_borne_out_and_no_echo_of_each_other():
    texts = [
        "We came by train on a Tuesday with our two dogs.",
        "The shower had no hot water in the morning.",
        "The shower had no hot water in the evening.",
        "Only cold water, and never hot, from our shower.",
        "I love how hot the water of the shower is!",
        "No hot water in the shower, " * 30,
    ]
    candidates = [Candidate(text, row, 0.1 if "love" in text else 0.9) for row, text in enumerate(texts)]
    picker = QuotePicker(["The staff in the lobby had no time."] * 100)
    assert [quote.review for quote in picker.pick(candidates, 2)] in ([1, 3], [2, 3], [3, 1], [3, 2])
    assert picker.pick([], 2) == []
