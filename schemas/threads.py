"""Work on many shards side by side, in one process. Arrow and NumPy let other threads run meanwhile."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import pyarrow as pa

from schemas.progress import with_progress

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 8  # Each holds a shard, and more would mostly wait for Python's lock.


def in_threads(
    work: Callable[[Item], Result], items: Sequence[Item], title: str, *, side_by_side: bool = True
) -> Iterator[Result]:
    """Yield `work` of each item, in order, under a progress bar that has this `title`.

    The threads keep only a few items ahead of the caller, which bounds memory. Without `side_by_side` there are none.
    """
    if not side_by_side:
        yield from map(work, with_progress(items, title))
        return
    count = min(pa.cpu_count(), _MOST_THREADS)
    with ThreadPoolExecutor(count) as threads:
        pending = deque(threads.submit(work, item) for item in items[:count])
        for number in with_progress(range(len(items)), title):
            if number + count < len(items):
                pending.append(threads.submit(work, items[number + count]))
            yield pending.popleft().result()
