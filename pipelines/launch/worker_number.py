"""Numbering a job's worker processes on each machine, which Beam does not do."""

import errno
import itertools
import socket
import sys
import threading

_held: dict[str, tuple[int, socket.socket]] = {}  # By run: the number, and the socket that locks it.
_lock = threading.Lock()


def worker_number(run: str) -> int:
    """Return this process's number among the workers of a run on this machine. Off Linux it is always 0.

    The first call takes the lowest number that no living process holds. The process keeps it until it ends.
    """
    if sys.platform != "linux":
        return 0
    with _lock:
        if run not in _held:
            _held[run] = _take_number(run)
        number, _ = _held[run]
        return number


def _take_number(run: str) -> tuple[int, socket.socket]:
    """Claim the lowest free number, by binding a socket's abstract name. Return it, and the socket to hold.

    Such a lock leaves no file, and is free once its holder dies. Nothing listens on it.
    """
    holder = socket.socket(socket.AF_UNIX)
    for number in itertools.count():
        try:
            holder.bind(f"\0palate-{run}-{number}")
            break
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise
    return number, holder
