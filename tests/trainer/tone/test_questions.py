"""The question as evidence of tone. All answers are synthetic."""

import numpy as np
import pyarrow as pa
import pytest

from schemas.tables import NEUTRAL, REVIEWS
from trainer.tone import cues
from trainer.tone.clauses import Clauses
from trainer.tone.model import ToneModel
from trainer.tone.questions import Asked, Leaning, fit_leanings, leaned

WISHES = [f"It would be great if the slides of week {week} were clearer." for week in range(12)]
PRAISE = [f"The teacher of week {week} was wonderful." for week in range(12)]


def read(answers):
    """From (question, sentences) to what `leaned` takes."""
    rows = [
        {"language": "en", "sentences": sentences, "sentence_parts": [{"question": name, "sentences": len(sentences)}]}
        for name, sentences in answers
    ]
    reviews = pa.Table.from_pylist(rows, REVIEWS)
    clauses = Clauses.of(reviews, ["en"])
    return ToneModel({"lexicon": ["en"]}).of(clauses), clauses, Asked.of(reviews, clauses.sentences)


def sides(question, *sentences, fitted=None):
    tones, clauses, asked = read([(question, list(sentences))])
    tones = leaned(tones, clauses, asked, fitted or {})
    return (np.sign(tones) * (np.abs(tones) >= NEUTRAL)).tolist()


def fitted_on(**answers):
    tones, clauses, asked = read([(name, [text]) for name, texts in answers.items() for text in texts])
    return fit_leanings(asked.questions, tones, clauses, asked)


WORDINGS = {
    "complaints": [
        *(
            "cons",
            "Negative_Review",
            "NegativeReview",
            "review_dislikes",
            "Nachteile",
            "Недостатки",
            "Negative feedback",
        ),
        *("What should we improve?", "What did you like least?", "What didn't you like?", "What did not go well?"),
        *("What could we have done better?", "What would you like to see?", "What could have improved?"),
        *("Which part was least useful?", "¿Qué es lo que menos te gusta?", "Que pouvons-nous améliorer ?"),
    ],
    "praise": [
        *("pros", "Positive_Review", "Vorteile", "What did you like most?", "What went well?", "Strengths"),
        *("What was the best part?", "¿Qué es lo que más te gusta?", "What do we do well?"),
    ],
    "neutral": ["Pros and cons", "What did you like or dislike?", "Did you enjoy the course? Why?"],
    "open": [
        *("Any other comments or suggestions?", "Why did you give that score?", "Help us improve: your feedback"),
        "Is there anything else you'd like to say?",
    ],
    None: [
        *("Q7", "Which best describes your role?", "How has your work changed?", "How did you like the venue?"),
        *("What problems does it solve for you?", "Experiencia con nosotros", "Product contents", ""),
    ],
}


@pytest.mark.parametrize("asks", WORDINGS)
def test_what_a_wording_asks_for(asks):
    assert {wording: cues.asked_for(wording) for wording in WORDINGS[asks]} == dict.fromkeys(WORDINGS[asks], asks)


@pytest.mark.parametrize(
    "answer",
    [
        *(
            "The price",
            "Friendlier staff",
            "Good coffee",
            "It would be great if the slides were clearer.",
            "Everything",
        ),
        *("No parking", "Nothing worked", "Not good at all", "Doesn't work", "No complaints except the noise"),
        *("Nothing, maybe a nicer lobby", "The slides are not very clear", "The pillows were too soft", "Terrible"),
    ],
)
def test_an_answer_to_cons_is_a_complaint(answer):
    assert sides("cons", answer) == [-1]


@pytest.mark.parametrize(
    "answer",
    [
        *("nothing", "n/a", "None.", "No Negative", "all good, keep it up", "Can't think of anything", "?", "Nichts"),
        *("No complaints about the room", "Nothing, great teacher", "Nothing could be better", "Not sure", "No notes!"),
    ],
)
def test_a_non_answer_is_no_complaint(answer):
    assert sides("What should we improve?", answer)[0] != -1  # "Nichts" is not English, and has no tone here.


def test_plain_praise_among_the_complaints_stays_praise():
    assert sides("cons", "The teacher was wonderful.", "The slides.") == [1, -1]
    assert sides("cons", "Wonderful teacher, but the slides.") == [1, -1]
    assert sides("cons", "Nothing.", "Wonderful teacher!", "Better slides, perhaps.")[1:] == [1, -1]


def test_an_answer_to_pros_is_praise_unless_it_is_a_non_answer():
    for answer in ("The location", "No queues", "Cheap", "All good", "Everything"):
        assert sides("pros", answer) == [1], answer
    for answer in ("Nothing", "Nothing at all", "n/a", "The food was terrible."):
        assert sides("pros", answer)[0] <= 0, answer


def test_an_open_question_changes_no_tone():
    tones, clauses, asked = read([("Any comments?", ["The price", "Lovely room", "Nothing"])])
    assert leaned(tones, clauses, asked, {}).tolist() == tones.tolist()


def test_the_answers_give_a_nameless_question_its_leaning():
    fitted = fitted_on(Q1=PRAISE, Q2=WISHES, Q3=PRAISE + WISHES, comments=PRAISE, Q4=WISHES[:3])
    assert {name: leaning.towards for name, leaning in fitted.items()} == {
        **{"Q1": "praise", "Q2": "complaints"},
        **dict.fromkeys(["Q3", "comments", "Q4"], "neutral"),
    }
    assert sides("Q2", "The room.", WISHES[0], "Lovely slides.", fitted=fitted) == [-1, -1, 1]
    assert sides("Q1", "The room.", "Awful slides.", fitted=fitted) == [1, -1]


def test_happy_answers_alone_make_no_question_lean():
    assert fitted_on(Q1=PRAISE)["Q1"].towards == "neutral"


def test_the_answers_overrule_a_wording_that_was_misread():
    assert fitted_on(improvements=PRAISE) == {"improvements": Leaning("neutral", "answers")}
