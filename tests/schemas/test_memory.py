"""Which freed blocks glibc keeps, by its own count, in a process of its own."""

import platform
import subprocess
import sys

import pytest

# It prints whether a block of 64 MB is mapped apart from the heap. Only such a block goes straight back when freed.
PROGRAM = """
import ctypes
from schemas.memory import keep_freed_memory, release_memory

class Counts(ctypes.Structure):
    _fields_ = [("before", ctypes.c_int * 3), ("mapped_blocks", ctypes.c_int), ("after", ctypes.c_int * 6)]

glibc = ctypes.CDLL(None)
glibc.mallinfo.restype = Counts
for step in (keep_freed_memory, release_memory):
    step()
    mapped_before = glibc.mallinfo().mapped_blocks
    block = bytearray(64 << 20)
    print(glibc.mallinfo().mapped_blocks > mapped_before)
    del block
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="Other allocators are left as they are.")
def test_large_blocks_are_kept_for_training_and_no_longer():
    assert subprocess.check_output([sys.executable, "-c", PROGRAM], text=True).split() == ["False", "True"]
