"""From input files to chunks of records in the run's working files, with the site's placeholders set aside.

A *placeholder* is what a site writes for no author, text or date, such as "A Google user". Only all the rows together
show one. So a first look at each chunk names *suspects*, exact counts give the *evidence* on those, and the input is
read again if any is confirmed.

A *task* is one worker's share of the files. To *stage* a table is to save it for a later step. A chunk's *ledger* is
its rows without their text, and its *repeat keys* are the columns by which repeated rows are found.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import apache_beam as beam
from apache_beam.pvalue import AsIter, AsSingleton, TaggedOutput

from pipelines.core.counting import Add
from pipelines.core.hints import PCollections
from pipelines.core.staging import stage, staged
from pipelines.core.tally import Tally
from pipelines.ingest.placeholders.search import Evidence, FirstLook, Placeholders, Search
from pipelines.ingest.records import Batch
from pipelines.ingest.tasks import Tasks
from pipelines.selection.account import tally_of_reading
from pipelines.selection.ledger import ledger_of, repeat_keys
from pipelines.selection.status import chunk_key
from schemas.output import Output


@dataclass
class ReadRecords(beam.PTransform):
    """Pipeline -> tables of repeat keys as `ids`, Tallies as `tally`, and the Files of rejects as `files`."""

    output: Output
    tasks: Tasks
    search: Search

    def expand(self, pipeline: beam.Pipeline) -> PCollections:
        output = self.output
        first = (
            pipeline
            | "Tasks" >> beam.Create(range(self.tasks.count))
            | "Read" >> beam.FlatMap(_read, self.tasks, output).with_outputs("looks", main="readings")
        )
        suspects = pipeline | beam.Impulse() | "Suspect" >> beam.Map(_suspect, self.search, AsIter(first.looks))
        evidence = first.readings | "Weigh" >> beam.FlatMap(_weigh, output, AsSingleton(suspects))
        found = suspects | "Decide" >> beam.Map(_decide, AsIter(evidence))
        finish = beam.FlatMap(_finish, self.tasks, output, AsSingleton(found))
        return first.readings | "Finish" >> finish.with_outputs("tally", "files", main="ids")


class _Reading(NamedTuple):
    """What the first reading of one task gave."""

    task: int
    tallies: dict[int, Tally]  # By the number of the staged chunk.


def _read(task: int, tasks: Tasks, output: Output) -> Iterator[Any]:
    """Read and stage one task's chunks, and take the first look for placeholders at each."""
    tallies = {}
    for number, batch in tasks.read(task):
        tallies[number] = _stage(number, batch, output)
        yield TaggedOutput("looks", FirstLook.at(batch.records))
    yield _Reading(task, tallies)


def _stage(number: int, batch: Batch, output: Output) -> Tally:
    """Stage a chunk's records and any rejects, and return its counts."""
    stage(output, "records", chunk_key(number), batch.records)
    if len(batch.rejects):
        stage(output, "unread", chunk_key(number), batch.rejects)
    return tally_of_reading(batch)


def _suspect(_: bytes, search: Search, looks: Iterable[Any]) -> Placeholders:
    """Add up the first looks at all chunks, and return the suspected placeholders."""
    look = Add().merge_accumulators(looks)
    return look.suspects(search) if look else Placeholders()


def _weigh(reading: Any, output: Output, suspects: Placeholders) -> Iterator[Evidence]:
    """Gather the evidence on the suspected placeholders from one task's staged chunks."""
    if suspects.authors or suspects.texts:
        for number in reading.tallies:
            yield Evidence.of(staged(output, "records", chunk_key(number)), suspects)


def _decide(suspects: Placeholders, evidence: Iterable[Any]) -> Placeholders:
    """Add up the evidence from all chunks, and return the suspects that it confirms."""
    return suspects.confirmed_by(Add().merge_accumulators(evidence))


def _finish(reading: Any, tasks: Tasks, output: Output, found: Placeholders) -> Iterator[Any]:
    """Read a task again if placeholders were found. Then write its rejects and ledgers, and yield its repeat keys."""
    tallies = reading.tallies
    if found:
        tallies = {number: _stage(number, batch, output) for number, batch in tasks.read(reading.task, found)}
    for number, tally in tallies.items():
        key = chunk_key(number)
        yield TaggedOutput("tally", tally)
        if tally.counts["rejected"]:
            yield TaggedOutput("files", output.add_shard("rejects", f"{key}-read", staged(output, "unread", key)))
        if tally.counts["records"]:
            records = staged(output, "records", key)
            ledger = ledger_of(records)
            stage(output, "ledger", key, ledger)
            yield repeat_keys(ledger, records, number)
    yield TaggedOutput("tally", Tally.of(tasks=1))
