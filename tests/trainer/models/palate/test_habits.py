import pytest
import torch

from trainer.models.palate.evidence import Evidence
from trainer.models.palate.features import Features
from trainer.models.palate.habits import Habits
from trainer.models.palate.stated import KINDS

TEXT = torch.tensor([[0.05, 0.2, 0.5, 0.2, 0.05]])


def read(classes, padding=0):
    """The shifts and doubts of untrained habits, after these classes for reviews that all read alike."""
    torch.manual_seed(0)
    length = len(classes) + padding
    evidence = Evidence(
        present=(torch.arange(length) < len(classes)).float()[None],
        classes=torch.tensor([classes + [0] * padding], dtype=torch.long),
        text_probabilities=TEXT.expand(1, length, -1),
        stated=torch.full((1, length, KINDS), torch.nan),
        own_stated=torch.full((1, KINDS), torch.nan),
        likeness=torch.zeros(1, length, Evidence.LIKENESS),
        item=torch.zeros(1, Evidence.ITEM),
    )
    shift, doubt = Habits(Features(4, (1, 2, 3, 4, 5)))(TEXT, evidence, torch.ones(1, length))
    return shift[0].detach(), doubt[0].detach()


def test_no_history_shifts_nothing_and_padding_is_no_history():
    assert not read([])[0].any()
    torch.testing.assert_close(read([3, 4], padding=5), read([3, 4]))


def test_ratings_as_the_texts_promised_shift_nothing():
    assert read([0] + [1] * 4 + [2] * 10 + [3] * 4 + [4])[0].tolist() == pytest.approx([0] * 5, abs=1e-5)


def test_more_generous_reviews_shift_further_and_leave_less_doubt():
    (few, doubt_after_few), (many, doubt_after_many) = read([3]), read([3] * 10)
    assert many[3] > few[3] > 0 > few[1] > many[1]
    assert (doubt_after_many < doubt_after_few).all()
