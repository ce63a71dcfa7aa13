"""How far a long step is, and the time left: a bar on a terminal, and now and then a line in a log."""

import contextlib
import sys
import time
from collections.abc import Callable, Collection, Iterator
from typing import Any, TypeVar

from schemas.cli import say

Item = TypeVar("Item")
OnProgress = Callable[[float], None]  # Is told the share that is done.
Progress = Callable[[str], contextlib.AbstractContextManager[OnProgress]]  # As `progress_bar`.

_QUIET_SECONDS = 1  # Before a bar appears.
_SECONDS_BEFORE_FIRST_LINE, _SECONDS_BETWEEN_LINES = 10, 30
_BAR = "{desc} {percentage:3.0f}% |{bar}| {remaining} left"
_LINE = "{desc}: {percentage:.0f}%, {remaining} left"


def progress_bar(title: str) -> contextlib.AbstractContextManager[OnProgress]:
    """Gives a function to call with the share that is done. A short step shows nothing, and costs next to nothing."""
    return contextlib.closing(_Bar(title)) if sys.stderr.isatty() else contextlib.nullcontext(_LogLines(title))


def with_progress(items: Collection[Item], title: str) -> Iterator[Item]:
    """Yields the items, and takes each for an equal share of the work."""
    with progress_bar(title) as show:
        for count, item in enumerate(items, 1):
            yield item
            show(count / len(items))


class _Bar:
    """Progress on a terminal. Call it with the share that is done. The bar appears only once the step proves long."""

    def __init__(self, title: str) -> None:
        self._title, self._began = title, time.monotonic()
        self._drawn: Any = None

    def __call__(self, done: float) -> None:
        done = min(done, 1)
        if self._drawn is not None:
            self._drawn.update(done - self._drawn.n)  # tqdm takes an increment, and `n` is what it shows now.
        elif time.monotonic() - self._began >= _QUIET_SECONDS:
            self._drawn = self._draw(done)

    def close(self) -> None:
        if self._drawn is not None:
            self._drawn.close()

    def _draw(self, done: float) -> Any:
        from tqdm import tqdm

        class Unwatched(tqdm):
            # tqdm's monitor thread would outlive the bar, and local workers are not forked while another thread runs.
            monitor_interval = 0

        return Unwatched(total=1, initial=done, desc=self._title, bar_format=_BAR, leave=False, miniters=0, smoothing=0)


class _LogLines:
    """Progress in a log. Call it with the share that is done, and it prints a line when one is due."""

    def __init__(self, title: str) -> None:
        self._title, self._began = title, time.monotonic()
        self._next_line_at: float = _SECONDS_BEFORE_FIRST_LINE

    def __call__(self, done: float) -> None:
        elapsed = time.monotonic() - self._began
        if done > 0 and elapsed >= self._next_line_at:
            from tqdm import tqdm

            self._next_line_at = elapsed + _SECONDS_BETWEEN_LINES
            say(tqdm.format_meter(min(done, 1), 1, elapsed, prefix=self._title, bar_format=_LINE))
