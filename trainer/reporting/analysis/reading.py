"""The one pass over all the sentence rows."""

from collections.abc import Iterator, Sequence

import pyarrow as pa

from schemas.threads import in_threads
from trainer.labelling.stored import DatasetSentences
from trainer.reporting.analysis.clause_sample import ClauseSample, sampled_rows, sampling_step
from trainer.reporting.analysis.mentions import ROW_COLUMNS, Mentions
from trainer.reporting.analysis.shards import Shards
from trainer.reporting.analysis.summing import Sums
from trainer.reporting.analysis.vocabulary import Vocabulary


def read_sentences(
    shards: Shards, sentences: DatasetSentences, vocabulary: Vocabulary, problem_names: Sequence[str]
) -> tuple[Mentions, ClauseSample]:
    """Read every shard's sentence rows once, and return their sums and a sample of the clauses.

    A sentence row is one clause, with its tone, topics and problems. Pasted copies are left out.
    """
    step = sampling_step(len(shards))  # Every `step`th review is sampled.
    core_words = vocabulary.core_words  # By topic: a pattern for its surest keywords.
    sampled: list[pa.Table] = []

    def read(name: str) -> tuple[Sums, pa.Table]:
        rows = shards.without_copies(name, sentences.read(name, ROW_COLUMNS))
        return Sums.of(rows, core_words, problem_names), sampled_rows(rows, shards.first_row(name), step)

    def parts() -> Iterator[Sums]:
        """Yield each shard's sums, and set its sample aside on the way."""
        names = [name for name in shards.names if shards.count_in(name)]
        for sums, sample in in_threads(read, names, "summing the sentences", side_by_side=sentences.are_stored):
            sampled.append(sample)
            yield sums

    # This exhausts `parts`, which fills `sampled`.
    mentions = Mentions.of_sums(parts(), aspect_names=list(core_words), problem_names=problem_names)
    return mentions, ClauseSample.of(sampled, step, mentions.read)
