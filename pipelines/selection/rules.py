"""The rules that need the whole corpus: where a time split cuts, and the rating scale."""

from collections import Counter
from dataclasses import dataclass, replace

import apache_beam as beam
from apache_beam.pvalue import AsSingleton

from pipelines.core.counting import Add
from pipelines.core.hints import PCollections
from pipelines.core.staging import staged
from pipelines.core.tally import Tally
from pipelines.ingest.options import InputOptions
from pipelines.ingest.rejects import check_reject_share
from pipelines.ingest.scale import fit_scale
from pipelines.selection.settings import SelectionSettings
from pipelines.selection.splits import DAY, count_times, cuts_by_share, start_of, times
from pipelines.selection.status import Chunk, RowStatus, Rules, decide
from schemas.errors import UserError
from schemas.output import Output


def check_usable(tally: Tally, has_train: bool, max_rejects: float) -> None:
    """Too many rejects come first, since they are the likeliest cause of an empty train split."""
    check_reject_share(tally.reasons, tally.examples, tally.counts["read"], max_rejects)
    if not has_train:
        raise UserError(
            f"The train split is empty: none of the {tally.counts['read']:,} rows read is left for it. "
            "Check the split column, the split flags and the filters, or give more reviews."
        )


@dataclass
class FitRules(beam.PTransform):
    """(Chunks, the Tally of reading) -> one Rules, with its cuts and its scale."""

    output: Output
    options: InputOptions
    settings: SelectionSettings

    def expand(self, inputs: PCollections) -> beam.PCollection:
        chunks, tally = inputs
        dates = self.settings.split_dates
        cuts = (start_of(dates[0]) - 1, start_of(dates[1]) - 1) if dates else None
        rules = chunks.pipeline | "Start" >> beam.Create([Rules(self.settings, cuts)], reshuffle=False)
        if self.settings.split == "time" and not dates:
            for unit in ("Day", "Moment"):
                counts = chunks | f"CountBy{unit}" >> beam.Map(_count_times, self.output, AsSingleton(rules))
                total = counts | f"SumBy{unit}" >> beam.CombineGlobally(Add())
                rules = rules | f"CutBy{unit}" >> beam.Map(_cut, AsSingleton(total))
        counts = chunks | "CountRatings" >> beam.Map(_count_ratings, self.output, AsSingleton(rules))
        total = counts | "SumRatings" >> beam.CombineGlobally(Add())
        return rules | "FitScale" >> beam.Map(_fit_scale, self.options, AsSingleton(total), AsSingleton(tally))


def _count_times(chunk: Chunk, output: Output, rules: Rules) -> Counter[int]:
    ledger = staged(output, "ledger", chunk.key)
    kept = decide(ledger, chunk, rules) <= RowStatus.TEST
    return count_times(times(ledger)[kept], {cut // DAY * DAY for cut in rules.cuts or ()})


def _cut(rules: Rules, counts: Counter[int] | None) -> Rules:
    return replace(rules, cuts=cuts_by_share(counts, rules.settings))


def _count_ratings(chunk: Chunk, output: Output, rules: Rules) -> Counter[float]:
    ledger = staged(output, "ledger", chunk.key)
    return Counter(ledger["rating"].filter(decide(ledger, chunk, rules) == RowStatus.TRAIN).to_pylist())


def _fit_scale(rules: Rules, options: InputOptions, ratings: Counter[float] | None, tally: Tally) -> Rules:
    if not ratings:  # Else the check waits for the scale, so that it counts every reject.
        check_usable(tally, False, options.max_rejects)
    return replace(rules, scale=options.rating_scale or fit_scale(ratings or {}))
