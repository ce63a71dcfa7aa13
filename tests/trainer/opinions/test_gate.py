import numpy as np

from tests.trainer.opinions.planted import planted_clauses
from trainer.opinions.classifier import Thresholds
from trainer.opinions.gate import Gate, context_moods
from trainer.opinions.kinds import KINDS


def test_a_clauses_context_is_the_rest_of_its_review():
    kinds = np.eye(len(KINDS))[[KINDS.index(kind) for kind in ("praise", "fact", "vague_complaint", "praise")]]
    np.testing.assert_array_equal(context_moods(kinds, np.array([7, 3, 7, 7])), [0, np.nan, 1, 0])


def test_what_is_said_only_among_praise_is_less_likely_a_complaint(stand_in):
    pool, truths = planted_clauses(900)
    vectors, is_aside = stand_in.embed(pool.texts), truths == "price"
    gate = Gate.fit(stand_in.kinds, vectors, np.where(is_aside, 0.8, -0.4).astype(np.float32))
    assert stand_in.kinds.states_problem(vectors[is_aside]).min() > 0.5
    assert gate.probabilities(vectors[is_aside]).mean() < 0.1
    assert gate.probabilities(vectors[truths == "late"]).min() > 0.5


def test_tickets_and_single_clauses_leave_the_head_as_it_is(stand_in):
    vectors = stand_in.embed(planted_clauses(200)[0].texts)
    for mood in (-0.6, np.nan):
        gate = Gate.fit(stand_in.kinds, vectors, np.full(len(vectors), mood, np.float32))
        np.testing.assert_allclose(gate.probabilities(vectors), stand_in.kinds.states_problem(vectors), atol=1e-3)


def test_a_bare_subject_can_have_a_problem_where_its_question_makes_it_a_complaint(stand_in):
    vectors = stand_in.embed(["parcel yesterday"] * 3)
    gate = Gate.fit(stand_in.kinds, vectors, np.full(3, np.nan, np.float32))
    as_answer, as_remark, with_no_tone = gate.lenient_probabilities(vectors, np.array([-0.6, 0, np.nan], np.float32))
    assert as_answer > Thresholds().complaint
    assert max(as_remark, with_no_tone) < Thresholds().complaint
