"""Reads a source of reviews into chunks, which are staged in scratch files. Beam carries only the chunks' keys.

A task is the piece of the input that one worker reads. An Outcome is its counts and the files that it wrote.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import apache_beam as beam

from pipelines.core.hints import PCollections
from pipelines.core.staging import stage
from pipelines.core.tally import Tally
from pipelines.ingest.tasks import Tasks
from pipelines.scoring.outcome import Outcome
from pipelines.scoring.sources import on_scale
from schemas.output import Output
from schemas.scale import RatingScale

RECORDS = "records"  # The scratch folder of the chunks.
_CHUNKS, _LEAST_CHUNK_BYTES = 64, 1 << 20


@dataclass(frozen=True)
class Source:
    """The input or the history."""

    name: str
    tasks: Tasks
    text_bytes: int
    rejects_folder: str
    max_rejects: float
    scale: RatingScale | None = None  # Given where every row must be rated on it.

    @property
    def chunk_bytes(self) -> int:
        """Scoring takes far longer than reading, so its chunks are smaller: no worker waits long for the last."""
        return max(self.text_bytes // _CHUNKS, _LEAST_CHUNK_BYTES)


@dataclass
class ReadChunks(beam.PTransform):
    """Nothing -> (the keys of staged chunks of RECORDS, an Outcome for each task)."""

    output: Output
    source: Source

    def expand(self, pipeline: beam.Pipeline) -> PCollections:
        tasks = pipeline | beam.Create(range(self.source.tasks.count))
        read = tasks | beam.FlatMap(_read, self.output, self.source).with_outputs("outcomes", main="keys")
        return read.keys | beam.Reshuffle(), read.outcomes  # One large file is one task, but many chunks.


def _read(task: int, output: Output, source: Source) -> Iterator[Any]:
    """Read one task: write its rejects, stage its records in small chunks, and yield the chunks' keys."""
    tally, files = Tally.of(tasks=1), []
    for number, batch in source.tasks.read(task):
        records, rejected = on_scale(batch, source.scale) if source.scale else (batch.records, batch.rejects)
        tally += (
            Tally.of(read=batch.read, filtered=batch.forgotten)
            + Tally.of_rejects(rejected)
            + Tally(remarks=batch.remarks)
        )
        if rejected.num_rows:
            files.append(output.add_shard(source.rejects_folder, f"{number:012}", rejected))
        # So many rows of this batch make about `chunk_bytes`.
        chunk_rows = max(records.num_rows * source.chunk_bytes // max(records.nbytes, 1), 1)
        for part, first in enumerate(range(0, records.num_rows, chunk_rows)):
            key = f"{source.name}/{number:012}-{part:03}"
            stage(output, RECORDS, key, records.slice(first, chunk_rows))
            yield key
    yield beam.pvalue.TaggedOutput("outcomes", Outcome(tally, files))
