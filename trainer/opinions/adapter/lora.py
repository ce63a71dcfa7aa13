"""Low-rank adaptation (Hu et al. 2021): each linear layer's weight gains the product of two thin matrices."""

import safetensors.torch
import torch
from torch import Tensor, nn


class LowRankUpdate(nn.Module):
    def __init__(self, layer: nn.Linear, rank: int) -> None:
        super().__init__()
        self.down = nn.Parameter(torch.randn(rank, layer.in_features) / layer.in_features**0.5)
        self.up = nn.Parameter(torch.zeros(layer.out_features, rank))

    def add_to_output(self, _layer: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> Tensor:
        """A forward hook for the linear layer. It has the effect of adding `up @ down` to the layer's weight."""
        return output + inputs[0] @ self.down.T @ self.up.T


def attach(network: nn.Module, rank: int) -> dict[str, LowRankUpdate]:
    """Freezes the network, and gives the updates that train in its place, by their layers' names."""
    network.requires_grad_(False)
    updates = {}
    for name, layer in network.named_modules():
        if isinstance(layer, nn.Linear) and name.startswith("encoder."):
            updates[name] = LowRankUpdate(layer, rank).to(layer.weight.device)
            layer.register_forward_hook(updates[name].add_to_output)
    return updates


def save(updates: dict[str, LowRankUpdate]) -> bytes:
    weights = {
        f"{name}.{part}": weight.detach().half().cpu()
        for name, update in updates.items()
        for part, weight in update.named_parameters()
    }
    return safetensors.torch.save(weights)


def merge(network: nn.Module, saved: bytes) -> None:
    """Adds saved updates to the network's weights, so that they cost nothing when it reads."""
    weights = safetensors.torch.load(saved)
    with torch.no_grad():
        for name, layer in network.named_modules():
            if isinstance(layer, nn.Linear) and f"{name}.up" in weights:
                # In double precision, so that the rounded sum is the same on every machine.
                layer.weight += (weights[f"{name}.up"].double() @ weights[f"{name}.down"].double()).to(layer.weight)
