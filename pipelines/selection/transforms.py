"""From input files to chunks of the reviews that are kept.

Text is *staged*, that is, saved in the run's working files, and never shuffled. Beside each chunk's `records` lies its
`ledger`, the same rows without text, and every decision is made on ledgers. A row's *mark* says whether it repeats
another: it is DUPLICATE, CONFLICT, an occurrence number, or 0 (see repeats.py).
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import apache_beam as beam
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from apache_beam.pvalue import AsSingleton, TaggedOutput

from pipelines.core.counting import AddAll
from pipelines.core.grouping import into_buckets, split_by
from pipelines.core.hints import PCollections
from pipelines.core.staging import staged
from pipelines.core.tally import Tally
from pipelines.ingest.options import InputFlags
from pipelines.ingest.placeholders.search import Search
from pipelines.ingest.tasks import Tasks
from pipelines.selection.account import check_usable, count_outcomes
from pipelines.selection.reading import ReadRecords
from pipelines.selection.repeats import find_repeats
from pipelines.selection.rules import FitRules
from pipelines.selection.settings import SelectionSettings
from pipelines.selection.status import Chunk, RowStatus, Rules, decide, is_kept
from pipelines.selection.users import FilterUsers
from schemas import tables
from schemas.output import Output


@dataclass
class SelectReviews(beam.PTransform):
    """Read, drop repeats, split, fit the scale and filter. Pipeline -> these PCollections, by name:

    chunks   the Chunks to give to `kept_reviews`
    rules    one Rules, which comes only once the input has proved usable
    tally    one Tally, with the counts of all rows
    unread   the Files of the rows that reading rejected
    settled  the Files of the rows that the rules rejected, and of the ratings that came with no text
    """

    output: Output
    tasks: Tasks
    options: InputFlags
    settings: SelectionSettings
    search: Search

    def expand(self, pipeline: beam.Pipeline) -> PCollections:
        output, buckets = self.output, self.tasks.buckets
        read = pipeline | ReadRecords(output, self.tasks, self.search)
        compared = (
            read.ids
            | "BucketIds" >> beam.FlatMap(into_buckets, "review_id", buckets).with_output_types(tuple[int, Any])
            | "ById" >> beam.GroupByKey()
            | "FindRepeats" >> beam.FlatMapTuple(_mark_repeats).with_outputs("tally", main="marks")
        )
        chunks = compared.marks | "ByChunk" >> beam.GroupByKey() | beam.MapTuple(_chunk)
        tally = (read.tally, compared.tally) | "TallyRead" >> AddAll()

        rules = (chunks, tally) | FitRules(output, self.options, self.settings)
        if self.settings.filters_users:
            chunks, rules = (chunks, rules) | FilterUsers(output, self.settings, buckets)

        settled = chunks | "Settle" >> beam.FlatMap(_settle, output, AsSingleton(rules)).with_outputs("tally", "files")
        tally = (tally, settled.tally) | "Tally" >> AddAll()
        rules = rules | "Check" >> beam.Map(_check, AsSingleton(tally), self.options.max_rejects)
        return {"chunks": chunks, "rules": rules, "tally": tally, "unread": read.files, "settled": settled.files}


def kept_reviews(chunk: Chunk, output: Output, rules: Rules) -> pa.Table:
    """Return the chunk's kept reviews, with their final `review_id`, `rating` and `split`, and their `twin_key`."""
    rows = _final_rows(chunk, output, rules)
    return rows.filter(is_kept(rows["split"].to_numpy()))


def _final_rows(chunk: Chunk, output: Output, rules: Rules) -> pa.Table:
    """Return all of a chunk's rows with their final id and rating, and with their RowStatus as `split`."""
    ledger, records = staged(output, "ledger", chunk.key), staged(output, "records", chunk.key)
    occurrences = chunk.mark_by_row(len(ledger))
    # Rows that share a made-up id get "-2", "-3" and so on, from the second.
    suffixes = pa.array(occurrences, mask=occurrences <= 1).cast(pa.string())
    is_zero_for_unrated, _ = rules.unrated_and_off_scale(ledger)
    unchanged = ("user_id", "item_id", "date", "text", "presplit", "text_parts", "name_of_item")
    columns = {
        **{name: records[name] for name in unchanged},
        "review_id": pc.binary_join_element_wise(ledger["review_id"], suffixes, "-", null_handling="skip"),
        "rating": pc.if_else(is_zero_for_unrated, pa.scalar(None, pa.float64()), ledger["rating"]),
        "split": decide(ledger, chunk, rules).astype(np.int8),
        "twin_key": ledger["twin_key"],
    }
    return tables.with_kept_columns(pa.table(columns), records)


def _mark_repeats(_: int, parts: Iterable[pa.Table]) -> Iterator[Any]:
    """Find the repeats among one bucket of ids, and yield (a chunk's number, its marks) for each chunk."""
    keys = pa.concat_tables(parts)
    marks = find_repeats(keys)
    yield from split_by(marks, marks["chunk"].to_numpy())
    yield TaggedOutput("tally", Tally.of(compared=len(keys), marks=len(marks)))


def _chunk(number: int, marks: Iterable[pa.Table]) -> Chunk:
    return Chunk(number, pa.concat_tables(marks).combine_chunks())


def _settle(chunk: Chunk, output: Output, rules: Rules) -> Iterator[Any]:
    """Count a chunk's outcomes, and write its rejects and its ratings that came with no text."""
    records = cache(lambda: staged(output, "records", chunk.key))
    tally, rejects = count_outcomes(staged(output, "ledger", chunk.key), chunk, rules, records)
    yield TaggedOutput("tally", tally)
    if len(rejects):
        yield TaggedOutput("files", output.add_shard("rejects", f"{chunk.key}-checked", rejects))
    if tally.counts["rating_only"]:
        rows = _final_rows(chunk, output, rules)
        rows = rows.filter(rows["split"].to_numpy() == RowStatus.RATING_ONLY)
        ratings = tables.with_kept_columns(rows.select(tables.RATINGS.names), rows)
        yield TaggedOutput("files", output.add_shard("ratings", chunk.key, ratings))


def _check(rules: Rules, tally: Tally, max_rejects: float) -> Rules:
    """Raise if the input is unusable. The rules pass through, so that every step that needs them waits for this."""
    check_usable(tally, max_rejects)
    return rules
