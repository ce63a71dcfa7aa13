"""Run these before raising the cap on torch in pyproject.toml."""

import re
import sys
import tomllib
from pathlib import Path

import pytest
import torch
from packaging.requirements import Requirement
from torch.nn.utils.rnn import pack_sequence

from trainer.training import int8, torch_internals

ROOT = Path(__file__).parents[3]
UNDOCUMENTED = re.compile(
    r"\btorch(\.\w+)*\._[A-Za-z]|\btorch\.(ops|embedding_bag)\b|\bPackedSequence\(|from torch\S* import _"
)


def test_segment_argmax_finds_each_columns_maximum():
    rows, starts = torch.randperm(24).float().view(8, 3), [0, 1, 5]
    expected = [start + part.argmax(0) for start, part in zip(starts, rows.split([1, 4, 3]), strict=True)]
    with torch.no_grad():
        assert torch.equal(torch_internals.segment_argmax(rows, torch.tensor(starts)), torch.stack(expected))


@pytest.mark.parametrize(
    ("activation", "backward_in_place"),
    [(torch.sigmoid, torch_internals.sigmoid_backward_), (torch.tanh, torch_internals.tanh_backward_)],
)
def test_a_backward_kernel_overwrites_a_slice_with_autograds_gradient(activation, backward_in_place):
    inputs, gradient = torch.randn(5, 6, requires_grad=True), torch.randn(5, 3)
    outputs = activation(inputs)
    (expected,) = torch.autograd.grad(outputs[:, :3], inputs, gradient)
    overwritten = outputs.detach().clone()
    backward_in_place(overwritten[:, :3], gradient)
    torch.testing.assert_close(overwritten, torch.cat([expected[:, :3], outputs[:, 3:]], dim=1))


def test_tanh_backward_is_the_derivative_of_tanh():
    output, gradient = torch.randn(7).tanh(), torch.randn(7)
    torch.testing.assert_close(torch_internals.tanh_backward(output, gradient), gradient * (1 - output**2))


def test_a_layer_reads_a_packed_sequence_as_it_reads_pytorchs():
    layer, public = torch.nn.GRU(2, 3, bidirectional=True), pack_sequence([torch.randn(3, 2), torch.randn(1, 2)])
    wrapped = torch_internals.packed_sequence(public.data, [2, 1, 1])
    torch.testing.assert_close(layer(wrapped)[0].data, layer(public)[0].data)


@pytest.mark.skipif(not int8.cpu_has_int8(), reason="the processor has no AVX2")
def test_an_int8_product_is_exact():
    codes, rows = torch.randint(-63, 64, (8, 64), dtype=torch.int8), torch.randint(256, (5, 64), dtype=torch.uint8)
    scales = 2.0 ** torch.arange(8)
    assert torch.equal(torch_internals.Int8Matrix(codes, scales).product(rows), rows.float() @ codes.float().T * scales)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_bf16_is_found_where_the_kernel_lists_it():
    assert torch_internals.cpu_has_avx512_bf16() == ("avx512_bf16" in Path("/proc/cpuinfo").read_text())


@pytest.mark.skipif(sys.platform == "win32", reason="a DLL does not offer the names of those that it links")
def test_the_native_libraries_are_pytorchs_own():
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        assert torch_internals.native_libraries().omp_get_max_threads() == 3
    finally:
        torch.set_num_threads(before)


def test_no_other_module_uses_what_is_undocumented():
    files = [file for package in ("schemas", "pipelines", "trainer") for file in (ROOT / package).rglob("*.py")]
    assert [file.name for file in files if UNDOCUMENTED.search(file.read_text("utf-8"))] == ["torch_internals.py"]


def test_the_cap_admits_the_tested_release_and_no_later_one():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    (allowed,) = (each.specifier for each in map(Requirement, extras["train"]) if each.name == "torch")
    major, minor = re.search(r"torch==(\d+)\.(\d+)", (ROOT / "Makefile").read_text()).groups()
    assert f"{major}.{minor}.0" in allowed
    assert f"{major}.{int(minor) + 1}.0" not in allowed
