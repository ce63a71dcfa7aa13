"""The choice of seeds and the keyword expansion, as passes unrolled in one Beam graph.

Each topic starts from a few seed words, and each pass lets more keywords join. A Beam graph cannot loop, so it holds
every pass, and those after convergence do nothing.

The reviews lie in chunks, as files that earlier steps staged in `output`. Beam carries only each chunk's key. A copy is
a review that was pasted from another.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import apache_beam as beam
import pyarrow as pa
import pyarrow.compute as pc
from apache_beam.pvalue import AsSingleton
from threadpoolctl import threadpool_limits

from pipelines.aspects.discovery.seed_choice import DISCOVERY_TOKENS, Discovery
from pipelines.aspects.discovery.stream import ReviewBatch
from pipelines.aspects.earlier import EarlierTopics
from pipelines.aspects.expansion import MAX_PASSES, Expansion
from pipelines.aspects.keywords import Keywords
from pipelines.aspects.seeds import Seeds
from pipelines.aspects.statistics import PassCounts, content_words, count_pass
from pipelines.aspects.word_space import ContextCounts, WordSpace, count_contexts, fit_word_space
from pipelines.copies.transforms import staged_copy_marks
from pipelines.core.arrays import hash_fractions, stable_hashes
from pipelines.core.counting import Add
from pipelines.core.hints import PCollections
from pipelines.core.staging import stage, staged
from pipelines.selection.status import RowStatus
from pipelines.text.analysis import Tokens
from pipelines.text.transforms import stage_tokens, staged_tokens, staged_vocabulary
from schemas import storage
from schemas.output import Output
from schemas.overlap import Sketch, sketch_of

SAMPLE_TOKENS = 12_000_000  # More text changes few keywords, and would be read in every pass.
_TOKENS_A_BATCH = 1_000_000


@dataclass
class FitAspects(beam.PTransform):
    """(Keys of chunks whose copies are known, the number of tokens in train) -> one finished Expansion."""

    output: Output
    seeds: Seeds | None  # None: those of the preset that fits, else discovered ones.
    method: str  # How keywords join: "guarded", "published" or "none".
    discovers: bool = False  # Discover the topics even where a preset fits.
    earlier: EarlierTopics | None = None  # An earlier run's topics, which stay if the reviews are mostly the same.

    def expand(self, inputs: PCollections) -> beam.PCollection:
        keys, train_tokens = inputs
        samples = keys | "Sample" >> beam.FlatMap(_sample, self.output, self.method, AsSingleton(train_tokens))
        sketch = keys | "Sketch" >> beam.Map(_sketch, self.output) | "MergeSketches" >> beam.CombineGlobally(sketch_of)
        choose_seeds = beam.Map(
            _choose_seeds,
            output=self.output,
            sketch=AsSingleton(sketch),
            given=self.seeds,
            method=self.method,
            discovers=self.discovers,
            earlier=self.earlier,
        )
        state = (
            samples
            | "Gather" >> beam.CombineGlobally(beam.combiners.ToListCombineFn()).without_defaults()
            | "ChooseSeeds" >> choose_seeds
        )
        # Counting has a cost for each batch that grows with the vocabulary, and a large input has many small samples.
        batches = (
            samples
            | "NumberBatches" >> beam.Map(_with_batch_number, self.method, AsSingleton(train_tokens))
            | "GroupSamples" >> beam.GroupByKey()
            | "JoinSamples" >> beam.Map(_join_samples, self.output)
        )
        if self.method == "guarded":
            contexts = (
                batches
                | "CountContexts" >> beam.Map(_count_contexts, self.output)
                | "SumContexts" >> beam.CombineGlobally(Add()).without_defaults()
            )
            state = state | "FitWordSpace" >> beam.Map(_fit_space, self.output, AsSingleton(contexts))
        passes = 1 if self.method == "none" else MAX_PASSES  # Even with no expansion, one pass counts the seeds.
        for number in range(1, passes + 1):
            state = (batches, state) | f"Pass{number}" >> _ExpandOnce(self.output)
        return state


@dataclass
class _ExpandOnce(beam.PTransform):
    """(Keys of the sample's batches, one Expansion) -> the next. Once it has converged, no batch is opened."""

    output: Output

    def expand(self, inputs: PCollections) -> beam.PCollection:
        batches, state = inputs
        counts = (
            batches
            | "Count" >> beam.FlatMap(_count, self.output, AsSingleton(state))
            | "Sum" >> beam.CombineGlobally(Add()).without_defaults()
        )
        return state | "Expand" >> beam.Map(_expand, self.output, AsSingleton(counts, default_value=None))


def _sample(key: str, output: Output, method: str, train_tokens: int) -> Iterator[str]:
    """Stage a chunk's part of two samples of train: one for the expansion, and a smaller one for discovering topics.

    Reviews are drawn by a hash of their ids, so that the layout of the input changes nothing. Copies are left out, and
    the published method reads all the rest. The key is yielded if the chunk has any review in the first sample.
    """
    reviews = staged(output, "ids", key)  # The chunk's ids, splits and ratings.
    # About how many tokens would come before each review, if train were sorted by this hash.
    tokens_before = hash_fractions(stable_hashes(reviews["review_id"].to_pylist(), seed=1)) * train_tokens
    for_expansion = reviews["split"].to_numpy() == RowStatus.TRAIN
    for_expansion &= staged_copy_marks(output, key)["copy_of"].is_null().to_numpy()
    if method != "published":
        for_expansion &= tokens_before <= SAMPLE_TOKENS
    if not for_expansion.any():
        return
    for_discovery = for_expansion & (tokens_before <= DISCOVERY_TOKENS)
    tokens = staged_tokens(output, "tokens", key)
    stage_tokens(output, "sample", key, tokens.of_reviews(for_expansion).compacted())
    stage_tokens(output, "discovery", key, tokens.of_reviews(for_discovery).compacted())
    item_names = pc.coalesce(reviews["name_of_item"], reviews["item_id"])
    details = pa.table({"rating": reviews["rating"], "item_name": item_names})
    stage(output, "discovery-reviews", key, details.filter(for_discovery))
    yield key


def _with_batch_number(key: str, method: str, train_tokens: int) -> tuple[int, str]:
    """Return a batch's number for a chunk, by its hash, and the chunk's key. A batch gets about _TOKENS_A_BATCH."""
    sampled_tokens = train_tokens if method == "published" else min(train_tokens, SAMPLE_TOKENS)
    batch_count = sampled_tokens // _TOKENS_A_BATCH + 1
    (key_hash,) = stable_hashes([key])
    return int(key_hash) % batch_count, key


def _join_samples(batch: tuple[int, Iterable[str]], output: Output) -> str:
    """Stage some chunks' parts of the sample as one batch, and return its key."""
    number, keys = batch
    parts = storage.for_each(partial(staged_tokens, output, "sample"), sorted(keys), near=output.path)
    stage_tokens(output, "sample-batches", str(number), Tokens.joined(parts))
    return str(number)


def _sketch(key: str, output: Output) -> Sketch:
    """Return the smallest hashes of a chunk's training reviews, which show how far two runs' reviews overlap."""
    reviews = staged(output, "ids", key)
    is_train = reviews["split"].to_numpy() == RowStatus.TRAIN
    hashes = reviews["twin_key"].to_numpy()  # Of each review's user and text.
    return sketch_of([hashes[is_train]])


def _choose_seeds(
    keys: list[str],
    output: Output,
    sketch: Sketch,
    given: Seeds | None,
    method: str,
    discovers: bool,
    earlier: EarlierTopics | None,
) -> Expansion:
    """Return the state before the first pass. Its seeds are the given ones, else an earlier run's, else new ones.

    `keys` name the chunks of the sample, and `sketch` is of all of train. The other arguments are the fields of
    FitAspects.
    """

    def read(key: str) -> ReviewBatch:
        reviews = staged(output, "discovery-reviews", key)
        tokens = staged_tokens(output, "discovery", key)
        return ReviewBatch(tokens, reviews["rating"].to_numpy(), reviews["item_name"].to_pylist())

    vocabulary = staged_vocabulary(output)
    discovery = Discovery(storage.for_each(read, sorted(keys), near=output.path), vocabulary)
    with threadpool_limits(1):  # BLAS rounds differently with another number of threads.
        kept = earlier.kept_for(sketch, [batch.tokens for batch in discovery.batches]) if earlier else None
        if given:
            seeds, chosen_by = discovery.adapted(given), "user"
        elif earlier and kept:
            seeds, chosen_by = kept, earlier.chosen_by
        else:
            seeds, chosen_by = discovery.choose_seeds(discovers)
        keywords = Keywords.from_seeds(seeds, method, vocabulary)
        complaints = discovery.complaints()  # Terms that go with low ratings, which may be suggested as seeds.
        return Expansion(seeds, chosen_by, keywords, complaints, is_kept=seeds is kept, sketch=sketch)


def _count_contexts(key: str, output: Output) -> ContextCounts:
    return count_contexts(staged_tokens(output, "sample-batches", key), staged_vocabulary(output))


def _fit_space(state: Expansion, output: Output, contexts: ContextCounts) -> Expansion:
    """Fit the word space and stage it. The state passes through unchanged, so that later steps wait for this one.

    The state does not carry the space, because every counting task fetches the state.
    """
    with threadpool_limits(1):  # BLAS rounds differently with another number of threads.
        space = fit_word_space(contexts, content_words(staged_vocabulary(output)))
    stage(output, "fitted", "space", pa.table({"noun_share": space.noun_shares, "vector": list(space.vectors)}))
    return state


def _staged_space(output: Output) -> WordSpace:
    table = staged(output, "fitted", "space")
    vectors = table["vector"].combine_chunks().flatten().to_numpy().reshape(len(table), -1)
    return WordSpace(vectors, table["noun_share"].to_numpy())


def _count(key: str, output: Output, state: Expansion) -> Iterator[PassCounts]:
    """Yield one pass's counts for a batch of the sample, or nothing once the expansion has converged."""
    if not state.converged:
        yield count_pass(staged_tokens(output, "sample-batches", key), state.keywords, staged_vocabulary(output))


def _expand(state: Expansion, output: Output, counts: PassCounts | None) -> Expansion:
    """Return the state after one more pass. `counts` is None once the expansion has converged."""
    if state.converged:
        return state
    assert counts, "a pass lost its counts"
    space = _staged_space(output) if state.keywords.expansion == "guarded" else None
    with threadpool_limits(1):
        return state.after(counts, staged_vocabulary(output), space)
