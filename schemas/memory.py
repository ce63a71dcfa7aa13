"""Whether freed memory is kept for reuse, or handed back to the system."""

import ctypes
import platform

import pyarrow as pa

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # mallopt's numbers for M_TRIM_THRESHOLD and M_MMAP_THRESHOLD.
_LARGEST_KEPT_BYTES = 512 << 20
_USUALLY_KEPT_BYTES = 32 << 20  # The most that glibc settles on by itself.
_HAS_GLIBC = platform.libc_ver()[0] == "glibc"


def keep_freed_memory() -> None:
    """Make glibc keep large freed blocks for reuse, until `release_memory`.

    It would give them back to the kernel at once, so that each step of a training would fault the same pages in again.
    """
    _keep_blocks_up_to(_LARGEST_KEPT_BYTES)


def release_memory() -> None:
    """For the end of a stage. Allocators keep what was freed, and neither workers nor larger arrays could use it."""
    pa.default_memory_pool().release_unused()
    _keep_blocks_up_to(_USUALLY_KEPT_BYTES)
    if _HAS_GLIBC:
        ctypes.CDLL(None).malloc_trim(0)


def _keep_blocks_up_to(size: int) -> None:
    if _HAS_GLIBC:
        for option in (_TRIM_THRESHOLD, _MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(option, size)
