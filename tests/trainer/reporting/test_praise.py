"""Praise and topics must name something concrete. All reviews here are synthetic."""

from dataclasses import replace

import numpy as np
import pytest

from tests.trainer.reporting.planted import ledger_of, mentions_of, of_kind, sentence_rows
from trainer.reporting.analysis.clause_sample import ClauseSample, sampled_rows
from trainer.reporting.analysis.contents import Answers
from trainer.reporting.analysis.praise import praise_findings
from trainer.reporting.analysis.shards import Shards
from trainer.reporting.analysis.vocabulary import Vocabulary
from trainer.reporting.analysis.word_kinds import WordKinds

PRAISE = {
    "Super!": 60,
    "Prima.": 30,
    "Good app": 60,
    "I love this app": 60,
    "Highly recommend it": 60,
    "Shopping with Zorbo is easy": 50,
    "Thanks to Zorbo": 50,
    "It has no hidden fees": 40,
    "Fast delivery": 40,
    "Friendly staff": 20,
    "The staff were friendly": 10,
}
COMPLAINTS = {"The delivery was late": 50, "The staff ignored us": 5}


def sample_of(step, vocabulary):
    reviews = [[(text, ["service"], 0.9)] for text, count in PRAISE.items() for _ in range(count)]
    reviews += [[(text, [], -0.9)] for text, count in COMPLAINTS.items() for _ in range(count)]
    sample = ClauseSample.of([sampled_rows(sentence_rows(reviews), 0, step)], step, np.arange(len(reviews)))
    return sample, WordKinds(vocabulary, sample.rows["text"].combine_chunks(), sample.rows["review"].to_numpy())


@pytest.fixture(scope="module")
def vocabulary(small_dataset):
    return Vocabulary(Shards(small_dataset))


@pytest.mark.parametrize(("step", "says"), [(1, "30 of 535 reviews"), (2, "15 of a sample of 268 reviews")])
def test_only_praise_of_something_concrete_and_undisputed_is_told(step, says, vocabulary):
    (found,) = praise_findings(*sample_of(step, vocabulary), is_unhappy=np.zeros(535, np.bool_))
    assert (found.title, found.fields["aspect"], says in found.text) == ("friendly staff", "service", True)
    assert found.clauses.reviews.tolist() == list(range(450, 480, step))


def test_praise_from_the_unhappy_is_not_believed(vocabulary):
    assert list(praise_findings(*sample_of(1, vocabulary), is_unhappy=np.ones(535, np.bool_))) == []


def test_a_verdict_a_brand_or_the_product_itself_is_a_vague_topic(vocabulary):
    _, kinds = sample_of(1, vocabulary)
    names = ["super", "prima", "good & app", "app & fees", "zorbo", "delivery", "staff & fees"]
    assert [name for name in names if not kinds.is_vague_topic(name)] == ["delivery", "staff & fees"]


def test_a_vague_topic_makes_no_finding():
    days, items = np.arange(2_000) // 10, np.arange(2_000) % 5
    tones = np.random.default_rng(0).normal(0.5, 0.1, (2_000, 2))
    tones[(items == 0) | (days > 150), 0] = -0.9
    ledger, mentions = ledger_of(2_000, days=days, items=items), mentions_of(tones)
    for kind in ("fix_first", "change", "weak_spot"):
        assert of_kind(kind, Answers.of(ledger, mentions))
        assert not of_kind(kind, Answers.of(ledger, replace(mentions, vague_topics=frozenset({0}))))
