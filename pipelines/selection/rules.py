"""The rules that need the whole corpus: where a time split cuts, and the rating scale."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import apache_beam as beam
from apache_beam.pvalue import AsSingleton

from pipelines.core.counting import Add
from pipelines.core.hints import PCollections
from pipelines.core.staging import staged
from pipelines.ingest.options import InputFlags
from pipelines.selection.account import review_times, train_ratings, with_scale
from pipelines.selection.settings import SelectionSettings
from pipelines.selection.status import Chunk, Rules
from schemas.output import Output


@dataclass
class FitRules(beam.PTransform):
    """(Chunks, the Tally of reading) -> one Rules, with the times at which the splits are cut, and the scale.

    The cuts take two passes: one finds their days, and the next their exact times. The scale comes last, since it is
    fitted on train alone.
    """

    output: Output
    flags: InputFlags
    settings: SelectionSettings

    def expand(self, inputs: PCollections) -> beam.PCollection:
        chunks, tally = inputs
        rules = chunks.pipeline | "Start" >> beam.Create([Rules.start(self.settings)], reshuffle=False)
        if self.settings.cuts_by_share:
            for unit in ("Day", "Moment"):  # The same steps twice: given the first cuts, `review_times` counts finer.
                counts = chunks | f"CountBy{unit}" >> beam.Map(_count, review_times, self.output, AsSingleton(rules))
                total = counts | f"SumBy{unit}" >> beam.CombineGlobally(Add())
                rules = rules | f"CutBy{unit}" >> beam.Map(Rules.cut, AsSingleton(total))
        counts = chunks | "CountRatings" >> beam.Map(_count, train_ratings, self.output, AsSingleton(rules))
        total = counts | "SumRatings" >> beam.CombineGlobally(Add())
        return rules | "FitScale" >> beam.Map(with_scale, self.flags, AsSingleton(total), AsSingleton(tally))


def _count(chunk: Chunk, count: Callable[..., Any], output: Output, rules: Rules) -> Any:
    """Apply `count` to the chunk's ledger, which is its rows without their text."""
    return count(staged(output, "ledger", chunk.key), chunk, rules)
