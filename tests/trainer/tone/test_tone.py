"""Tone with no pretrained model. All reviews are synthetic."""

import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from pipelines.scoring import Predictor
from schemas.dataset import Dataset
from schemas.tables import NEUTRAL
from tests.synthetic import synthetic_reviews
from tests.trainer.tone.conftest import tones
from trainer.folder.reading import ModelFolder
from trainer.labelling.rows import SentenceRows, review_numbers
from trainer.tone import weights
from trainer.tone.clauses import Clauses

COMPLAINTS = [
    "The staff were very rude.",
    "Not good.",
    "Not so great.",
    "It wasn't clean.",
    "The bed was too soft.",
    "No hot water!",
]
PRAISE = ["A spotless room.", "We couldn't have been happier.", "Not only quiet, it was beautiful."]
NO_COMPLAINTS = [
    "Never had a problem.",
    "Cannot complain.",
    "Not bad.",
    "Not so bad.",
    "We didn't have any issues with the room.",
]
FACTS = ["We stayed three nights.", "The hotel is on Elm Street.", "I booked it in May."]


@pytest.fixture(scope="module")
def model(trained_on, sample_dataset):
    return trained_on(sample_dataset)


def check_plain_cases(model):
    assert max(tones(model, *COMPLAINTS)) < -NEUTRAL
    assert min(tones(model, *PRAISE)) > NEUTRAL
    assert min(tones(model, *NO_COMPLAINTS)) > 0
    assert np.abs(tones(model, *FACTS)).max() < NEUTRAL


def test_zero_divides_complaint_from_praise(model):
    check_plain_cases(model)
    assert ModelFolder(model).tone["sources"] == ["lexicon", "ratings"]


def test_the_rest_of_a_review_softens_or_sharpens_a_complaint_and_never_turns_it(model):
    def last_tone(text):
        return Predictor.load(model).sentences([{"text": text}])[-1]["tone"]

    glowing, scathing = "A wonderful hotel. Lovely staff. ", "A horrible hotel. Rude staff. "
    assert last_tone(scathing + "It was noisy.") < last_tone("It was noisy.") < last_tone(glowing + "It was noisy.") < 0
    assert last_tone(glowing + "The breakfast was terrible.") < -NEUTRAL
    assert max(abs(last_tone(rest + fact)) for rest in (glowing, scathing) for fact in FACTS) < NEUTRAL


def test_a_model_that_reads_no_sentence_has_the_lexicons_tone(trained_on, sample_dataset):
    model = trained_on(sample_dataset, model="majority", pretrained="no/such-model")
    check_plain_cases(model)
    assert ModelFolder(model).tone["sources"] == ["lexicon"]


def test_so_has_a_model_of_format_1(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[2] / "releases/dataset-1-model-1.zip", tmp_path)
    check_plain_cases(tmp_path / "models/palate")


def made_up(shares, count=600):
    """Only the ratings say that a zorp room is good and a blick one bad."""
    random = np.random.default_rng(0)
    words = {1: "blick", 3: "there", 5: "zorp"}
    return [
        {"text": f"We stayed in May of {number}. The room was {words[rating]}.", "rating": rating, "split": "train"}
        for number, rating in enumerate(random.choice([1, 3, 5], count, p=shares).tolist())
    ]


@pytest.mark.parametrize("shares", [(0.1, 0.1, 0.8), (0.8, 0.1, 0.1)])
def test_it_learns_words_and_keeps_its_zero_whatever_the_mean_rating(trained_on, shares):
    bad, fact, good = tones(
        trained_on(made_up(shares)), "The room was blick.", "We stayed in May.", "The room was zorp."
    )
    assert bad < min(fact, 0) <= max(fact, 0) < good
    assert abs(fact) < 0.1


def test_no_reviews_rating_reaches_its_own_tone(sample_dataset, monkeypatch):
    reviews = pa.concat_tables(Dataset(sample_dataset).reviews("train"))
    clauses, ratings = Clauses.of(reviews, ["en"]), (reviews["rating"].to_numpy() - 3) / 2
    changed = np.where(np.arange(len(ratings)) == 7, -1 if ratings[7] > 0 else 1, ratings)

    def moves():
        before, after = (weights.WordWeights.fit(clauses, given).scores(clauses) for given in (ratings, changed))
        return np.abs(after - before)

    assert moves()[clauses.reviews == 7].max() == 0 < moves().max()
    monkeypatch.setattr(weights.WordWeights, "scores", scores_by_another_member)
    assert moves()[clauses.reviews == 7].max() > 0


def scores_by_another_member(self, clauses, scores=weights.WordWeights.scores):
    return scores(weights.WordWeights(self.buckets, np.roll(self.weights, 1, axis=1)), clauses)


def test_a_rating_given_in_scoring_is_only_copied(model):
    predictor = Predictor.load(model)
    (low,), (high,) = (predictor.sentences([{"text": "The pool was fine.", "rating": rating}]) for rating in (1, 5))
    assert (low["rating"], high["rating"], low["tone"]) == (1, 5, high["tone"])
    assert low["score"] == pytest.approx(3 + 2 * low["tone"])


def test_clauses_share_out_a_sentences_aspects(model):
    text = "We came in May. The location is great, but the room was filthy. I have nothing but praise for the staff."
    rows = Predictor.load(model).sentences([{"text": text}])
    assert [(row["sentence"], row["offset"], row["text"]) for row in rows][1:] == [
        (1, 0, "The location is great,"),
        (1, 23, "but the room was filthy."),
        (2, 0, "I have nothing but praise for the staff."),
    ]
    assert [row["aspects"] for row in rows[:3]] == [[], ["location"], ["room"]]
    assert rows[2]["tone"] < 0 < rows[1]["tone"]


def test_rows_cover_every_sentence_and_have_no_batch_effects(model, sample_dataset):
    reviews, rows_of = next(Dataset(sample_dataset).reviews("dev")), SentenceRows(ModelFolder(model)).of
    rows = rows_of(reviews)
    assert rows.equals(pa.concat_tables(rows_of(reviews.slice(row, 1)) for row in range(len(reviews))))
    rebuilt = [[""] * len(sentences) for sentences in reviews["sentences"].to_pylist()]
    for number, row in zip(review_numbers(rows), rows.to_pylist(), strict=True):
        rebuilt[number][row["sentence"]] = rebuilt[number][row["sentence"]].ljust(row["offset"]) + row["text"]
    assert rebuilt == reviews["sentences"].to_pylist()


@pytest.mark.parametrize("text", ["...", "not", "too", "but but but", "😀", "no " * 3000, "好吃，但是送得太慢了"])
def test_odd_texts_get_a_row(model, text):
    assert all(tone is None or -1 <= tone <= 1 for tone in tones(model, text) or [2])


def test_no_reviews_get_no_rows(model):
    assert Predictor.load(model).sentences([]) == []


def german(count):
    words = {1: "schmutzig", 5: "sauber"}
    texts = [(f"Wir waren {number} Tage da. Das Zimmer war {words[1 + number % 2 * 4]}.") for number in range(count)]
    return [{"text": text, "rating": 1 + number % 2 * 4} for number, text in enumerate(texts)]


def test_in_another_language_few_ratings_give_no_tone_and_a_word(trained_on, capsys):
    model = trained_on(german(40), "--language", "de")
    assert tones(model, "Die Lage war gut.") == [None]  # In English, "die" and "war" would be complaints.
    assert ModelFolder(model).tone["sources"] == []
    assert "Reviews in German get no tone" in ModelFolder(model).tone["warning"] in capsys.readouterr().err


def test_in_another_language_enough_ratings_teach_it(trained_on):
    bad, good = tones(trained_on(german(300), "--language", "de"), "Es war schmutzig.", "Es war sauber.")
    assert bad < -NEUTRAL < NEUTRAL < good


def test_on_a_few_reviews_the_lexicon_knows_words_that_they_lack(trained_on):
    predictor = Predictor.load(trained_on(synthetic_reviews(60), text_models=None))
    texts = ["Hateful, abusive and disgraceful people.", "Delightful, gracious and charming people."]
    low, high = (row["expected_rating"] for row in predictor.predict([{"text": text} for text in texts]))
    assert low + 0.7 < high
