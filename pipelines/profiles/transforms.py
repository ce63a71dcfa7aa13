"""The sentiment lexicon, and each user's and item's counts of ratings and words (its profile), as Beam transforms."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import apache_beam as beam
import pyarrow as pa
from apache_beam.pvalue import AsSingleton, TaggedOutput

from pipelines.core.counting import SumByKey
from pipelines.core.hints import PCollections
from pipelines.core.tally import Tally
from pipelines.profiles.counts import add_counts, total
from pipelines.profiles.lexicon import LexiconSettings, fit_lexicon, packaged_scores, sentiment_words
from pipelines.text.transforms import staged_vocabulary
from schemas.output import Output
from schemas.scale import RatingScale

Profiler = Callable[[pa.Table, RatingScale], pa.Table]  # Turns summed counts into the rows to write.


@dataclass
class FitLexicon(beam.PTransform):
    """FitVocabulary's one element -> one LEXICON table."""

    output: Output
    settings: LexiconSettings

    def expand(self, vocabulary_ready: beam.PCollection) -> beam.PCollection:
        return vocabulary_ready | beam.Map(_fit_lexicon, self.output, self.settings)


@dataclass
class WriteProfiles(beam.PTransform):
    """(Tables of counts, one RatingScale) -> (Files in `folder`, Tallies)."""

    output: Output
    folder: str
    profiler: Profiler
    buckets: int

    def default_label(self) -> str:
        return f"Write{self.folder.title()}"

    def expand(self, inputs: PCollections) -> PCollections:
        counts, scale = inputs
        write = beam.FlatMap(_write, self.output, self.folder, self.profiler, AsSingleton(scale))
        written = (
            counts | SumByKey("owner", add_counts, self.buckets) | "Write" >> write.with_outputs("tally", main="files")
        )
        return written.files, written.tally


def _fit_lexicon(_: object, output: Output, settings: LexiconSettings) -> pa.Table:
    """Fit the lexicon. The element is unused: it only shows that the vocabulary has been staged."""
    return fit_lexicon(staged_vocabulary(output), sentiment_words(packaged_scores(), settings))


def _write(
    summed: tuple[int, Any], output: Output, folder: str, profiler: Profiler, scale: RatingScale
) -> Iterator[Any]:
    """Write one bucket's summed counts as a shard. Yield its File, and their total, which shows that none was lost."""
    bucket, counts = summed
    yield output.add_shard(folder, f"{bucket:04d}", profiler(counts, scale))
    yield TaggedOutput("tally", Tally(counts=Counter({f"{folder}_written": total(counts)})))
