"""How far a piece of training is, and the time left: a bar on a terminal, and now and then a line in a log."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

from tqdm import tqdm

from schemas.cli import say

OnProgress = Callable[[float], None]  # Is told the share that is done.
Progress = Callable[[str], contextlib.AbstractContextManager[OnProgress]]  # As `progress_bar`.

_SECONDS_BETWEEN_LINES = 20
_BAR, _LINE = "{desc} {percentage:3.0f}% |{bar}| {remaining} left", "{desc}: {percentage:.0f}%, {remaining} left"


@contextlib.contextmanager
def progress_bar(title: str) -> Iterator[OnProgress]:
    if sys.stderr.isatty():
        with tqdm(total=1.0, desc=title, bar_format=_BAR, leave=False, delay=1, smoothing=0) as bar:

            def move(done: float) -> None:
                bar.update(min(done, 1) - bar.n)

            yield move
        return
    began = shown = time.monotonic()

    def log(done: float) -> None:
        nonlocal shown
        if done and time.monotonic() - shown >= _SECONDS_BETWEEN_LINES:
            shown = time.monotonic()
            say(tqdm.format_meter(min(done, 1), 1, shown - began, prefix=title, bar_format=_LINE))

    yield log
