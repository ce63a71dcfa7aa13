"""Sending requests side by side."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import TypeVar

from trainer.llm.parsing import NoAnswerError

AT_ONCE = 4  # A server on a laptop queues the others, and each must still be answered in time.

Job = TypeVar("Job")
Result = TypeVar("Result")


@contextlib.contextmanager
def side_by_side(send: Callable[[Job], Result], jobs: Sequence[Job]) -> Iterator[Iterator[Result | NoAnswerError]]:
    """Run `send` on the jobs in threads, and give an iterator of the results, in the order that they finish.

    A NoAnswerError comes as a result. Leaving the block drops the jobs that have not begun, and waits for the others.
    """

    def attempt(job: Job) -> Result | NoAnswerError:
        try:
            return send(job)
        except NoAnswerError as error:
            return error

    pool = ThreadPoolExecutor(AT_ONCE)
    try:
        yield (future.result() for future in as_completed([pool.submit(attempt, job) for job in jobs]))
    finally:
        pool.shutdown(cancel_futures=True)
