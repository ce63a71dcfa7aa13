import json
from dataclasses import replace

import pytest

from pipelines.aspects.keywords import Keyword, Keywords
from pipelines.aspects.seeds import Seeds
from tests.pipelines.analysed import analysed

SEEDS = Seeds({"room": ["room", "bed"], "service": ["staff", "room service", "front desk"]}, [])
JOINED = (
    Keyword(0, "sofa", ("sofa",), weight=100, joined_in_pass=1, score=2.0),
    Keyword(0, "wall", ("wall",), weight=30, joined_in_pass=2, score=0.3),
    Keyword(0, "sink", ("sink",), weight=60, joined_in_pass=2, score=0.6),
    Keyword(1, "clerk", ("clerk",), weight=50, joined_in_pass=1, score=0.5),
)
PLAIN = Keywords.from_seeds(SEEDS, "guarded")
GUARDED = replace(PLAIN, entries=PLAIN.entries + JOINED)


def labels(keywords, text):
    found = keywords.label(analysed([text])[1])
    return [[name for name, named in zip(keywords.names, row, strict=True) if named] for row in found]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Nice rooms and beds, rude staff", [["room", "service"]]),
        ("Room service was slow", [["service"]]),
        ("The front of the desk", [[]]),
        ("It faces the front. Desk was fine", [[], []]),
        ("A wall", [[]]),
        ("A clerk", [["service"]]),
        ("A clerk by the sink", [["room"]]),
        ("Staff sat on the sofa", [["service"]]),
        ("Staff cleaned the sofa and the sink", [["room", "service"]]),
    ],
)
def test_guarded_labels(text, expected):
    assert labels(GUARDED, text) == expected


def test_published_labels_go_to_the_most_hits_and_share_ties():
    keywords = Keywords.from_seeds(SEEDS, "published")
    assert labels(keywords, "Room, bed, staff. Bed and staff. Nothing.") == [["room"], ["room", "service"], []]


def test_keywords_survive_json():
    restored = Keywords.from_json(json.loads(json.dumps(GUARDED.to_json())))
    assert (restored.names, set(restored.entries)) == (GUARDED.names, set(GUARDED.entries))
