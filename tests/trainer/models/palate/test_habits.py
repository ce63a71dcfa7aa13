import numpy as np
import pytest
import torch

from trainer.models.palate.evidence import Evidence
from trainer.models.palate.features import Features
from trainer.models.palate.habits import Habits
from trainer.models.palate.stated.candidates import KINDS

TEXT = torch.tensor([[0.05, 0.2, 0.5, 0.2, 0.05]])


def read(classes, *others):
    """The shifts and doubts of untrained habits, after these classes for reviews that all read alike.

    `others` are the histories of reviews that come before it in the batch.
    """
    torch.manual_seed(0)
    counts = np.array([len(history) for history in (*others, classes)])
    rows = counts.sum()
    evidence = Evidence(
        counts=counts,
        classes=np.array([each for history in (*others, classes) for each in history], np.int64),
        text_probabilities=TEXT.numpy().repeat(rows, axis=0),
        stated=np.full((rows, KINDS), np.nan, np.float32),
        our_stated=np.full((len(counts), KINDS), np.nan, np.float32),
        likeness=torch.zeros(rows, Evidence.LIKENESS),
        item=torch.zeros(len(counts), Evidence.ITEM),
    )
    shift, doubt = Habits(Features(4, (1, 2, 3, 4, 5)))(TEXT.expand(len(counts), -1), evidence, torch.ones(rows))
    return shift[-1].detach(), doubt[-1].detach()


def test_no_history_shifts_nothing_and_another_reviews_is_none():
    assert not read([])[0].any()
    torch.testing.assert_close(read([3, 4], [0], [], [1, 1, 2]), read([3, 4]))
    torch.testing.assert_close(read([], [0, 1]), read([]))


def test_ratings_as_the_texts_promised_shift_nothing():
    assert read([0] + [1] * 4 + [2] * 10 + [3] * 4 + [4])[0].tolist() == pytest.approx([0] * 5, abs=1e-5)


def test_more_generous_reviews_shift_further_and_leave_less_doubt():
    (few, doubt_after_few), (many, doubt_after_many) = read([3]), read([3] * 10)
    assert many[3] > few[3] > 0 > few[1] > many[1]
    assert (doubt_after_many < doubt_after_few).all()
