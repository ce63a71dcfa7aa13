"""Text analysis and the vocabulary, as Beam transforms. Each one's docstring gives its inputs -> its outputs.

A chunk is a few megabytes of reviews, and its key names its files. To stage a table is to write it to the run's scratch
folder, for a later step. `Rules` say which of a chunk's rows are kept, and in which split. A Tally holds counts for the
manifest. A bucket is the share of the stems that one task sums.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import apache_beam as beam
import numpy as np
import pyarrow as pa
from apache_beam.pvalue import AsSingleton, TaggedOutput

from pipelines.core.counting import Add, SumByKey
from pipelines.core.hints import PCollections
from pipelines.core.staging import stage, staged
from pipelines.core.tally import Tally
from pipelines.selection.status import Chunk, RowStatus, Rules
from pipelines.selection.transforms import kept_reviews
from pipelines.text.analysis import TextRules, Tokens, analyse
from pipelines.text.detection import DETECTED_CHARACTERS, main_language
from pipelines.text.residue import clean
from pipelines.text.sentences import Splitter, load_splitter
from pipelines.text.tick_boxes import is_tick_box_form
from pipelines.text.vocabulary import (
    Vocabulary,
    add_word_counts,
    commonest,
    group_stems,
    with_special_tokens,
)
from schemas import storage
from schemas.dataset import SPLITTER_FILE
from schemas.output import Output

_SAMPLE = 400  # Reviews that decide the main language.


@dataclass
class FitLanguage(beam.PTransform):
    """(Chunks, one Rules) -> one TextRules, with the `given` language or else the main one of a sample of train.

    The sample is drawn by a hash of each review, so the order of the input changes nothing.
    """

    output: Output
    given: str | None
    drops_unticked: bool = True

    def expand(self, inputs: PCollections) -> beam.PCollection:
        chunks, rules = inputs
        if self.given:
            return chunks.pipeline | beam.Create(
                [TextRules(self.given, drops_unticked=self.drops_unticked)], reshuffle=False
            )
        return (
            chunks
            | "Sample" >> beam.Map(_sample, self.output, AsSingleton(rules))
            | "KeepFirst" >> beam.CombineGlobally(_merge_samples)
            | "Detect" >> beam.Map(_detect, self.drops_unticked)
        )


@dataclass
class AnalyseText(beam.PTransform):
    """(Chunks, one Rules, one TextRules) -> (keys of analysed chunks, Tallies). It stages sentences and tokens."""

    output: Output
    splitter: str

    def expand(self, inputs: PCollections) -> PCollections:
        chunks, rules, text_rules = inputs
        analyse_chunk = beam.FlatMap(_analyse, self.output, self.splitter, AsSingleton(rules), AsSingleton(text_rules))
        analysed = chunks | analyse_chunk.with_outputs("tally")
        return analysed[None], analysed.tally


@dataclass
class FitVocabulary(beam.PTransform):
    """(Tables of word counts, one TextRules) -> the number of train's tokens.

    It stages the `size` commonest stems. A step that takes the number as an input may call `staged_vocabulary`.
    """

    output: Output
    buckets: int
    min_count: int
    size: int

    def expand(self, inputs: PCollections) -> beam.PCollection:
        word_counts, text_rules = inputs
        return (
            word_counts
            | SumByKey("stem", add_word_counts, self.buckets)
            | beam.Values()
            | "GroupStems" >> beam.Map(_candidates_of_bucket, self.min_count, self.size)
            | "KeepCommonest" >> beam.CombineGlobally(Add()).without_defaults()
            | "Stage" >> beam.Map(_stage_vocabulary, self.output, AsSingleton(text_rules))
        )


def stage_tokens(output: Output, folder: str, key: str, tokens: Tokens) -> None:
    stage(output, f"{folder}-types", key, tokens.types)
    stage(output, folder, key, pa.table({"ids": tokens.nested(tokens.ids)}))


def staged_tokens(output: Output, folder: str, key: str) -> Tokens:
    return Tokens.from_nested(
        staged(output, f"{folder}-types", key), staged(output, folder, key)["ids"].combine_chunks()
    )


@lru_cache(maxsize=1)
def staged_vocabulary(output: Output) -> Vocabulary:
    """Load the fitted vocabulary, once in each process. Beam would fetch a side input for every bundle."""
    return Vocabulary(staged(output, "fitted", "vocabulary"))


@lru_cache(maxsize=1)
def _splitter(output: Output, name: str) -> Splitter:
    return load_splitter(storage.read_bytes(output.scratch(SPLITTER_FILE)) if name == "stanza" else None)


def _sample(chunk: Chunk, output: Output, rules: Rules) -> list[tuple[int, str]]:
    """Return the chunk's training reviews with the lowest `twin_key`, which is a hash, as (key, start of the text)."""
    reviews = kept_reviews(chunk, output, rules)
    keys, is_train = reviews["twin_key"].to_numpy(), reviews["split"].to_numpy() == RowStatus.TRAIN
    lowest_keys = np.unique(keys[is_train])[:_SAMPLE]
    rows = np.flatnonzero(is_train & np.isin(keys, lowest_keys))
    texts = clean(reviews["text"].take(rows).to_pylist())
    sample = [(int(key), text[:DETECTED_CHARACTERS]) for key, text in zip(keys[rows], texts, strict=True)]
    return _merge_samples([sample])


def _merge_samples(samples: Iterable[list[tuple[int, str]]]) -> list[tuple[int, str]]:
    """Merge samples, keeping the reviews with the lowest keys."""
    return sorted(set().union(*samples))[:_SAMPLE]


def _detect(sample: list[tuple[int, str]], drops_unticked: bool) -> TextRules:
    return TextRules(main_language([text for _, text in sample]), detects=True, drops_unticked=drops_unticked)


def _analyse(chunk: Chunk, output: Output, splitter: str, rules: Rules, text_rules: TextRules) -> Iterator[Any]:
    """Split and tokenise a chunk's kept reviews, stage the results, and yield its key unless it has none."""
    reviews = kept_reviews(chunk, output, rules)
    if not len(reviews):
        return
    texts = reviews["text"].to_pylist()
    sentences, tokens = analyse(texts, reviews["presplit"].to_pylist(), _splitter(output, splitter), text_rules)
    if text_rules.drops_unticked:
        remarks = +Counter(tick_boxes=sum(map(is_tick_box_form, texts)))  # The plus drops a count of 0.
        yield TaggedOutput("tally", Tally(remarks=remarks))
    stage(output, "analysed", chunk.key, reviews.append_column("sentences", sentences))
    # Later steps that need no text read this small table.
    identifying = ["review_id", "twin_key", "item_id", "name_of_item", "split", "rating", "date"]
    stage(output, "ids", chunk.key, reviews.select(identifying))
    stage_tokens(output, "tokens", chunk.key, tokens)
    yield chunk.key


@dataclass(frozen=True)
class _Candidates:
    """The commonest `size` stems of some buckets, and how many tokens those buckets have in all."""

    stems: pa.Table
    size: int
    tokens: int

    def __add__(self, other: "_Candidates") -> "_Candidates":
        return _Candidates(commonest([self.stems, other.stems], self.size), self.size, self.tokens + other.tokens)


def _candidates_of_bucket(word_counts: pa.Table, min_count: int, size: int) -> _Candidates:
    stems = commonest([group_stems(word_counts, min_count)], size)
    return _Candidates(stems, size, int(word_counts["count"].to_numpy().sum()))


def _stage_vocabulary(candidates: _Candidates, output: Output, text_rules: TextRules) -> int:
    stage(output, "fitted", "vocabulary", with_special_tokens(candidates.stems, text_rules.language))
    return candidates.tokens
