"""The filters on users, such as --min_user_reviews and --sample_users.

A user's reviews may lie in many chunks. Each chunk counts its reviews by user, the counts are shuffled into buckets and
totalled, and each chunk is told which of its users are *barred*. So no review is moved. A sample of users is those with
the lowest hashes.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import apache_beam as beam
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.core.counting import Add
from pipelines.core.grouping import into_buckets, split_by, sum_rows
from pipelines.core.hints import PCollections
from pipelines.core.staging import staged
from pipelines.selection.settings import SelectionSettings
from pipelines.selection.status import Chunk, RowStatus, Rules, decide, is_kept, sample_hashes
from schemas.arrays import IntArray
from schemas.output import Output


@dataclass(frozen=True)
class Lowest:
    """The `size` lowest of some hashes."""

    size: int
    hashes: IntArray

    def __add__(self, other: "Lowest") -> "Lowest":
        return Lowest(self.size, np.sort(np.concatenate([self.hashes, other.hashes]))[: self.size])


def passing_users(totals: pa.Table, settings: SelectionSettings) -> pa.ChunkedArray:
    """Return the users who pass the filters.

    `totals` has a row for each user_id, with their number of `reviews`, and of those in `train`.
    """
    # A user with only stars has no review. They may stay, but must not take a place in a sample.
    least_reviews = settings.min_user_reviews or (1 if settings.sample_users else 0)
    passes = pc.field("reviews") >= least_reviews
    if settings.max_user_reviews:
        passes &= pc.field("reviews") <= settings.max_user_reviews
    if settings.only_train_users:
        passes &= pc.field("train") > 0
    return totals.filter(passes)["user_id"]


@dataclass
class FilterUsers(beam.PTransform):
    """(Chunks, one Rules) -> (Chunks that know their barred users, Rules that know the sample)."""

    output: Output
    settings: SelectionSettings
    buckets: int

    def expand(self, inputs: PCollections) -> PCollections:
        chunks, rules = inputs
        counts = chunks | "Count" >> beam.FlatMap(_count, self.output, self.buckets, beam.pvalue.AsSingleton(rules))
        compared = (
            counts
            | "ByUser" >> beam.GroupByKey()
            | beam.Values()
            | "Decide" >> beam.FlatMap(_decide, self.settings).with_outputs("sample", main="barred")
        )
        chunks = compared.barred | "ByChunk" >> beam.GroupByKey() | "Bar" >> beam.MapTuple(_bar)
        sample = compared.sample | "Sample" >> beam.CombineGlobally(Add())
        return chunks, rules | "EndSample" >> beam.Map(_end_sample, beam.pvalue.AsSingleton(sample))


def _count(chunk: Chunk, output: Output, buckets: int, rules: Rules) -> Iterator[tuple[int, Any]]:
    """Count each user's reviews in one chunk, and yield (bucket, a table of user_id, reviews, train and chunk)."""
    ledger = staged(output, "ledger", chunk.key)  # The chunk's rows without their text.
    statuses = decide(ledger, chunk, rules)
    is_review, is_train = is_kept(statuses), statuses == RowStatus.TRAIN
    rows = pa.table({"user_id": ledger["user_id"], "reviews": is_review.astype(int), "train": is_train.astype(int)})
    # A rating with no text counts as no review, but its author is listed, so that they can be barred.
    rows = rows.filter(is_review | (statuses == RowStatus.RATING_ONLY)).drop_null()
    counts = sum_rows([rows], ["user_id"])
    yield from into_buckets(counts.append_column("chunk", [np.full(len(counts), chunk.number)]), "user_id", buckets)
    # The Chunk goes through both shuffles to meet its barred users, since Beam's local runner mishandles Flatten.
    yield chunk.number % buckets, chunk


def _decide(parts: Iterable[Any], settings: SelectionSettings) -> Iterator[Any]:
    """Total one bucket's counts, and yield (a chunk's number, its users who fail the filters).

    `parts` are the tables and the Chunks of `_count`. A Chunk is passed on under its number. For --sample_users, the
    lowest hashes of the users who pass go to the output "sample".
    """
    tables = []
    for part in parts:
        if isinstance(part, Chunk):
            yield part.number, part
        else:
            tables.append(part)
    if not tables:
        return
    counts = pa.concat_tables(tables)
    passing = passing_users(sum_rows([counts.drop_columns("chunk")], ["user_id"]), settings)
    barred = counts.filter(pc.invert(pc.is_in(counts["user_id"], passing)))
    for number, users in split_by(barred, barred["chunk"].to_numpy()):
        yield number, users["user_id"].to_pylist()
    if size := settings.sample_users:
        yield beam.pvalue.TaggedOutput("sample", Lowest(size, np.sort(sample_hashes(passing, settings))[:size]))


def _bar(_: int, grouped: Iterable[Any]) -> Chunk:
    """Return the one Chunk of a group, with all the barred users that were sent to it."""
    parts = list(grouped)
    (chunk,) = (part for part in parts if isinstance(part, Chunk))
    return replace(chunk, barred_users=[user for part in parts if part is not chunk for user in part])


def _end_sample(rules: Rules, sample: Lowest | None) -> Rules:
    """Return the rules with the highest hash that a sampled user has. Without a sample, they stay as they are."""
    if sample is None:
        return rules
    return replace(rules, last_sampled=int(sample.hashes.max(initial=-1)))  # -1 admits nobody.
