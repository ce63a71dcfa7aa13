import numpy as np
import pyarrow as pa

from schemas import tables
from tests.trainer.datasets import review, table
from trainer.history.store import COLUMNS, SCHEMA, History, append_notes
from trainer.history.user_features import LEXICON_NOTE, LanguageModels, rating_statistics

NO_HISTORY = History(SCHEMA.empty_table())


def by(*users):
    return table([review(number, [[30]], user=user) for number, user in enumerate(users)])


def language_models():
    """Over the lexicon (2, 5, 9): ann's model is (3/4, 1/4, 0), bo's (0, 0, 1), and cy used none of it."""
    users = [("ann", [2, 5], [3, 1]), ("bo", [9], [7]), ("cy", [], [])]
    rows = [{"user_id": user, "lexicon_tokens": tokens, "lexicon_counts": counts} for user, tokens, counts in users]
    return LanguageModels.fit(pa.Table.from_pylist(rows, tables.USERS), np.array([2, 5, 9]))


def test_rating_statistics_match_an_example_worked_out_on_paper():
    # Ratings 2, 4, 4, 5 lie at -0.5, 0.5, 0.5, 1: mean 3/8, variance 7/16 - 9/64 = 19/64.
    found = rating_statistics(np.array([[0, 1, 0, 2, 1], [0, 0, 0, 0, 0]]))
    np.testing.assert_allclose(found[0], [1, -0.5, 3 / 8, 19**0.5 / 8, 0, 0.25, 0, 0.5, 0.25], rtol=1e-6)
    assert not found[1].any()


def test_language_model_vectors_match_an_example_worked_out_on_paper():
    # The two models are orthogonal, so each is a component, with squared lengths 1 and 10/16: on average 13/16.
    found = language_models().features(by("bo", "ann", "cy", "never seen", None), NO_HISTORY)
    expected = np.zeros((5, 100))
    expected[0, 0], expected[1, 1] = (16 / 13) ** 0.5, (10 / 13) ** 0.5
    np.testing.assert_allclose(np.abs(found), expected, atol=1e-6)


def test_a_newcomer_who_writes_like_a_known_user_gets_her_vector():
    models = language_models()
    added = table([review(8, [[2, 30], [2]], user="new"), review(9, [[5, 2]], user="new")])
    history = NO_HISTORY.adding(append_notes(added.select(COLUMNS), {LEXICON_NOTE: models.sums(added)}))
    newcomer, ann = models.features(by("new", "ann"), history)
    np.testing.assert_allclose(newcomer, ann, atol=1e-6)
