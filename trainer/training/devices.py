"""Which device a stored model is restored onto."""

import contextlib
import os
from collections.abc import Iterator
from contextvars import ContextVar

import torch

from schemas.errors import UserError

CHOSEN: ContextVar[torch.device | None] = ContextVar("device", default=None)


def find_device(name: str, worker: int = 0) -> torch.device:
    """Return the device for the nth scoring worker of a machine.

    With `auto` a GPU gets one worker at most. With `cuda` the workers are dealt to the GPUs in turn.
    """
    if name not in ("auto", "cpu", "cuda"):
        raise UserError(f"There is no device named {name!r}. Choose auto, cpu or cuda.")
    gpus = 0 if name == "cpu" else torch.cuda.device_count()
    if name == "cuda" and not gpus:
        raise UserError("The device cuda was asked for, but PyTorch finds no GPU. Choose auto or cpu.")
    if name == "cuda":
        return torch.device("cuda", worker % gpus)
    if worker < gpus and torch.cuda.is_available():
        return torch.device("cuda", worker)
    return torch.device("cpu")


def hide_gpus() -> None:
    """Hide the GPUs from this process and those that it starts, so that every stage stays on the CPU."""
    os.environ["CUDA_VISIBLE_DEVICES"] = ""


@contextlib.contextmanager
def restoring_on(device: torch.device) -> Iterator[None]:
    """Within the block, and in this thread alone, `default_device` gives this one."""
    before = CHOSEN.set(device)
    try:
        yield
    finally:
        CHOSEN.reset(before)
