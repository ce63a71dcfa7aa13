"""How many local workers a run gets, and of which kind."""

import contextlib
import math
import os
from collections.abc import Sequence
from multiprocessing.connection import Connection
from pathlib import Path

from apache_beam.options.pipeline_options import DirectOptions, PipelineOptions

from pipelines.launch import pool
from pipelines.launch.flags import is_given
from schemas.errors import UserError

TEXT_BYTES_PER_WORKER = 10_000_000  # About where a second worker pays for its start.
MEMORY_PER_WORKER = 1 << 30
_CGROUP = Path("/sys/fs/cgroup")


class Parallelism:
    """Takes Beam's --direct_num_workers and --direct_running_mode out of `options`, and acts on them."""

    def __init__(self, options: PipelineOptions, flags: Sequence[str]) -> None:
        """Note the two flags, or None for one that is not given. Then reset them, so that Beam starts no workers."""
        direct = options.view_as(DirectOptions)
        if direct.direct_num_workers < 0:
            raise UserError("--direct_num_workers cannot be negative. Give a number of workers, or 0 for every core.")
        self._count: int | None = direct.direct_num_workers if is_given(flags, "--direct_num_workers") else None
        self._mode: str | None = direct.direct_running_mode if is_given(flags, "--direct_running_mode") else None
        direct.direct_num_workers, direct.direct_running_mode = 1, "in_memory"

    def worker_count(self, input_bytes: int, model_memory: int = 0) -> int:
        """Return how many workers to start: as the flags say, or as the cores, memory and input allow.

        Zero means that the launcher does the work itself. Each worker needs `model_memory` more bytes.
        """
        if self._mode == "in_memory":
            return 0
        count = self._count or usable_cores()  # --direct_num_workers 0 means every core.
        if self._mode is None and self._count is None:
            fit_in_memory = usable_memory() // (MEMORY_PER_WORKER + model_memory)
            count = min(count, input_bytes // TEXT_BYTES_PER_WORKER, fit_in_memory)
        if count <= 1 and self._mode is None:  # A lone worker is no quicker than the launcher, so it must be asked for.
            return 0
        return count

    def workers(self, input_bytes: int, model_memory: int = 0) -> contextlib.AbstractContextManager[list[Connection]]:
        """Return a context that starts the workers and gives a connection to each."""
        start = pool.threads if self._mode == "multi_threading" or os.name != "posix" else pool.processes
        return start(self.worker_count(input_bytes, model_memory))


def usable_cores() -> int:
    """Return the number of cores that this process may use, within any container's limit."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if limit := _container_limit("cpu.max"):
        quota, period = limit
        return min(cores, math.ceil(quota / period))
    return cores


def usable_memory() -> int:
    """Return the machine's memory in bytes, or the container's limit. Where it is unknown, assume one worker's."""
    if not hasattr(os, "sysconf"):
        return MEMORY_PER_WORKER
    return min([os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), *_container_limit("memory.max")])


def _container_limit(name: str) -> list[int]:
    """Return the numbers in a cgroup's file, or none if it sets no limit.

    A container sees all of its host's cores and memory, but may use only what these allow.
    """
    try:
        return [int(word) for word in (_CGROUP / name).read_text().split()]
    except (OSError, ValueError):  # No such file, or "max".
        return []
