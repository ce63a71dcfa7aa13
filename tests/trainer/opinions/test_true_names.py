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
judge = NameJudge(sample, Complaints.of(sample, encoder.kinds), encoder, shipped_catalogue(), ["The Couch"])
named = {}
for case, (groups, taken) in cases.items():
    names = judge.names([np.array(rows) for rows in groups.values()], list(groups), taken)
    named[case] = [(name.text, name.groups, name.is_loose) for name in names]
print(json.dumps(named))
"""
GRIPES = ("I hate the colour of", "My cat sleeps badly on", "I keep tripping over", "We argued about", "I regret")
SMELLS = ("a bad smell", "a foul smell", "a smell of drains", "a nasty chemical smell", "a sickening smell")
TEXTS = {
    "towels": [
        "The towels were stained with what looked like makeup.",
        "We had to pay five euros extra for towels at the spa.",
        "The towels are so old that they feel like sandpaper.",
        "Nobody came to replace the towels during the whole week.",
        "The towels that they handed us at reception were still wet.",
        "When we left they accused us of stealing two of the towels.",
        "The towels are so small that they barely go round a child.",
        "Somebody moved our towels from the loungers while we swam.",
    ],
    "late": [
        "My parcel came nine days late.",
        "Delivery took three weeks instead of two days.",
        "Still waiting for the order I placed last month.",
        "My order did not arrive in time for her birthday.",
        "The order arrived long after the promised date.",
        "The package was promised for Monday, and arrived on Friday.",
        "My order never came.",
        "What I ordered has still not arrived.",
    ],
    "parrot": [f"The parrot swears at guests {when}." for when in ("daily", "loudly", "often", "at dawn", "at lunch")],
    "stench": [f"The candle has {smell}." for smell in SMELLS],
    "faint": [f"The candle has no smell {when}." for when in ("at all", "when lit", "left", "indoors", "any more")],
    "sofa": [f"{start} the sofa." for start in GRIPES],
    "couch": [f"{start} the couch." for start in GRIPES],
}
LATE = "Orders arrive late or not at all"


@pytest.fixture(scope="module")
def named():
    texts = [text for group in TEXTS.values() for text in group]
    towels, late, parrot, stench, faint, sofa, couch = (
        [texts.index(text) for text in group] for group in TEXTS.values()
    )
    cases = {
        "subject": ({"Towels were stained": towels}, []),
        "written": ({"Promised for Monday": late}, []),
        "quoted": ({"Parrot swears at guests": parrot}, []),
        "twins": ({"Promised for Monday": late[:5], "In time for her birthday": late[3:]}, []),
        "synonyms": ({"My cat sleeps badly": sofa, "I keep tripping": couch}, []),
        "loose": ({"Towels were stained": [towels[3], late[2], late[3], parrot[0], sofa[3], couch[4]]}, []),
        "opposites": ({"It has a bad smell": stench, "It has no smell": faint}, []),
        "item": ({"I keep tripping": couch}, []),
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
    assert named[case] == [[name, [0], False]]


@pytest.mark.runners
def test_groups_that_earn_one_name_are_one_problem(named):
    assert named["twins"] == [[LATE, [0, 1], False]]


@pytest.mark.runners
def test_groups_of_one_subject_in_two_words_are_one_problem(named):
    assert [groups for _, groups, _ in named["synonyms"]] == [[0, 1]]


@pytest.mark.runners
def test_two_faults_of_one_subject_stay_two_problems(named):
    assert [groups for _, groups, _ in named["opposites"]] == [[0], [1]]


@pytest.mark.runners
@pytest.mark.parametrize("case", ["loose", "item"])
def test_a_group_that_no_name_fits_or_that_shares_only_an_item_is_marked_as_loose(named, case):
    assert [is_loose for _, _, is_loose in named[case]] == [True]


@pytest.mark.runners
def test_a_kept_problems_name_is_not_given_again(named):
    ((name, _, _),) = named["taken"]
    assert name != LATE


def test_the_shipped_catalogue_was_fitted_on_todays_names():
    written = read_written_text()
    assert shipped_catalogue().names == [name.text for name in written.names]
    assert len(shipped_catalogue().covers) == len(written.problems) + sum(not name.includes for name in written.names)
