"""Which question each sentence answers, from a row's cells to its REVIEWS row. All reviews are synthetic."""

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipelines.ingest.options import InputOptions
from pipelines.ingest.read import records_from_dicts
from pipelines.text.analysis import analyse
from pipelines.text.parts import sentence_parts
from pipelines.text.sentences import SentencexSplitter
from schemas.errors import UserError

HALVES = InputOptions(columns={"text": "pros+cons"})


def with_sentences(records):
    texts = records["text"].to_pylist()
    return records.append_column("sentences", analyse(texts, [False] * len(texts), SentencexSplitter())[0])


def answers(rows, options=HALVES):
    """For each row, each sentence with its question."""
    reviews = with_sentences(records_from_dicts(rows, options).records)
    found = []
    for sentences, parts in zip(reviews["sentences"].to_pylist(), sentence_parts(reviews).to_pylist(), strict=True):
        questions = [part["question"] for part in parts for _ in range(part["sentences"])]
        found.append(list(zip(questions, sentences, strict=True)))
    return found


def test_each_sentence_has_its_question_and_the_title_has_none():
    rows = [
        {"title": "Mixed", "pros": "Good bed.Nice view\nPool", "cons": "Pool"},
        {"title": None, "pros": "No Positive", "cons": "Café <b>très</b> cher<br>Call 415-555-0199"},
        {"title": None, "pros": "...", "cons": "Noise"},
    ]
    assert answers(rows) == [
        [(None, "Mixed"), ("pros", "Good bed."), ("pros", "Nice view"), ("pros", "Pool"), ("cons", "Pool")],
        [("cons", "Café très cher"), ("cons", "Call ☎")],
        [("cons", "Noise")],
    ]
    assert records_from_dicts(rows, HALVES).records["text"][0].as_py() == "Mixed\nGood bed.Nice view\nPool\nPool"


def cells(word):
    litter = [
        " ",
        ". ",
        "\n",
        "\r\n",
        "<br/>",
        " &amp; ",
        "...",
        "\n---\n",
        " a@b.com ",
        " é ",
        "[b]",
        "\\n",
        "! ",
        " 😀",
    ]
    return st.lists(st.sampled_from([f" {word} "] * 6 + litter), max_size=10).map(
        lambda pieces: word + " " + "".join(pieces)
    )


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.fixed_dictionaries({"pros": cells("up"), "cons": cells("down")}), min_size=1, max_size=4))
def test_no_markup_or_litter_moves_a_sentence_to_another_question(rows):
    for question, sentence in (pair for review in answers(rows) for pair in review):
        assert {"pros": "down", "cons": "up"}[question] not in sentence


def test_reviews_without_parts_may_lie_among_those_with_them():
    plain = records_from_dicts([{"text": "Fine. Really."}], InputOptions()).records
    halves = records_from_dicts([{"pros": "Bed. View.", "cons": "Noise"}], HALVES).records
    parts = sentence_parts(with_sentences(pa.concat_tables([plain, halves, plain, halves]))[1:]).to_pylist()
    assert [review and [part["sentences"] for part in review] for review in parts] == [[2, 1], None, [2, 1]]


@pytest.mark.parametrize("name", ["pros", "PROS", "@1"])
def test_a_flag_gives_a_question_its_leaning(name):
    options = InputOptions(columns=HALVES.columns, leanings={"neutral": name})
    (parts,) = records_from_dicts([{"pros": "Bed", "cons": "Noise"}], options).records["text_parts"].to_pylist()
    assert [part["leaning"] for part in parts] == ["neutral", None]


@pytest.mark.parametrize(
    ("leanings", "message"),
    [({"praise": "city"}, "comes from 'pros', 'cons'"), ({"praise": "pros", "neutral": "cons+pros"}, "as both")],
)
def test_a_leaning_for_no_question_or_two_for_one_is_refused(leanings, message):
    with pytest.raises(UserError, match=message):
        records_from_dicts(
            [{"pros": "Bed", "cons": "Noise", "city": "Rome"}], InputOptions(HALVES.columns, leanings=leanings)
        )
