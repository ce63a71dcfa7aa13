import numpy as np
import pytest
import torch

from trainer.models.palate.outer_products import summed_outer_products


@pytest.mark.parametrize("counts", [[3], [0, 2, 0, 0, 1, 4, 0], [0, 0]])
def test_the_sums_and_their_gradients_are_those_of_plain_pytorch(counts):
    torch.manual_seed(0)
    vectors = torch.randn(5, 3, sum(counts), dtype=torch.float64, requires_grad=True)
    weights = torch.rand(5, sum(counts), dtype=torch.float64, requires_grad=True)
    groups = zip(vectors.split(counts, dim=2), weights.split(counts, dim=1), strict=True)
    expected = torch.stack([torch.einsum("cir,cjr,cr->ij", v, v, w) for v, w in groups])
    found = summed_outer_products(vectors, weights, np.array(counts))
    torch.testing.assert_close(found, expected)
    upstream = torch.randn_like(expected)
    torch.testing.assert_close(*(torch.autograd.grad(sums, (vectors, weights), upstream) for sums in (found, expected)))
