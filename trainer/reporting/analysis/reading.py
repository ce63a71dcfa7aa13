"""The one pass over all the sentence rows."""

from collections.abc import Iterator, Sequence

import pyarrow as pa

from trainer.labelling.stored import DatasetSentences
from trainer.reporting.analysis.clause_sample import ClauseSample, sampled_rows, sampling_step
from trainer.reporting.analysis.ledger import Shards
from trainer.reporting.analysis.mentions import ROW_COLUMNS, Mentions
from trainer.reporting.analysis.vocabulary import Vocabulary


def read_sentences(
    shards: Shards, sentences: DatasetSentences, vocabulary: Vocabulary, problem_names: Sequence[str]
) -> tuple[Mentions, ClauseSample]:
    step, sampled = sampling_step(len(shards)), []

    def parts() -> Iterator[pa.Table]:
        for name in shards.names:
            if rows := shards.without_copies(name, sentences.read(name, ROW_COLUMNS)):
                sampled.append(sampled_rows(rows, shards.first_row(name), step))
                yield rows

    mentions = Mentions.collect(parts(), vocabulary.core_words, problem_names)
    return mentions, ClauseSample.of(sampled, step, mentions.read)
