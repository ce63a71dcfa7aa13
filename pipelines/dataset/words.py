"""Counts train's words, once it is known which reviews are pasted copies of another."""

from dataclasses import dataclass

import apache_beam as beam
import pyarrow as pa

from pipelines.copies.transforms import staged_copy_marks
from pipelines.core.staging import staged
from pipelines.selection.status import RowStatus
from pipelines.text.transforms import staged_tokens
from pipelines.text.vocabulary import count_words
from schemas.output import Output


@dataclass
class CountWords(beam.PTransform):
    """Keys of chunks whose copies are marked -> tables of train's word counts."""

    output: Output

    def expand(self, keys: beam.PCollection) -> beam.PCollection:
        return keys | beam.Map(_count, self.output)


def _count(key: str, output: Output) -> pa.Table:
    is_train = staged(output, "ids", key)["split"].to_numpy() == RowStatus.TRAIN
    is_copy = staged_copy_marks(output, key)["copy_of"].is_valid().to_numpy()
    tokens = staged_tokens(output, "tokens", key)
    return count_words(tokens.of_reviews(is_train), copies=tokens.of_reviews(is_train & is_copy))
