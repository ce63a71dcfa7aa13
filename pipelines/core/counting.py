"""Sums over a whole corpus. They are of integers, so order and grouping change nothing."""

import functools
import itertools
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import apache_beam as beam
import pyarrow as pa

from pipelines.core.grouping import into_buckets
from pipelines.core.hints import PCollections
from pipelines.core.staging import pack, unpack

AddUp = Callable[[list[pa.Table]], pa.Table]
_PARTS_BETWEEN_CHECKS = 8


class _SumTables(beam.CombineFn):
    """Adds up tables of counts with `add_up`. The accumulator is a list of the tables that are still to be added.

    Partial sums cross the shuffle as compressed bytes, since the local runner keeps several copies of all that crosses.
    """

    def __init__(self, add_up: AddUp) -> None:
        self.add_up = add_up

    def create_accumulator(self) -> list[Any]:
        return []

    def add_input(self, parts: list[Any], part: pa.Table | bytes) -> list[Any]:
        """Append a table, and now and then replace the list by its sum, so that it stays small.

        The first part is the sum so far. Summing only once the others outweigh it keeps the total work linear.
        """
        parts.append(_table(part))
        if len(parts) % _PARTS_BETWEEN_CHECKS != 0:
            return parts
        unsummed_bytes = sum(map(sys.getsizeof, parts[1:]))
        if unsummed_bytes > sys.getsizeof(parts[0]):
            return [self.extract_output(parts)]
        return parts

    def merge_accumulators(self, accumulators: Iterable[list[Any]]) -> list[Any]:
        return functools.reduce(self.add_input, itertools.chain.from_iterable(accumulators), [])

    def compact(self, parts: list[Any]) -> list[Any]:
        """Sum and compress the accumulator. Beam calls this before it sends one to the shuffle."""
        return [pack(self.extract_output(parts), "zstd")] if parts else parts

    def extract_output(self, parts: list[Any]) -> pa.Table:
        return self.add_up([_table(part) for part in parts])


def _table(part: pa.Table | bytes) -> pa.Table:
    return unpack(part) if isinstance(part, bytes) else part


@dataclass
class SumByKey(beam.PTransform):
    """Tables of counts -> (bucket, the table that `add_up` makes of them). Rows of one `key` share a bucket."""

    key: str
    add_up: AddUp
    buckets: int

    def expand(self, counts: beam.PCollection) -> beam.PCollection:
        return (
            counts
            | "Bucket" >> beam.FlatMap(into_buckets, self.key, self.buckets).with_output_types(tuple[int, Any])
            | "Sum" >> beam.CombinePerKey(_SumTables(self.add_up))
        )


class Add(beam.CombineFn):
    """Adds anything that has `+`, one element at a time. No elements give None."""

    def create_accumulator(self) -> Any:
        return None

    def add_input(self, total: Any, value: Any) -> Any:
        if total is None:
            return value
        return total if value is None else total + value

    def merge_accumulators(self, totals: Iterable[Any]) -> Any:
        return functools.reduce(self.add_input, totals, None)

    def extract_output(self, total: Any) -> Any:
        return total


class AddAll(beam.PTransform):
    """Several PCollections of small elements -> one element, their sum.

    They meet as side inputs. With Flatten, Beam's local runner stalls when a flattened stage's input has
    a later reader too, and hands out a flattened side input before all of its parts exist.
    """

    def expand(self, parts: PCollections) -> beam.PCollection:
        return parts[0].pipeline | beam.Impulse() | beam.Map(_add_all, *map(beam.pvalue.AsIter, parts))


def _add_all(_: bytes, *parts: Iterable[Any]) -> Any:
    """Sum the elements of all the side inputs. The first argument is Impulse's one element, which starts the step."""
    return Add().merge_accumulators(itertools.chain(*parts))
