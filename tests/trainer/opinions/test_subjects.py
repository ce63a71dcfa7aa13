import numpy as np
import pytest

from trainer.opinions.sample import Sample
from trainer.opinions.subjects import Subjects

OTHERS = [f"we {verb} there on the {day}" for verb in ("flew", "ate", "met", "sat") for day in "abcdefghij"]


def subject_of(group, authors=None, code="en"):
    texts = [*group, *OTHERS]
    rows = np.arange(len(texts))
    authors = rows if authors is None else np.append(authors, rows[len(group) :])
    sample = Sample(texts, rows, authors, np.full(len(texts), code), rows, np.zeros((len(texts), 1)), rows * np.nan)
    subject = Subjects(sample).of(np.arange(len(group)))
    return subject and subject.term


def said_of(noun):
    faults = ["was lost", "is wrong", "was late", "is missing", "was refused", "is unreadable"]
    return [f"{noun} {fault}" for fault in faults]


@pytest.mark.parametrize(
    ("group", "term"),
    [
        (said_of("my luggage"), "the luggage"),
        (said_of("the boarding pass"), "the boarding pass"),
        (said_of("the claim")[:3] + said_of("our claims")[3:], "claims"),
        (said_of("the check in"), "the check in"),
    ],
)
def test_the_subject_is_the_shared_noun_as_people_write_it(group, term):
    assert subject_of(group) == term


def test_the_subject_is_found_in_another_language():
    faults = ["est perdu", "est cassé", "est vide", "est ouvert", "est abîmé", "est mouillé"]
    assert subject_of([f"le colis {fault}" for fault in faults], code="fr") == "colis"


def test_a_subject_that_is_cut_to_length_does_not_end_in_a_stop_word():
    group = 2 * said_of("the annual renewal of membership") + said_of("the renewal")[:2]
    assert subject_of(group) == "the annual renewal"


@pytest.mark.parametrize(
    "group", [said_of("the problem"), said_of("my wife"), [f"it is too slow {n}" for n in range(6)]]
)
def test_a_vague_word_or_an_adjective_is_no_subject(group):
    assert subject_of(group) is None


def test_a_subject_has_no_word_that_few_authors_use():
    assert subject_of(said_of("my luggage"), authors=[0, 0, 0, 1, 1, 1]) is None
    of_one_author = said_of("the zanzibar ticket") * 2
    assert "zanzibar" not in subject_of(of_one_author + said_of("the ticket"), authors=[0] * 12 + [1, 2, 3, 4, 5, 6])
