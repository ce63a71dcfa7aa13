"""From input files to chunks of the reviews that are kept.

Text is staged once and never shuffled. Beside each chunk's `records` lies its `ledger`, the same rows
without text, and every decision is made on ledgers.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import apache_beam as beam
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from apache_beam.pvalue import AsSingleton, TaggedOutput

from pipelines.core.counting import AddAll
from pipelines.core.grouping import into_buckets, split_by
from pipelines.core.hints import PCollections
from pipelines.core.staging import stage, staged
from pipelines.core.tally import Tally
from pipelines.ingest.options import InputOptions
from pipelines.ingest.rejects import reject_records
from pipelines.ingest.tasks import Tasks
from pipelines.selection.identity import identify
from pipelines.selection.repeats import KEY_COLUMNS, find_repeats
from pipelines.selection.rules import FitRules, check_usable
from pipelines.selection.settings import SelectionSettings
from pipelines.selection.status import REJECT_REASONS, Chunk, RowStatus, Rules, chunk_key, decide
from pipelines.selection.users import FilterUsers
from schemas import tables
from schemas.output import Output


@dataclass
class SelectReviews(beam.PTransform):
    """Read, drop repeats, split, fit the scale and filter.

    Pipeline -> `chunks` for `kept_reviews`; one `rules`, once the input has proved usable; one `tally`;
    and the Files of rejects, as `unread` and `refused`.
    """

    output: Output
    tasks: Tasks
    options: InputOptions
    settings: SelectionSettings

    def expand(self, pipeline: beam.Pipeline) -> PCollections:
        output = self.output
        read = (
            pipeline
            | "Tasks" >> beam.Create(range(self.tasks.count))
            | "Read" >> beam.FlatMap(_read, self.tasks, output).with_outputs("tally", "files", main="ids")
        )
        compared = (
            read.ids
            | "BucketIds" >> beam.FlatMap(_bucket_keys, self.tasks.buckets)
            | "ById" >> beam.GroupByKey()
            | "FindRepeats" >> beam.FlatMapTuple(_decide).with_outputs("tally", main="verdicts")
        )
        chunks = compared.verdicts | "ByChunk" >> beam.GroupByKey() | beam.MapTuple(_chunk)
        tally = (read.tally, compared.tally) | "TallyRead" >> AddAll()

        rules = (chunks, tally) | FitRules(output, self.options, self.settings)
        if self.settings.filters_users:
            chunks, rules = (chunks, rules) | FilterUsers(output, self.settings, self.tasks.buckets)

        settled = chunks | "Settle" >> beam.FlatMap(_settle, output, AsSingleton(rules)).with_outputs("tally", "files")
        tally = (tally, settled.tally) | "Tally" >> AddAll()
        rules = rules | "Check" >> beam.Map(_check, AsSingleton(tally), self.options.max_rejects)
        return {"chunks": chunks, "rules": rules, "tally": tally, "unread": read.files, "refused": settled.files}


def kept_reviews(chunk: Chunk, output: Output, rules: Rules) -> pa.Table:
    """The chunk's kept records with their final `review_id`, `rating` and `split`, and their `twin_key`."""
    assert rules.scale
    ledger, records = staged(output, "ledger", chunk.key), staged(output, "records", chunk.key)
    statuses, occurrences = decide(ledger, chunk, rules), chunk.verdict_by_row(len(ledger))
    suffixes = pa.array(occurrences, mask=occurrences <= 1).cast(pa.string())
    columns = {
        **{name: records[name] for name in ("user_id", "item_id", "date", "text", "presplit")},
        "review_id": pc.binary_join_element_wise(ledger["review_id"], suffixes, "-", null_handling="skip"),
        "rating": np.array(rules.scale.values, float)[rules.scale.classes(ledger["rating"])],
        "split": statuses.astype(np.int8),
        "twin_key": ledger["twin_key"],
    }
    return pa.table(columns).filter(statuses <= RowStatus.TEST)


def _read(task: int, tasks: Tasks, output: Output) -> Iterator[Any]:
    for number, batch in tasks.read(task):
        yield TaggedOutput("tally", Tally.of(read=batch.read, records=len(batch.records)))
        yield from _reject(batch.rejects, f"{chunk_key(number)}-read", output)
        if not len(batch.records):
            continue
        yield TaggedOutput("tally", Tally.of_placeholders(batch.records))
        ledger = identify(batch.records)
        for name in ("user_id", "rating", "date", "split"):
            ledger = ledger.append_column(name, batch.records[name])
        stage(output, "records", chunk_key(number), batch.records)
        stage(output, "ledger", chunk_key(number), ledger)
        keys = ledger.append_column("chunk", [np.full(len(ledger), number)])
        yield keys.append_column("row", [np.arange(len(ledger), dtype=np.int32)]).select(KEY_COLUMNS)
    yield TaggedOutput("tally", Tally.of(tasks=1))


def _reject(rejects: pa.Table, key: str, output: Output) -> Iterator[Any]:
    if len(rejects):
        yield TaggedOutput("tally", Tally.of_rejects(rejects))
        yield TaggedOutput("files", output.add_shard("rejects", key, rejects))


def _bucket_keys(keys: pa.Table, buckets: int) -> Iterator[tuple[int, Any]]:
    return into_buckets(keys, "review_id", buckets)


def _decide(_: int, parts: Iterable[pa.Table]) -> Iterator[Any]:
    keys = pa.concat_tables(parts)
    verdicts = find_repeats(keys)
    yield from split_by(verdicts, verdicts["chunk"].to_numpy())
    yield TaggedOutput("tally", Tally.of(compared=len(keys), verdicts=len(verdicts)))


def _chunk(number: int, verdicts: Iterable[pa.Table]) -> Chunk:
    return Chunk(number, pa.concat_tables(verdicts).combine_chunks())


def _settle(chunk: Chunk, output: Output, rules: Rules) -> Iterator[Any]:
    statuses = decide(staged(output, "ledger", chunk.key), chunk, rules)
    counts = np.bincount(statuses, minlength=len(RowStatus)).tolist()
    tally = Tally.of(
        **dict(zip(tables.SPLITS, counts, strict=False)),
        duplicates=counts[RowStatus.DUPLICATE],
        filtered=counts[RowStatus.FILTERED],
        verdicts_applied=len(chunk.verdicts),
        chunks=1,
    )
    yield TaggedOutput("tally", tally)
    if any(counts[status] for status in REJECT_REASONS):
        records = staged(output, "records", chunk.key)
        rejects = [
            reject_records(records.filter(statuses == status), reason) for status, reason in REJECT_REASONS.items()
        ]
        yield from _reject(pa.concat_tables(rejects), f"{chunk.key}-checked", output)


def _check(rules: Rules, tally: Tally, max_rejects: float) -> Rules:
    check_usable(tally, tally.counts["train"] > 0, max_rejects)
    return rules
