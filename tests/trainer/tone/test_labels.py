import itertools

import numpy as np
import pytest

from schemas.errors import UserError
from trainer.tone.labels import label_order, unchecked_order
from trainer.tone.plain_opinions import PLAIN_OPINIONS


def model_of(order, language="en"):
    """A stand-in whose labels run in `order`. In the languages that it does not know, it answers with noise."""
    praise, complaints = PLAIN_OPINIONS[language]
    random = np.random.default_rng(0)

    def read(texts):
        probabilities = random.dirichlet([3] * len(order), len(texts))
        for row, text in zip(probabilities, texts, strict=True):
            if text in (*praise, *complaints):
                row *= 0.1
                row[order[-1 if text in praise else 0]] += 0.9
        return probabilities

    return read


def placeholders(count):
    return {number: f"LABEL_{number}" for number in range(count)}


@pytest.mark.parametrize(
    ("names", "order"),
    [
        (["-1", "0", "1"], [0, 1, 2]),
        (["+2", "1", "0", "−1", "-2"], [4, 3, 2, 1, 0]),
        (["Neutral", "POSITIVE", "very_negative", "neg"], [2, 3, 0, 1]),
        (["10 stars", "1 star", "2 stars"], [1, 2, 0]),
    ],
)
def test_names_that_tell_the_order_are_believed(names, order):
    assert label_order(dict(enumerate(names)), read=None) == order


@pytest.mark.parametrize("language", ["en", "ko"])
@pytest.mark.parametrize("order", [(0, 1), (1, 0), *itertools.permutations(range(3)), range(5), range(4, -1, -1)])
def test_placeholders_are_ordered_by_the_models_answers(order, language):
    assert label_order(placeholders(len(order)), model_of(order, language)) == list(order)


def test_placeholders_are_refused_where_the_answers_do_not_tell():
    with pytest.raises(UserError, match=r"\(LABEL_0, LABEL_1\) do not say which"):
        label_order(placeholders(2), lambda texts: np.full((len(texts), 2), 0.5))


def test_the_order_of_a_model_that_recorded_none_is_the_one_it_was_trained_with():
    assert unchecked_order({0: "-1", 1: "0", 2: "1"}) == [1, 0, 2]
