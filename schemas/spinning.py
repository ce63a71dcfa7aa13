"""Keeps OpenMP's threads from spinning while other programs want the cores.

A team of threads meets after each small operation, and GNU's runtime spins there for milliseconds. That is quickest
on a quiet machine. On a busy one, the thread that spins holds the core that the awaited thread needs. No fixed length
of spin suits both, and the runtime reads GOMP_SPINCOUNT only once. But its manual promises a spin of only 100 turns
whenever there are more OpenMP threads than cores. So while this process has to queue for cores, it keeps a spare team
of sleeping threads. The working team keeps its size, so no result changes.
"""

import contextlib
import ctypes
import os
import signal
import threading
import time
from pathlib import Path

THREAD_NAME = "palate-spinning"  # These threads hold no lock that a forked child would need.
_USERS_SETTINGS = ("OMP_WAIT_POLICY", "GOMP_SPINCOUNT")

# Tuned with benchmarks.contention. Waking a sleeper counts as queueing, so the queue is measured only while spinning.
_MEASURING_SECONDS, _RESTING_SECONDS = 0.1, 2.0
_BUSY_QUEUE_LENGTH = 0.3  # A thread that shares its core with one busy process gives 0.5.


def limit_spinning_when_busy() -> None:
    """Start a thread that shortens OpenMP's spinning whenever the machine is busy.

    It runs for the rest of the process's life, so call this only in a process that is Palate's own. No thread is
    started outside Linux, or if the environment already says how OpenMP should wait.
    """
    is_measurable = Path("/proc/self/schedstat").exists()  # On Linux, whose wheels are those with GNU's runtime.
    user_has_set_spinning = any(name in os.environ for name in _USERS_SETTINGS)
    if is_measurable and not user_has_set_spinning:
        threading.Thread(target=_watch, name=THREAD_NAME, daemon=True).start()


def _watch() -> None:
    """Measure for ever, and hold the spinning off while the machine is busy."""
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])  # Ctrl-C is the main thread's to take, or to put off.
    with contextlib.suppress(RuntimeError):  # No thread can be started once Python is shutting down.
        while True:
            if _is_busy():  # It takes a second reading to begin, as a quiet machine has busy moments too.
                while _is_busy():
                    _hold_off_spinning()


def _is_busy() -> bool:
    """Whether, over a short while, this process's threads often had to wait for a core."""
    started, before = time.monotonic_ns(), _queued_nanoseconds()
    time.sleep(_MEASURING_SECONDS)
    queued = sum(total - before.get(thread, 0) for thread, total in _queued_nanoseconds().items())
    mean_queue_length = queued / (time.monotonic_ns() - started)
    return mean_queue_length > _BUSY_QUEUE_LENGTH


def _queued_nanoseconds() -> dict[str, int]:
    """Return how long each thread has waited for a core since it began."""
    totals = {}
    for thread in os.listdir("/proc/self/task"):
        with contextlib.suppress(OSError):  # It has just ended.
            fields = Path("/proc/self/task", thread, "schedstat").read_bytes().split()
            totals[thread] = int(fields[1])  # The first is the time on a core, and the second the wait for one.
    return totals


def _hold_off_spinning() -> None:
    """Keep OpenMP from spinning for a few seconds. The spare teams get a thread of their own, so as to end with it."""
    holder = threading.Thread(target=_hold_spare_teams, name=THREAD_NAME, daemon=True)
    holder.start()
    holder.join()


def _hold_spare_teams() -> None:
    """Start a team of more threads than cores in each OpenMP runtime, and keep it for a while.

    A team sleeps once it has done its work, and ends with the thread that started it.
    """
    for runtime in _loaded_runtimes():
        if runtime.omp_get_max_threads() > 1:
            trivial_work = runtime.omp_get_thread_num
            team_size = runtime.omp_get_num_procs() + 1
            runtime.GOMP_parallel(trivial_work, None, team_size, 0)  # The work, its data, threads, flags.
    time.sleep(_RESTING_SECONDS)


def _loaded_runtimes() -> list[ctypes.CDLL]:
    """Return each copy of GNU's OpenMP in this process. PyTorch and scikit-learn each bring one.

    The process's memory map is read directly, since threadpoolctl's search can deadlock with another thread's import.
    """
    mappings = Path("/proc/self/maps").read_bytes().splitlines()
    # A line has five fields, and then the path of the mapped file.
    paths = {os.fsdecode(line.split(maxsplit=5)[-1]) for line in mappings if b"/libgomp" in line}
    runtimes = []
    for path in paths:
        with contextlib.suppress(OSError):  # Its file has been replaced since it was loaded.
            runtimes.append(ctypes.CDLL(path, os.RTLD_NOLOAD))
    return runtimes
