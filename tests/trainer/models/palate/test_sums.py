import numpy as np
import pytest
import torch

from trainer.models.palate.sums import summed_moments


@pytest.mark.parametrize("counts", [[3], [0, 2, 0, 0, 1, 4, 0], [0, 0]])
def test_the_sums_and_their_gradients_are_those_of_plain_pytorch(counts):
    torch.manual_seed(0)
    directions = torch.randn(5, 3, sum(counts), dtype=torch.float64, requires_grad=True)
    weights = torch.rand(sum(counts), dtype=torch.float64, requires_grad=True)
    given, probabilities = torch.randn(2, 5, sum(counts), dtype=torch.float64).softmax(1)
    error = given - probabilities
    owner = torch.eye(len(counts), dtype=torch.float64).repeat_interleave(torch.tensor(counts), dim=1)
    centred = directions - (probabilities[:, None] * directions).sum(0)
    expected = (
        torch.einsum("gr,cr,cir->gi", owner * weights, error, centred),
        torch.einsum("gr,cr,cir,cjr->gij", owner * weights, probabilities, centred, centred),
    )
    found = summed_moments(directions, weights, error.numpy(), probabilities.numpy(), np.array(counts))
    torch.testing.assert_close(found, expected)
    upstream = [torch.randn_like(each) for each in expected]
    gradients = [torch.autograd.grad(sums, (directions, weights), upstream) for sums in (found, expected)]
    torch.testing.assert_close(*gradients)
