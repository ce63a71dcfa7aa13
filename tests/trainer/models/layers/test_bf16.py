import numpy as np
import pytest
import torch

from trainer.data.batch import Segments
from trainer.models.layers.bf16 import round_up
from trainer.models.layers.convolution import MaxConvolution
from trainer.models.layers.pooling import Attention, weighted_sum
from trainer.models.layers.recurrent import Lstm

TOLERANCE = 0.01  # Of an array's norm. One rounding to bf16 moves a number by up to 0.004 of itself.
LENGTHS = {"one word": [1], "ragged": [*range(1, 20), 3, 3], "long": [300, 7], "many": [2] * 601}


def segments_of(lengths):
    return Segments(np.array(lengths), torch.device("cpu"))


def assert_bf16_follows_fp32(run, wanted):
    """The output, and the gradients of `wanted`. Gradients are tiny, as fp16's could not be."""
    exact = run()
    with torch.autocast("cpu", torch.bfloat16):
        rounded = run().float()
    pull = (torch.randn_like(exact) + 1) * 1e-9
    ours, right = ([output, *torch.autograd.grad(output, wanted, pull)] for output in (rounded, exact))
    assert not torch.equal(rounded, exact)
    for found, expected in zip(ours, right, strict=True):
        assert (found - expected).norm() <= TOLERANCE * expected.norm()


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.mark.parametrize("lengths", LENGTHS.values(), ids=LENGTHS)
@pytest.mark.parametrize(("width", "bidirectional"), [(96, True), (97, False)])
def test_an_lstm_follows_fp32(width, bidirectional, lengths):
    layer, inputs = Lstm(9, width, bidirectional=bidirectional), torch.randn(19, 9, requires_grad=True)
    rows = torch.randint(19, (sum(lengths),)) * torch.randint(2, (sum(lengths),))  # Half of them read one word.
    assert_bf16_follows_fp32(lambda: layer(inputs, segments_of(lengths), rows), [inputs, *layer.parameters()])


def test_a_cell_adds_up_steps_too_small_for_bf16():
    layer, inputs, segments = Lstm(1, 96, bidirectional=False), torch.zeros(1000, 1), segments_of([1000])
    with torch.no_grad():
        for weights in layer.parameters():
            weights.zero_()
        layer.stock.bias_ih_l0.copy_(torch.tensor([20, 20, 0.001, 20]).repeat_interleave(96))
        with torch.autocast("cpu", torch.bfloat16):
            last = layer(inputs, segments)[-1]
    assert last.tolist() == pytest.approx([np.tanh(1)] * 96, abs=0.004)


def test_a_narrow_lstm_stays_in_fp32():
    layer, inputs = Lstm(9, 64, bidirectional=True), torch.randn(5, 9)
    with torch.autocast("cpu", torch.bfloat16):
        states = layer(inputs, segments_of([5]))
    assert torch.equal(states, layer(inputs, segments_of([5])))


def test_attention_follows_fp32():
    segments, layer = segments_of(LENGTHS["ragged"]), Attention(32, 16, context=8)
    rows, context = torch.randn(196, 32, requires_grad=True), torch.randn(21, 8)
    wanted = [rows, layer.state.weight, layer.score.weight]
    assert_bf16_follows_fp32(lambda: layer(rows, segments, context)[0], wanted)


def test_a_long_sum_of_bf16_rows_does_not_stall():
    rows = torch.ones(4096, 3, dtype=torch.bfloat16)
    sums = weighted_sum(rows, torch.full([4096], 1 / 4096), torch.zeros(4096, dtype=torch.int64), groups=2)
    torch.testing.assert_close(sums, torch.tensor([[1.0] * 3, [0.0] * 3]))


def test_a_convolution_adds_up_a_common_words_gradient():
    layer, inputs = MaxConvolution(8, 4), torch.randn(19, 8, requires_grad=True)
    rows, segments = torch.zeros(2000, dtype=torch.int64), segments_of([1] * 2000)
    assert_bf16_follows_fp32(lambda: layer(inputs, segments, rows), [inputs, *layer.parameters()])


def test_padding_is_small_and_leaves_few_shapes():
    assert all(rows <= round_up(rows) <= rows * 1.125 for rows in range(10_000))
    assert len({round_up(rows) for rows in range(10_000)}) < 110
