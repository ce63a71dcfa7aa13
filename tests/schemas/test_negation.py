import numpy as np
import pytest

from schemas.negation import negators_of


@pytest.mark.parametrize(
    ("text", "negators"),
    [
        ("not very very good", [-1, 0, 0, -1]),
        ("not clean , warm", [-1, 0, -1, -1]),
        ("not not good", [-1, 0, 1]),
        ("good not", [-1, -1]),
        ("", []),
    ],
)
def test_a_word_has_the_nearest_negator_that_reaches_it(text, negators):
    words = np.array(text.split(), np.str_)
    assert negators_of(words == "not", words == ",", reach=2).tolist() == negators
