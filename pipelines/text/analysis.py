"""Reviews into tokens, a batch at a time. Python touches each distinct word, never each token."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.core.arrays import Bools, Ints
from pipelines.text.sentences import Splitter, split_sentences
from pipelines.text.stemming import stem
from schemas.ragged import nest, offsets_of
from schemas.tokens import TOKEN, normalise

TYPES = pa.schema([("word", pa.string()), ("stem", pa.string()), ("capitalised", pa.bool_())])
NO_WORD = "<none>"  # The one token of a review that has none, such as "...". It is never in the vocabulary.


@dataclass(frozen=True)
class Tokens:
    """The tokens of a batch of reviews, end to end."""

    types: pa.Table  # TYPES: the batch's distinct tokens.
    ids: Ints  # Each token's row in `types`.
    sentence_offsets: Ints  # Into `ids`.
    review_offsets: Ints  # Into the sentences.

    @classmethod
    def from_nested(cls, types: pa.Table, reviews: pa.ListArray) -> "Tokens":
        sentences = reviews.flatten()
        return cls(
            types,
            sentences.flatten().to_numpy(),
            offsets_of(sentences.value_lengths().to_numpy()),
            offsets_of(reviews.value_lengths().to_numpy()),
        )

    def nested(self, values: Ints) -> pa.ListArray:
        """One value a token, by review and by sentence."""
        return nest(self.review_offsets, nest(self.sentence_offsets, values))

    def of_reviews(self, wanted: Bools) -> "Tokens":
        return Tokens.from_nested(self.types, self.nested(self.ids).filter(pa.array(wanted)))

    def compacted(self) -> "Tokens":
        """Without the types that no token has."""
        used = np.bincount(self.ids, minlength=len(self.types)) > 0
        return replace(self, types=self.types.filter(used), ids=offsets_of(used)[self.ids])


def analyse(
    texts: Sequence[str], presplit: Sequence[bool], splitter: Splitter, stem: Callable[[str], str] = stem
) -> tuple[pa.ListArray, Tokens]:
    """Each review's sentences, and their tokens. Sentences with no token are left out."""
    reviews = split_sentences(texts, presplit, splitter)
    for own in reviews:
        if not any(map(TOKEN.search, own)):
            own[:] = [" ".join(own)]
    sentences = pa.array([sentence.strip() for own in reviews for sentence in own], pa.string())
    review_offsets = offsets_of([len(own) for own in reviews])

    spellings, ids, sentence_offsets = _tokenise(sentences)
    lengths = np.diff(sentence_offsets)
    wordless = review_offsets[:-1][np.diff(sentence_offsets[review_offsets]) == 0]
    if len(wordless):
        ids = np.insert(ids, sentence_offsets[wordless], len(spellings))
        spellings.append(NO_WORD)
        lengths[wordless] = 1
    kept = lengths > 0
    review_offsets = offsets_of(kept)[review_offsets]

    words = [normalise(spelling) for spelling in spellings]
    types = pa.table([words, [stem(word) for word in words], [word[0].isupper() for word in spellings]], schema=TYPES)
    return nest(review_offsets, sentences.filter(kept)), Tokens(types, ids, offsets_of(lengths[kept]), review_offsets)


def _tokenise(sentences: pa.StringArray) -> tuple[list[str], Ints, Ints]:
    """The distinct spellings, each token's number among them, and where each sentence starts."""
    runs = pc.ascii_split_whitespace(sentences)
    encoded = runs.flatten().dictionary_encode()
    parts = [_split_run(run) for run in encoded.dictionary.to_pylist()]
    spellings = pa.array(list(itertools.chain.from_iterable(parts)), pa.string()).dictionary_encode()
    tokens = nest(offsets_of([len(part) for part in parts]), spellings.indices).take(encoded.indices)
    sentence_offsets = tokens.offsets.to_numpy()[runs.offsets.to_numpy()]
    return spellings.dictionary.to_pylist(), tokens.flatten().to_numpy(), sentence_offsets


def _split_run(run: str) -> Sequence[str]:
    if run.isascii() and run.isalpha():
        return (run,)
    return _split_short_run(run) if len(run) < 32 else TOKEN.findall(run)


@lru_cache(maxsize=1 << 17)
def _split_short_run(run: str) -> tuple[str, ...]:
    return tuple(TOKEN.findall(run))
