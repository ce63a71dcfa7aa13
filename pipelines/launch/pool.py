"""Starting and ending local workers. Each is reached by a private socket pair, so no port is opened."""

import contextlib
import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from multiprocessing.connection import Connection
from pathlib import Path

from pipelines.launch import worker
from pipelines.launch.one_thread import ONE_THREAD
from schemas import spinning

_SERVE = """
import sys
from multiprocessing.connection import Connection
from pipelines.launch import quiet, worker
worker.serve_as_process(Connection(int(sys.argv[1])), int(sys.argv[2]))
"""


@contextlib.contextmanager
def processes(count: int) -> Iterator[list[Connection]]:
    """Start worker processes, yield a connection to each, and kill them when the block ends."""
    connections: list[Connection] = []
    pids = []
    try:
        with _interrupts_held():
            for _ in range(count):
                ours, theirs = multiprocessing.Pipe()
                connections.append(ours)
                with theirs:
                    pids.append(_fork(theirs, connections) if _can_fork() else _spawn(theirs))
        yield connections
    finally:
        with _interrupts_held():
            for pid in pids:
                os.kill(pid, signal.SIGKILL)  # Idle, or working for a run that has failed.
            for pid in pids:
                os.waitpid(pid, 0)
            for connection in connections:
                connection.close()


@contextlib.contextmanager
def threads(count: int) -> Iterator[list[Connection]]:
    """Start worker threads, yield a connection to each, and wait for them when the block ends."""
    pipes = [multiprocessing.Pipe() for _ in range(count)]
    started = [threading.Thread(target=worker.serve, args=[theirs], daemon=True) for _, theirs in pipes]
    for thread in started:
        thread.start()
    try:
        yield [ours for ours, _ in pipes]
    finally:
        for ours, _ in pipes:
            ours.close()
        for thread in started:
            thread.join()


def _can_fork() -> bool:
    """Whether a fork is safe here. It saves seconds of imports, but loses other threads and CUDA's state.

    OpenMP's team of threads is lost too, but a worker keeps to one thread, and so never waits for it.
    """
    # The threads of `spinning` do not count, since they hold no lock that a child would need.
    running = [thread for thread in threading.enumerate() if thread.name != spinning.THREAD_NAME]
    if sys.platform != "linux" or len(running) > 1:
        return False
    return b"/libcuda.so" not in Path("/proc/self/maps").read_bytes()


def _fork(theirs: Connection, launchers_ends: Sequence[Connection]) -> int:
    """Fork a worker that serves on the connection `theirs`, and return its process id.

    The child inherits the launcher's ends of all connections, and closes them, so that it notices when those close.
    """
    launcher_pid = os.getpid()
    sys.stdout.flush()  # Else the child would inherit what is buffered.
    pid = os.fork()
    if pid == 0:
        gc.freeze()  # Collecting would touch, and so copy, every page shared with the launcher.
        for connection in launchers_ends:
            connection.close()
        worker.serve_as_process(theirs, launcher_pid)
    return pid


def _spawn(theirs: Connection) -> int:
    """Start a worker in a new interpreter that serves on `theirs`, and return its process id."""
    os.set_inheritable(theirs.fileno(), True)
    command = [sys.executable, "-P", "-c", _SERVE, str(theirs.fileno()), str(os.getpid())]
    import_path = os.pathsep.join(os.path.abspath(folder) for folder in sys.path)
    environment = {**os.environ, **ONE_THREAD, "PYTHONPATH": import_path}
    return os.posix_spawn(sys.executable, command, environment, setsigmask=[signal.SIGINT])


@contextlib.contextmanager
def _interrupts_held() -> Iterator[None]:
    """Put off Ctrl-C until the block ends, so that no worker is left half started or unkilled."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
