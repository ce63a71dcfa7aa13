"""Handing freed memory back to the system."""

import ctypes
import sys

import pyarrow as pa


def release_memory() -> None:
    """Make Arrow's and glibc's allocators return what was freed, so that the next stage's workers can use it."""
    pa.default_memory_pool().release_unused()
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):  # Only glibc has it.
        trim(0)
