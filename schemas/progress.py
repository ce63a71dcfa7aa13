"""How far a long step is, and the time left: a bar on a terminal, and now and then a line in a log."""

import contextlib
import sys
import time
from collections.abc import Callable, Collection, Iterator
from typing import TypeVar

from schemas.cli import say

Item = TypeVar("Item")
OnProgress = Callable[[float], None]  # Is told the share that is done.
Progress = Callable[[str], contextlib.AbstractContextManager[OnProgress]]  # As `progress_bar`.

_QUIET_SECONDS = 1  # Before a bar appears.
_SECONDS_BEFORE_FIRST_LINE, _SECONDS_BETWEEN_LINES = 10, 30
_BAR = "{desc} {percentage:3.0f}% |{bar}| {remaining} left"
_LINE = "{desc}: {percentage:.0f}%, {remaining} left"


def progress_bar(title: str) -> contextlib.AbstractContextManager[OnProgress]:
    """Gives a function to call with the share that is done. A short step shows nothing."""
    return _bar(title) if sys.stderr.isatty() else contextlib.nullcontext(_LogLines(title))


def with_progress(items: Collection[Item], title: str) -> Iterator[Item]:
    """Yields the items, and takes each for an equal share of the work."""
    with progress_bar(title) as show:
        for count, item in enumerate(items, 1):
            yield item
            show(count / len(items))


@contextlib.contextmanager
def _bar(title: str) -> Iterator[OnProgress]:
    from tqdm import tqdm  # Late, so that only a step with something to show pays for the import.

    class Bar(tqdm):  # type: ignore[type-arg]
        monitor_interval = 0  # Its thread would outlive the bar, and local workers are not forked beside a thread.

    with Bar(total=1, desc=title, bar_format=_BAR, leave=False, delay=_QUIET_SECONDS, miniters=0, smoothing=0) as bar:

        def move(done: float) -> None:
            bar.update(min(done, 1) - bar.n)

        yield move


class _LogLines:
    def __init__(self, title: str) -> None:
        self._title, self._began = title, time.monotonic()
        self._next_line_at: float = _SECONDS_BEFORE_FIRST_LINE

    def __call__(self, done: float) -> None:
        elapsed = time.monotonic() - self._began
        if done > 0 and elapsed >= self._next_line_at:
            from tqdm import tqdm

            self._next_line_at = elapsed + _SECONDS_BETWEEN_LINES
            say(tqdm.format_meter(min(done, 1), 1, elapsed, prefix=self._title, bar_format=_LINE))
