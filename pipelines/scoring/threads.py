"""Scoring uses the cores without OpenMP's team of threads.

A team does not survive a fork, so a child waits for it for ever. It also meets after each small operation, and on a
busy machine spins until its last member is given a core. So each operation stays on its own thread, and a large
batch is cut into parts for plain threads, which end with the call.
"""

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

from trainer.training.accelerator import exact_inference
from trainer.training.torch_internals import native_libraries

Part = TypeVar("Part")
Result = TypeVar("Result")
_MOST_THREADS = 8  # They share Python's lock, so more would mostly wait for it.
_POLL_SECONDS = 0.0001


def usable_threads() -> int:
    """Return how many threads may score at once.

    PyTorch's own setting is the limit: the host program and Beam's workers say through it what they can spare.
    """
    return min(torch.get_num_threads(), _MOST_THREADS) if _can_leave_openmp() else 1


def map_parts(work: Callable[[Part], Result], parts: Sequence[Part], threads: int) -> list[Result]:
    """Return `work` of each part, in order, computed on up to `threads` plain threads."""

    def work_on_one_thread(part: Part) -> Result:
        with without_openmp():
            return work(part)

    if min(threads, len(parts)) <= 1:
        return [work_on_one_thread(part) for part in parts]
    # cuDNN's flags belong to the process. Set once around the threads, they are not restored out of order.
    with exact_inference(torch.nn.Module()), _pool(threads) as pool:
        return list(pool.map(work_on_one_thread, parts))


@contextlib.contextmanager
def _pool(threads: int) -> Iterator[ThreadPoolExecutor]:
    """A pool whose threads are wholly gone after the block.

    Python's `join` returns while a thread is still freeing what native libraries kept for it. MKL holds its
    allocator's lock for that, and a child that is forked just then would find it locked for ever.
    """
    native_ids: list[int] = []
    try:
        with ThreadPoolExecutor(threads, initializer=lambda: native_ids.append(threading.get_native_id())) as pool:
            yield pool
    finally:
        while any(os.path.exists(f"/proc/self/task/{native_id}") for native_id in native_ids):
            time.sleep(_POLL_SECONDS)


@contextlib.contextmanager
def without_openmp() -> Iterator[None]:
    """Keep the calling thread's PyTorch operations on that thread.

    `torch.set_num_threads` would also reach the host program's other threads.
    """
    if not _can_leave_openmp():
        yield
        return
    runtime = native_libraries()
    before = torch.get_num_threads()  # A thread's first call sets its count, which would undo ours if it came later.
    limit_mkl = getattr(runtime, "MKL_Set_Num_Threads_Local", lambda count: 0)  # It returns the count that it replaces.
    mkl_before = limit_mkl(1)
    runtime.omp_set_num_threads(1)
    try:
        yield
    finally:
        runtime.omp_set_num_threads(before)
        limit_mkl(mkl_before)


def _can_leave_openmp() -> bool:
    """Whether OpenMP's functions can be called. They cannot on Windows, which has no fork either."""
    return hasattr(native_libraries(), "omp_set_num_threads")
