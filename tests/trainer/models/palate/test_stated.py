import numpy as np
import pytest

from trainer.models.palate.stated import stated_scores

NONE = np.nan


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
        ("", NONE, NONE, NONE),
    ],
)
def test_the_last_score_of_each_kind_is_found(text, fraction, marks, bare):
    np.testing.assert_allclose(stated_scores([text]), [[fraction, marks, bare]], atol=1e-6)
