import numpy as np
import pyarrow as pa
import pytest

from pipelines.text.sentences import SentencexSplitter, split_sentences
from trainer.models.palate.stated.candidates import BARE, find_candidates
from trainer.models.palate.stated.examples import written_examples
from trainer.models.palate.stated.fitting import RatedCandidates, fit_judge, fit_prior
from trainer.models.palate.stated.judge import Judge
from trainer.models.palate.stated.scores import is_contradicted, stated_scores

NONE = np.nan


def read(*texts, judge=None, folds=None):
    sentences = split_sentences(texts, [False] * len(texts), SentencexSplitter(), ["en"] * len(texts), is_cleaned=True)
    return stated_scores(pa.array(sentences, pa.list_(pa.string())), judge=judge, folds=folds)


def rated_candidates(wordings_by_fold):
    """Of reviews whose number is their rating out of ten."""
    rows = [
        (fold, wording.format(rating), rating)
        for fold, wordings in enumerate(wordings_by_fold)
        for wording in wordings
        for rating in [*range(1, 11)] * 20
    ]
    folds, texts, ratings = map(np.array, zip(*rows, strict=True))
    candidates = find_candidates(pa.array([["It was a film.", str(text)] for text in texts]))
    assert len(candidates) == len(rows)
    return RatedCandidates(candidates, ratings / 10, folds)


@pytest.fixture(scope="module")
def fitted_judge():
    """Fitted where every candidate is a score. Only the authors of fold 0 write "Popcorn meter 7"."""
    usual = ["{}/10", "Fine film, {} out of 10.", "I give it {}/10."]
    return fit_judge(rated_candidates([[*usual, "Popcorn meter {}"], usual]), fold_count=2)


@pytest.fixture(params=["prior", "fitted"])
def judge(request):
    return Judge.prior() if request.param == "prior" else request.getfixturevalue("fitted_judge")


def test_ratings_teach_a_new_wording_to_all_but_the_member_that_leaves_them_out(fitted_judge):
    texts = ["It was a film. Popcorn meter 7"] * 2
    assert np.isnan(read(*texts).shares).all()
    found = read(*texts, judge=fitted_judge, folds=np.array([0, 1]))
    np.testing.assert_allclose(found.shares[:, BARE], [NONE, 0.7])


@pytest.mark.slow
def test_the_shipped_prior_is_what_the_written_examples_give():
    examples = written_examples()
    candidates = [example.candidate for example in examples]
    derived, shipped = Judge.named(fit_prior(examples)).log_odds(candidates), Judge.prior().log_odds(candidates)
    assert np.abs(derived - shipped).mean() < 0.1


@pytest.mark.parametrize(("log_odds", "contradicted"), [(0.5, [False, True, True]), (9, [False, False, True])])
def test_a_doubtful_score_gives_way_to_the_words_sooner(log_odds, contradicted):
    shares = np.array([[0.9, NONE, NONE]] * 3)
    found = is_contradicted(shares, np.full_like(shares, log_odds), text_shares=np.array([0.8, 0.42, 0.2]))
    assert found.any(axis=1).tolist() == contradicted


@pytest.mark.parametrize(
    ("text", "fraction", "marks", "bare"),
    [
        ("A solid 8/10.", 0.8, NONE, NONE),
        ("Acting 9/10, plot 4/10. Overall: 6,5 / 10", 0.65, NONE, NONE),
        ("Overall: 7/10. Music: 10/10", 0.7, NONE, NONE),
        ("Four out of five stars", 0.8, NONE, NONE),
        ("I give it 3 1/2 out of 4", 0.875, NONE, NONE),
        ('A "6" out of "10" from me', 0.6, NONE, NONE),
        ("Slow in the middle. 7 of 10.", 0.7, NONE, NONE),
        ("***1/2 out of ****", NONE, 0.875, NONE),
        ("★★★ (out of four)", NONE, 0.75, NONE),
        ("Grade: B+", NONE, 0.77, NONE),
        ("Worth a look. C-", NONE, 0.43, NONE),
        ("Two and a half stars from me", NONE, NONE, 0.25),
        ("Never again. 1 star", NONE, NONE, 0.1),
        ("Rating: 8.2", NONE, NONE, 0.82),
        ("I would give it a solid 7, but no more", NONE, NONE, 0.7),
        ("Good fun. 6.5", NONE, NONE, 0.65),
        ("Seen on 9/10/2008 and 2008/9/10, open 24/7, 11/10 would go again", NONE, NONE, NONE),
        ("A 4 star hotel at $8/10 minutes. My verdict: a mess. Bruce Willis stars", NONE, NONE, NONE),
        ("Give it 5 minutes. 2 of 4 lifts worked. Rating: PG-13. We had room 7", NONE, NONE, NONE),
        ("I give it 3/10. Others gave it 10/10.", 0.3, NONE, NONE),
        ("People hate it, but I give it 9/10", 0.9, NONE, NONE),
        ("Not bad: 7/10", 0.7, NONE, NONE),
        ("I can not believe people give it 10/10. Critics gave it 5 stars. People rate it a 9.", NONE, NONE, NONE),
        ("Not 10/10. It isn't a 1 out of 10. I wouldn't give it 5 stars", NONE, NONE, NONE),
        ("We went on 1/10. 10 out of 10 people left. 1 out of 5 lifts worked in this 4 stars hotel", NONE, NONE, NONE),
        ("It was good. 4/5", 0.8, NONE, NONE),
        ("It was good. I give it a 4.", NONE, NONE, 0.4),
        ("It was good. 4 stars", NONE, NONE, 0.4),
        ("It was good. *** out of *****", NONE, 0.6, NONE),
        ("Great film, 8/10", 0.8, NONE, NONE),
        ("Great film -9/10", 0.9, NONE, NONE),
        ("Loved it (9/10)", 0.9, NONE, NONE),
        ("I'd rate this 7/10", 0.7, NONE, NONE),
        ("It gets 8/10 from me", 0.8, NONE, NONE),
        ("10/10 would recommend", 1, NONE, NONE),
        ("I can't give it more than 3/10", 0.3, NONE, NONE),
        ("Rating: 7-8/10", 0.8, NONE, NONE),
        ("Paper Moons 8.5/10. What a cast.", 0.85, NONE, NONE),
        ("What a cast. 7 out of 10 paper moons", 0.7, NONE, NONE),
        ("Food: 4/5. Service: 2/5", 0.4, NONE, NONE),
        ("A weak 3/10. IMDb says 9/10. Stayed 8/10.", 0.3, NONE, NONE),
        ("Slow but warm. Harbour Lights 7/10", 0.7, NONE, NONE),
        ("Slow but warm. The Last Saturday in Lisbon - 7/10", 0.7, NONE, NONE),
        ("Slow but warm. 8 out of 10 Maria Jensen", 0.8, NONE, NONE),
        ("Slow but warm. 8 out of 10. Maria Jensen, Aarhus", 0.8, NONE, NONE),
        ("Slow but warm. It gets 3 stars for the music.", NONE, NONE, 0.3),
        ("Slow but warm. I would have to give this a 6/10.", 0.6, NONE, NONE),
        ("Slow but warm. My IMDb rating: 6/10", 0.6, NONE, NONE),
        ("", NONE, NONE, NONE),
    ],
)
def test_the_last_score_of_each_kind_is_found(judge, text, fraction, marks, bare):
    np.testing.assert_allclose(read(text, judge=judge).shares, [[fraction, marks, bare]], atol=1e-6)


@pytest.mark.parametrize(
    "text",
    [
        "Stayed 9/10.",
        "I had a 1/4 pound burger",
        "We waited for 3 1/4 hours",
        "IMDb says 9/10",
        "I wanted to give it 10/10",
        "9/10 dentists agree.",
        "Open 24/7",
        "Overall 2 out of 5 lifts worked.",
        "I gave 2 out of 5 towels back.",
        "We go with a 5 star hotel each year.",
        "A 5 star hotel",
        "3 stars on Yelp",
        "Expedia rating: 8.5/10",
        "Letterboxd: 8.5/10",
        "Expedia, 9/10",
        "My brother rates it 9/10.",
        "9/10 - 9/12",
        "The burger (1/4 pound) was cold.",
        "I would have given it 10/10.",
        "I'd give it 10/10 if it were clean.",
        "I'd love to give it five stars.",
        "This is no 10/10.",
        "The sign promised a perfect 10/10.",
        "The hotel next door gets 5 stars.",
        "I gave the first one 10/10.",
        "I gave the waiter 1/4 of my pie.",
        "We had a great dinner on Friday, 9/10.",
        "And on IMDb? 9/10.",
        "Maltin gave it *** out of ****.",
        "I got an A+ in maths.",
        "Minus one star for the noise.",
        "The beach is 9/10 of a mile away.",
        "My mother, who loves musicals, gave it 10/10.",
        "The average rating of 8.1/10 is a mystery.",
        "Visited Porto 9/10.",
        "Most critics score it 8/10.",
        "I liked the chemistry of the two stars.",
    ],
)
def test_what_only_looks_like_a_stated_score_is_misleading(judge, text):
    shares, _, misleading = read(f"The room was cold. {text}", judge=judge)
    assert np.isnan(shares).all()
    assert not misleading[0]
    assert misleading[-1]


@pytest.mark.parametrize("text", ["-10 out of 10", "I give it -100/10", "Awful, -5 stars", "Rating: minus 3/10"])
def test_a_negative_score_is_the_bottom_of_the_scale(text):
    shares, _, misleading = read(text)
    assert np.nanmax(shares) == 0
    assert misleading.all()


def test_stated_scores_and_plain_numbers_are_not_misleading():
    assert not read("We had 2 rooms in 2019. Food: 3/5. Overall: 4/5. Grade: B+").misleading.any()


def test_a_review_reads_the_same_alone_and_among_many():
    texts = ["Nine out of ten", "FIVE STARS", "Fine. Two stars", "Grade: A", "Fine. B-", "★★/★★★★", "Open 24/7", "Fine"]
    together = read(*texts * 30)
    np.testing.assert_array_equal(together.shares[: len(texts)], [read(text).shares[0] for text in texts])
    assert (~np.isnan(together.shares)).sum() == 6 * 30


def test_reviews_keep_their_places_in_a_slice():
    reviews = pa.array([["1/10"], [], ["Open 24/7.", "8/10"], ["Fine."], ["Stayed 9/10."]])
    shares, _, misleading = stated_scores(reviews[1:])
    np.testing.assert_allclose(shares[:, 0], [NONE, 0.8, NONE, NONE])
    assert misleading.tolist() == [True, False, False, True]
    assert stated_scores(reviews[:0]).shares.shape == (0, 3)


@pytest.mark.parametrize("unit", ["*", "1", "so ", "I give it a 5, "])
def test_a_score_is_found_after_a_very_long_sentence(unit):
    sentence = unit * (20_000 // len(unit)) + " Overall: 8/10"
    assert stated_scores(pa.array([[sentence]])).shares[0, 0] == pytest.approx(0.8)


def test_outside_english_a_score_must_stand_alone_and_none_is_hidden():
    texts = [["Sehr gut!", "9/10"], ["Anreise Montag, 9/10"], ["A partir del 9/10."], ["Ich gebe 8/10."]]
    found = stated_scores(pa.array([*texts, ["I give it 8/10."]]), pa.chunked_array([["de", "de", "es", "de", "en"]]))
    np.testing.assert_allclose(found.shares[:, 0], [0.9, NONE, NONE, NONE, 0.8])
    assert not found.misleading.any()
