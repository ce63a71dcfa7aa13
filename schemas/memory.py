"""Handing freed memory back to the system."""

import ctypes
import sys

import pyarrow as pa


def release_memory() -> None:
    """For the end of a stage. Allocators keep what was freed, and the next stage's workers could not use it."""
    pa.default_memory_pool().release_unused()
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):  # Only glibc has it.
        trim(0)
