from collections import Counter

import apache_beam as beam
import pyarrow as pa
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from apache_beam.testing.util import assert_that, equal_to

from pipelines.core.counting import AddAll, SumByKey
from pipelines.core.grouping import sum_rows


def test_sums_are_exact_over_many_parts():
    parts = [[(f"word{(part * row) % 7}", part + row) for row in range(5)] for part in range(40)]
    expected = Counter()
    for word, count in (row for part in parts for row in part):
        expected[word] += count
    tables = [pa.table(list(zip(*part, strict=True)), names=["word", "count"]) for part in parts]
    with beam.Pipeline(runner=FnApiRunner()) as pipeline:
        sums = (
            pipeline
            | beam.Create(tables)
            | SumByKey("word", lambda rows: sum_rows(rows, ["word"]), buckets=3)
            | beam.Values()
        )
        rows = sums | beam.FlatMap(lambda table: [tuple(row.values()) for row in table.to_pylist()])
        assert_that(rows, equal_to(list(expected.items())))


def test_add_all_waits_for_every_part():
    with beam.Pipeline(runner=FnApiRunner()) as pipeline:
        early = pipeline | "Early" >> beam.Create([1, 2])
        late = early | beam.Reshuffle() | beam.Map(lambda number: number * 10)
        assert_that((early, late, early | beam.Filter(lambda _: False)) | AddAll(), equal_to([33]))
