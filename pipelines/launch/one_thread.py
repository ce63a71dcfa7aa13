"""A runner starts a worker for each core, so each worker's libraries must keep to one thread."""

import os
import sys

import pyarrow as pa
import threadpoolctl

ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS"], "1")


def keep_to_one_thread() -> None:
    os.environ.update(ONE_THREAD)  # For the libraries that are yet to be loaded.
    threadpoolctl.threadpool_limits(1)
    pa.set_cpu_count(1)
    if torch := sys.modules.get("torch"):  # Beam's RunInference imports it, and it keeps a count of its own.
        torch.set_num_threads(1)
