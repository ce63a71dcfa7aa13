"""Writes the review shards, and counts what the profiles and the summary need on the way.

A chunk is a few megabytes of reviews, whose key names the tables that earlier steps staged. An Expansion holds the
topics' final keywords. A profile sums up one user's or one item's training reviews.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import apache_beam as beam
import pyarrow as pa
from apache_beam.pvalue import AsSingleton, TaggedOutput

from pipelines.annotate import apply_fitted
from pipelines.aspects.coverage import Coverage
from pipelines.aspects.expansion import Expansion
from pipelines.copies.summary import CopySummary
from pipelines.copies.transforms import staged_copy_marks
from pipelines.core.hints import PCollections
from pipelines.core.staging import staged
from pipelines.core.tally import Tally
from pipelines.profiles.counts import count_items, count_users, total
from pipelines.selection.status import RowStatus
from pipelines.text.transforms import staged_tokens, staged_vocabulary
from schemas import tables
from schemas.dataset import UNRATED_SHARD
from schemas.output import Output
from schemas.scale import RatingScale

_RESULTS = ("files", "tally", "coverage", "copies", "users", "items")


@dataclass
class WriteReviews(beam.PTransform):
    """(Keys of analysed chunks, one RatingScale, one Expansion, one lexicon) -> a PCollection for each of _RESULTS."""

    output: Output

    def expand(self, inputs: PCollections) -> PCollections:
        keys, scale, aspects, lexicon = inputs
        write = beam.FlatMap(_write, self.output, AsSingleton(scale), AsSingleton(aspects), AsSingleton(lexicon))
        written = keys | write.with_outputs(*_RESULTS)
        return {name: written[name] for name in _RESULTS}


def _write(key: str, output: Output, scale: RatingScale, aspects: Expansion, lexicon: pa.Table) -> Iterator[Any]:
    """Finish one chunk's reviews, and write a shard of the rated and of the unrated ones in each split."""
    analysed, tokens = staged(output, "analysed", key), staged_tokens(output, "tokens", key)
    marks = staged_copy_marks(output, key)  # For each review, the earlier one that it is a pasted copy of, if any.
    yield TaggedOutput("copies", CopySummary.of(marks, analysed))
    analysed = analysed.append_column("copy_of", marks["copy_of"])
    reviews = apply_fitted(analysed, tokens, staged_vocabulary(output), aspects.keywords)
    splits, is_rated = analysed["split"].to_numpy(), analysed["rating"].is_valid().to_numpy()
    for number, split in enumerate(tables.SPLITS):  # The column holds each split's number in this list.
        for name, rows in ((key, is_rated), (key + UNRATED_SHARD, ~is_rated)):
            if (wanted := rows & (splits == number)).any():
                yield TaggedOutput("files", output.add_shard(f"reviews/split={split}", name, reviews.filter(wanted)))
    if len(train := reviews.filter(splits == RowStatus.TRAIN)):
        yield from _count_train(train, scale, aspects, lexicon)


def _count_train(train: pa.Table, scale: RatingScale, aspects: Expansion, lexicon: pa.Table) -> Iterator[Any]:
    """Count a chunk's training reviews for the profiles, the summary and the final checks."""
    rated = train.filter(train["rating"].is_valid()) if train["rating"].null_count else train
    users, items = count_users(rated, scale, lexicon["token"].to_numpy()), count_items(rated, scale)
    yield TaggedOutput("users", users)
    yield TaggedOutput("items", items)
    yield TaggedOutput("coverage", Coverage.of(train, aspects.keywords.names))
    tally = Tally.of(
        users_counted=total(users),
        items_counted=total(items),
        train_dates=len(rated) - rated["date"].null_count,
        train_tokens=len(train["tokens"].combine_chunks().flatten().flatten()),
    )
    yield TaggedOutput("tally", tally)
