"""The input, dealt into *tasks*. A task is one worker's share of the files and pieces of files, called *parts*.

A worker reads its task in *chunks*, batches of rows of about `chunk_bytes`, which the later steps take one at a time.
Each task's list of parts is *staged*, that is, saved in the run's working files, so that the job graph stays small.
"""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa

from pipelines.ingest.forgotten import without_users
from pipelines.ingest.part import FilePart
from pipelines.ingest.placeholders.search import Placeholders
from pipelines.ingest.plan import InputPlan
from pipelines.ingest.read import Batch, read_part
from schemas import storage
from schemas.forgotten import ForgottenUsers
from schemas.output import Output

_MB = 1 << 20
_WANTED_CHUNKS = 40  # Of the whole input, as far as the limits on their size allow.
_CHUNKS_A_TASK = 1_000_000  # Each task numbers its chunks within a range of this size.
_FEWEST_BUCKETS, _MOST_BUCKETS = 4, 512  # With no limit, a shuffle's elements would grow with the input's square.


@dataclass(frozen=True)
class Tasks:
    output: Output
    count: int
    chunk_bytes: int
    buckets: int  # How many ways a shuffle of ids, words or users is spread.
    forgets: bool  # Whether some users' rows are left out. Their hashes are staged, as they may be many.

    @classmethod
    def stage(cls, plan: InputPlan, output: Output, forgotten: ForgottenUsers | None = None) -> "Tasks":
        """Size the tasks for an input, and write each one's list of parts to the output's scratch folder."""
        # Small chunks spread a small input over the workers. Larger ones repeat less work on distinct words.
        chunk_bytes = min(max(plan.text_bytes // _WANTED_CHUNKS, 8 * _MB), 16 * _MB)
        count = min(len(plan.parts), max(1, math.ceil(plan.text_bytes / chunk_bytes)))
        text_bytes_a_bucket = 64 * _MB
        buckets = min(max(plan.text_bytes // text_bytes_a_bucket, _FEWEST_BUCKETS), _MOST_BUCKETS)
        tasks = cls(output, count, chunk_bytes, buckets, forgets=bool(forgotten))
        if forgotten:
            storage.write_bytes(tasks._path("forgotten"), forgotten.to_bytes())

        def write(task: int) -> None:
            storage.write_json(tasks._path(task), [part.to_json() for part in plan.parts[task::count]])

        storage.for_each(write, range(count), near=output.path)
        return tasks

    def read(self, task: int, found: Placeholders | None = None) -> Iterator[tuple[int, Batch]]:
        """Yield a task's rows as (the chunk's number, its batch). Small files share a chunk.

        `found` are the site's placeholders, such as its name for "anonymous", which a second reading takes as null.
        That reading's chunks have numbers of their own, so that a late retry of the first cannot overwrite them.
        """
        found = found or Placeholders()
        number = task * _CHUNKS_A_TASK
        if found:  # The second reading has the upper half of the task's numbers.
            number += _CHUNKS_A_TASK // 2
        pending, size = [], 0
        forgotten = ForgottenUsers()
        if self.forgets:
            forgotten = ForgottenUsers.from_bytes(storage.read_bytes(self._path("forgotten")))
        for part in storage.read_json(self._path(task)):
            for batch in read_part(found.applied_to(FilePart.from_json(part)), self.chunk_bytes):
                pending.append(without_users(batch, forgotten))
                size += batch.records.nbytes + batch.rejects.nbytes
                if size >= self.chunk_bytes // 2:  # Half full is enough for a chunk.
                    yield number, joined(pending)
                    number, pending, size = number + 1, [], 0
        if pending:
            yield number, joined(pending)

    def _path(self, task: int | str) -> str:
        return self.output.scratch("tasks", str(task))


def joined(batches: list[Batch]) -> Batch:
    return Batch(
        records=pa.concat_tables(batch.records for batch in batches).combine_chunks(),
        rejects=pa.concat_tables(batch.rejects for batch in batches),
        read=sum(batch.read for batch in batches),
        remarks=sum((batch.remarks for batch in batches), Counter()),
        placeholders=sum((batch.placeholders for batch in batches), Counter()),
        verdicts=sum(batch.verdicts for batch in batches),
        forgotten=sum(batch.forgotten for batch in batches),
    )
