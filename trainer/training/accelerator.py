"""Where a run computes: its device, its precision, and its place among torchrun's processes."""

import contextlib
import datetime
import importlib
import os
from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import distributed, nn

from schemas.errors import UserError
from schemas.memory import keep_freed_memory
from trainer.settings import Settings
from trainer.training import devices, torch_internals


@dataclass(frozen=True)
class Accelerator:
    device: torch.device
    mixed_type: torch.dtype | None = None  # None: everything in fp32.
    rank: int = 0  # This process's number,
    count: int = 1  # and how many train together.

    @property
    def is_first(self) -> bool:
        return self.rank == 0

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, self.mixed_type, enabled=self.mixed_type is not None)

    def parallel(self, network: nn.Module) -> nn.Module:
        """The network, with its gradients averaged over the processes."""
        return nn.parallel.DistributedDataParallel(network, broadcast_buffers=False) if self.count > 1 else network

    def total(self, values: list[float]) -> list[float]:
        """Each value, summed over the processes."""
        if self.count == 1:
            return values
        sums = torch.tensor(values, dtype=torch.float64, device=self.device)
        distributed.all_reduce(sums)
        return sums.tolist()


def launched_rank() -> int:
    """This process's number under torchrun, and 0 without it."""
    return int(os.environ.get("RANK", 0)) if "WORLD_SIZE" in os.environ else 0


def default_device() -> torch.device:
    """Return the device of the enclosing `devices.restoring_on` block, else a GPU if there is one, else the CPU."""
    return devices.CHOSEN.get() or torch.device("cuda" if torch.cuda.is_available() else "cpu")


@contextlib.contextmanager
def start(settings: Settings, *, in_parallel: bool) -> Iterator[Accelerator]:
    """Choose the device and the precision for the block. With `in_parallel`, join torchrun's other processes."""
    device = training_device(settings.device)
    mixed_type = _mixed_type(settings.precision, device)
    with devices.restoring_on(device), _process_group(device, in_parallel=in_parallel) as (rank, count):
        yield Accelerator(device, mixed_type, rank, count)


@contextlib.contextmanager
def _process_group(device: torch.device, *, in_parallel: bool) -> Iterator[tuple[int, int]]:
    """Join torchrun's process group for the block, and yield this process's rank and how many there are."""
    if not in_parallel or int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield 0, 1
        return
    # Its functions take the process group as a default argument. Were torch to import it later, they would keep the
    # group's threads alive, and those can abort a process as it exits.
    importlib.import_module("torch.distributed.nn")
    # The others wait while the first process trains word vectors, which takes long on a large corpus.
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=datetime.timedelta(hours=6))
    try:
        yield distributed.get_rank(), distributed.get_world_size()
    finally:
        distributed.destroy_process_group()


@contextlib.contextmanager
def fast_training(network: nn.Module) -> Iterator[None]:
    """Put the network in training mode, and set the memory allocator and the CPU up for speed."""
    network.train()
    keep_freed_memory()
    torch.set_flush_denormal(True)  # Vanishing gradients are denormal numbers, on which a CPU can crawl.
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


@contextlib.contextmanager
def one_thread() -> Iterator[None]:
    """Keep PyTorch to one thread within the block, which suits many tiny operations.

    More threads gain nothing there, and on a busy machine they wait for each other.
    """
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@contextlib.contextmanager
def exact_inference(network: nn.Module) -> Iterator[None]:
    """Evaluate without gradients and in full fp32, so that a review scores the same on any device.

    cuDNN would otherwise round to TF32.
    """
    if network.training:
        network.eval()
    with torch.no_grad(), torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False):
        yield


def training_device(name: str) -> torch.device:
    """Return the device that --device names. A GPU is also made the current one, and set to compute repeatably."""
    if name == "cuda" and not torch.cuda.is_available():
        raise UserError("--device cuda was given, but PyTorch finds no GPU. Leave the flag out to use the CPU.")
    if name == "cpu" or not torch.cuda.is_available():
        return torch.device("cpu")
    device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
    torch.cuda.set_device(device)
    # Sums over segments would otherwise be added in any order, and a seed would not repeat.
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.use_deterministic_algorithms(True, warn_only=True)
    return device


def _mixed_type(precision: str, device: torch.device) -> torch.dtype | None:
    """Return the type to autocast to under --precision, or None for fp32. A CPU needs bf16 hardware, or "mixed"."""
    if precision == "fp32":
        return None
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    return torch.bfloat16 if precision == "mixed" or cpu_has_bf16() else None


def cpu_has_bf16() -> bool:
    """Whether the CPU computes in bf16 natively. On other AVX-512 ones oneDNN emulates it, more slowly than fp32."""
    return torch.backends.mkldnn.is_available() and torch_internals.cpu_has_avx512_bf16()
