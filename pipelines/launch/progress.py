"""A bar for a Beam job. It goes by the files that the job has staged, so it works with any runner."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from schemas.progress import progress_bar


@dataclass(frozen=True)
class JobProgress:
    title: str
    share_done: Callable[[], float]


@contextlib.contextmanager
def following(progress: JobProgress | None, *, seconds_between_looks: float) -> Iterator[None]:
    """Within the block, a thread shows a progress bar and keeps it up to date. With no `progress`, there is none."""
    if progress is None:
        yield
        return
    has_ended = threading.Event()

    def follow(progress: JobProgress) -> None:
        done = 0.0
        with progress_bar(progress.title) as show:
            while not has_ended.wait(seconds_between_looks):
                with contextlib.suppress(OSError):
                    done = max(done, progress.share_done())  # The share falls when the job deletes its files.
                show(done)

    thread = threading.Thread(target=follow, args=[progress], daemon=True)
    thread.start()
    try:
        yield
    finally:
        has_ended.set()
        thread.join(timeout=1)
