"""Finds pasted reviews, as a Beam transform. matching.py has the steps. Only hashes, ids and dates are shuffled.

A *chunk* is a batch of reviews in the run's working files, and Beam carries only its name. Twice, each chunk needs an
answer that depends on the other chunks' rows: which of its reviews share a MinHash band with others, and which of those
are copies. `_AnswerByKey` shuffles the rows to where that can be seen, and sends the answers back.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import apache_beam as beam
import numpy as np
import pyarrow as pa

from pipelines.copies.matching import band_keys, copy_marks, find_groups, find_originals, group_members
from pipelines.core.grouping import split_by
from pipelines.core.staging import stage, staged
from pipelines.core.tally import check_count
from pipelines.text.transforms import staged_tokens
from schemas.output import Output


@dataclass
class MarkCopies(beam.PTransform):
    """Names of tokenised chunks -> the same names, each once its `staged_copy_marks` are ready."""

    output: Output
    buckets: int

    def expand(self, keys: beam.PCollection) -> beam.PCollection:
        return (
            keys
            | "Sign" >> beam.Map(_sign, self.output)
            | "FindGroups" >> _AnswerByKey(find_groups, self.buckets)
            | "Sketch" >> beam.Map(_sketch, self.output)
            | "FindOriginals" >> _AnswerByKey(find_originals, self.buckets)
            | "Mark" >> beam.Map(_mark, self.output)
        )


def staged_copy_marks(output: Output, chunk: str) -> pa.Table:
    """Return each review's original as `copy_of`, and its number of `copies`. Both are null if it is no copy."""
    return staged(output, "copies", chunk)


def _sign(chunk: str, output: Output) -> tuple[str, Any]:
    """Return the chunk's name, and a table of its reviews' MinHash bands."""
    return chunk, band_keys(staged(output, "ids", chunk), staged_tokens(output, "tokens", chunk))


def _sketch(answered: tuple[str, Any], output: Output) -> tuple[str, Any]:
    """Return the chunk's name, and a table with a sketch of each of its reviews that shares a band."""
    chunk, groups = answered
    return chunk, group_members(staged(output, "ids", chunk), staged_tokens(output, "tokens", chunk), groups)


def _mark(answered: tuple[str, Any], output: Output) -> str:
    """Save which review each of the chunk's copies repeats, and return the chunk's name."""
    chunk, originals = answered
    stage(output, "copies", chunk, copy_marks(staged(output, "ids", chunk), originals))
    return chunk


@dataclass
class _AnswerByKey(beam.PTransform):
    """(Chunk, a table with a column `key`) -> (chunk, the rows that `answer` made of that table), for every chunk.

    `answer` gets the rows of all chunks for some values of `key`. It returns one row for each, in the same order. Those
    to which it gives a null key are dropped.
    """

    answer: Callable[[pa.Table], pa.Table]
    buckets: int

    def expand(self, questions: beam.PCollection) -> beam.PCollection:
        return (
            questions
            | "Bucket" >> beam.FlatMap(_into_parts, self.buckets)
            | "ByKey" >> beam.GroupByKey()
            | "Answer" >> beam.FlatMap(_answer, self.answer)
            | "ByChunk" >> beam.GroupByKey()
            | "Gather" >> beam.MapTuple(_gather)
        )


class _Part(NamedTuple):
    """The rows of one chunk that fall into one bucket, or the answers to those rows."""

    chunk: str
    parts: int  # How many the chunk sent, so that a lost one is noticed.
    rows: pa.Table


def _into_parts(asking: tuple[str, Any], buckets: int) -> Iterator[tuple[int, Any]]:
    """Split a chunk's rows into buckets by key. A chunk with none sends an empty part, to get an answer too."""
    chunk, rows = asking
    parts = list(split_by(rows, rows["key"].to_numpy() % buckets)) or [(0, rows)]
    for bucket, part in parts:
        yield bucket, _Part(chunk, len(parts), part)


def _answer(bucket: tuple[int, Any], answer: Callable[[pa.Table], pa.Table]) -> Iterator[tuple[str, Any]]:
    """Answer all of a bucket's rows at once, and yield (chunk, the answers to its rows) for each chunk."""
    _, grouped = bucket
    parts = list(grouped)
    answers = answer(pa.concat_tables(part.rows for part in parts).combine_chunks())
    is_answered = answers["key"].is_valid().to_numpy()
    start = 0
    for part in parts:
        rows = start + np.flatnonzero(is_answered[start : start + len(part.rows)])
        yield part.chunk, part._replace(rows=answers.take(rows))
        start += len(part.rows)


def _gather(chunk: str, grouped: Iterable[Any]) -> tuple[str, Any]:
    """Join a chunk's answers from all buckets, and check that none is missing."""
    parts = list(grouped)
    check_count("answers about copies", parts[0].parts, len(parts))
    return chunk, pa.concat_tables(part.rows for part in parts)
