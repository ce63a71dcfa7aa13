"""Importing this shortens the time for which idle native threads spin, and so hold a core that others need.

Each library reads its setting once, as it is loaded, so entry points import this before NumPy. Code that runs inside
a user's program must not import it. GNU's OpenMP is left to `schemas.spinning`, and LLVM's yields as it spins.
"""

import os

# As a power of two, in cycles: some 20 microseconds instead of 0.1 s. Tuned on small products in two processes at once.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
