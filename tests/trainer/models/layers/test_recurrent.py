import numpy as np
import pytest
import torch

from trainer.data.batch import Segments
from trainer.models.layers.recurrent import BiGru, Lstm

LAYERS = {
    "lstm": lambda: Lstm(5, 4, bidirectional=False),
    "bilstm": lambda: Lstm(5, 4, bidirectional=True),
    "bigru": lambda: BiGru(5, 4),
}


@pytest.mark.parametrize("lengths", [[1], [1, 1, 1], [7], [3, 1, 9, 3, 2, 9]])
@pytest.mark.parametrize("path", ["forward", "run_stock"])
@pytest.mark.parametrize("name", LAYERS)
def test_outputs_and_gradients_equal_pytorchs_on_one_segment_at_a_time(name, path, lengths):
    torch.manual_seed(0)
    layer = LAYERS[name]().double()
    inputs = torch.randn(6, 5, dtype=torch.float64, requires_grad=True)
    rows = torch.randint(6, (sum(lengths),))

    fast = getattr(layer, path)(inputs, Segments(np.array(lengths), torch.device("cpu")), rows)
    plain = torch.cat([layer.stock(segment)[0] for segment in inputs[rows].split(lengths)])

    torch.testing.assert_close(fast, plain)
    pull, wanted = torch.randn_like(plain), [inputs, *layer.parameters()]
    torch.testing.assert_close(torch.autograd.grad(fast, wanted, pull), torch.autograd.grad(plain, wanted, pull))


def test_a_second_backward_pass_fails_instead_of_giving_wrong_gradients():
    loss = LAYERS["bilstm"]()(torch.randn(3, 5), Segments(np.array([3]), torch.device("cpu"))).sum()
    loss.backward(retain_graph=True)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.parametrize("inputs_type", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("name", LAYERS)
def test_the_gpus_path_leaves_autocast_when_the_loss_is_not_scaled(name, inputs_type):
    """Under any autocast, cuDNN would run in fp16."""
    layer, seen = LAYERS[name](), []
    layer.stock.register_forward_pre_hook(lambda _, given: seen.append((torch.is_autocast_enabled("cpu"), given[0])))
    inputs, segments = torch.randn(5, 5).to(inputs_type), Segments(np.array([3, 2]), torch.device("cpu"))
    with torch.autocast("cpu", torch.bfloat16):
        states = layer.run_stock(inputs, segments, torch.arange(5))
    assert [(autocast, packed.data.dtype) for autocast, packed in seen] == [(False, torch.float32)]
    torch.testing.assert_close(states, layer(inputs.float(), segments))


def test_the_gpus_path_keeps_fp16_when_the_loss_is_scaled():
    layer, seen = LAYERS["bigru"](), []
    layer.stock.register_forward_pre_hook(lambda *_: seen.append(torch.is_autocast_enabled("cpu")))
    with torch.autocast("cpu", torch.float16):
        layer.run_stock(torch.randn(5, 5), Segments(np.array([3, 2]), torch.device("cpu")), torch.arange(5))
    assert seen == [True]
