"""A frozen network's linear layers in 8-bit integers, which an x86 processor multiplies over twice as fast as fp32."""

import torch
from torch import Tensor, nn

from trainer.training.torch_internals import Int8Matrix

_LARGEST_INPUT = 255
_LARGEST_WEIGHT = 63  # Without VNNI a pair of products is summed in 16 bits, which larger weights would overflow.
_LEAST_SCALE = 1e-12  # For a constant row.
# These networks only ever call their linear layers. Some others read a layer's `weight`.
MODEL_TYPES = ("bert", "distilbert", "roberta", "xlm-roberta")


class Int8Linear(nn.Module):
    """Each output's weights have a scale, and each row of the input has a scale and an offset.

    Sums of integers are exact, so a row's result does not depend on the rows beside it. That is why PyTorch's dynamic
    quantisation is not used: it has one scale for a whole batch.
    """

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        weights = layer.weight.detach().float()  # [outputs, inputs]
        scales = (weights.abs().amax(1) / _LARGEST_WEIGHT).clamp(min=_LEAST_SCALE)
        codes = (weights / scales[:, None]).round().to(torch.int8)
        self._weights = Int8Matrix(codes, scales)
        self._weight_sums = codes.sum(1) * scales  # [outputs]
        self._bias = torch.zeros(layer.out_features) if layer.bias is None else layer.bias.detach().float()

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.reshape(-1, inputs.shape[-1]).float()
        least = rows.amin(1, keepdim=True)
        steps = ((rows.amax(1, keepdim=True) - least) / _LARGEST_INPUT).clamp_(min=_LEAST_SCALE)  # [rows, 1]
        codes = (rows - least).div_(steps).round_().to(torch.uint8)
        outputs = self._weights.product(codes)  # [rows, outputs]
        # An input is least + step * code, so the result is bias + step * product + least * the sum of the weights.
        torch.addcmul(self._bias, outputs, steps, out=outputs).addcmul_(least, self._weight_sums)
        return outputs.to(inputs.dtype).view(*inputs.shape[:-1], -1)


def quantise(network: nn.Module) -> None:
    """Replace each linear layer by an Int8Linear, in place. The network must be on the CPU, and stay there."""
    for name, layer in list(network.named_modules()):
        if isinstance(layer, nn.Linear):
            network.set_submodule(name, Int8Linear(layer))


def cpu_has_int8() -> bool:
    return torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")


def cpu_has_vnni() -> bool:
    """Whether the processor has AVX-512's 8-bit dot products. With an older PyTorch, which cannot tell, it is False."""
    return hasattr(torch.cpu, "get_capabilities") and bool(torch.cpu.get_capabilities().get("avx512_vnni"))
