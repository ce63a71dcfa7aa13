"""The names' judge knows only the default encoder, so these tests download it."""

import json
import subprocess
import sys

import pytest

from tests.offline import USERS_ENVIRONMENT
from trainer.opinions.adapter.written_text import read_written_text
from trainer.opinions.catalogue import shipped_catalogue

SCRIPT = """
import json, sys
import numpy as np
from trainer.opinions.catalogue import shipped_catalogue
from trainer.opinions.complaints import Complaints
from trainer.opinions.encoder import Encoder
from trainer.opinions.sample import Sample
from trainer.opinions.true_names import NameJudge
encoder, (texts, cases) = Encoder.fetch(), json.load(sys.stdin)
rows = np.arange(len(texts))
vectors, tones = encoder.embed(texts), np.full(len(texts), -0.6)
sample = Sample(texts, rows, rows, np.full(len(texts), "en"), rows, vectors, rows * np.nan, tones)
judge = NameJudge(sample, Complaints.of(sample, encoder.kinds), encoder, shipped_catalogue())
named = {}
for case, (groups, taken) in cases.items():
    names = judge.names([np.array(rows) for rows in groups.values()], list(groups), taken)
    named[case] = [(name.text, name.groups) for name in names]
print(json.dumps(named))
"""
TEXTS = {
    "towels": [
        "The towels were stained.",
        "We had to pay extra for the towels.",
        "The towels are like sandpaper.",
        "Nobody replaced the towels all week.",
        "The towels were still wet.",
        "They accused us of stealing the towels.",
        "The towels barely go round a child.",
        "Somebody moved our towels from the loungers.",
    ],
    "late": [
        "My parcel came nine days late.",
        "Delivery took three weeks instead of two days.",
        "Still waiting for the order I placed last month.",
        "It did not arrive in time for her birthday.",
        "The shipment was delayed again and again.",
        "Promised for Monday, turned up on Friday.",
        "It never came.",
        "Shipping is terribly slow.",
    ],
    "parrot": [f"The parrot swears at guests {when}." for when in ("daily", "loudly", "often", "at dawn", "at lunch")],
}
LATE = "Orders arrive late or not at all"


@pytest.fixture(scope="module")
def named():
    texts = [text for group in TEXTS.values() for text in group]
    towels, late, parrot = ([texts.index(text) for text in group] for group in TEXTS.values())
    cases = {
        "subject": ({"Towels were stained": towels}, []),
        "written": ({"Promised for Monday": late}, []),
        "quoted": ({"Parrot swears at guests": parrot}, []),
        "twins": ({"Promised for Monday": late[:5], "In time for her birthday": late[3:]}, []),
        "taken": ({"Promised for Monday": late}, [LATE.upper()]),
    }
    output = subprocess.run(
        [sys.executable, "-c", SCRIPT],
        input=json.dumps([texts, cases]).encode(),
        env=USERS_ENVIRONMENT | {"NO_GCE_CHECK": "true"},
        check=True,
        capture_output=True,
    )
    return json.loads(output.stdout.splitlines()[-1])


@pytest.mark.runners
@pytest.mark.parametrize(
    ("case", "name"),
    [("subject", "Complaints about towels"), ("written", LATE), ("quoted", "Parrot swears at guests")],
)
def test_a_group_gets_the_most_concrete_name_that_is_true_of_it(named, case, name):
    assert named[case] == [[name, [0]]]


@pytest.mark.runners
def test_groups_that_earn_one_name_are_one_problem(named):
    assert named["twins"] == [[LATE, [0, 1]]]


@pytest.mark.runners
def test_a_kept_problems_name_is_not_given_again(named):
    ((name, _),) = named["taken"]
    assert name != LATE


def test_the_shipped_catalogue_was_fitted_on_todays_names():
    written = read_written_text()
    assert shipped_catalogue().names == [name.text for name in written.names]
    assert len(shipped_catalogue().covers) == len(written.problems) + len(written.names)
