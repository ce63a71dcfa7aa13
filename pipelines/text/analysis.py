"""Cuts reviews into sentences and tokens, a batch at a time.

A token is one use of a word. A type is a distinct spelling in one language. Python code touches each type, and never
each token, which keeps it fast. Offsets say where each row of a flat array starts, and where the last ends.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.core.markup import SENTENCE_MARK, strip_markup
from pipelines.text.detection import detect
from pipelines.text.residue import clean
from pipelines.text.sentences import Splitter, split_sentences
from pipelines.text.stems import stemmer
from pipelines.text.tick_boxes import without_unticked
from schemas.arrays import BoolArray, IntArray
from schemas.dataset import Fitted
from schemas.ragged import nest, offsets_of, spans, starts_of
from schemas.tokens import TEXT_FORMAT, has_token, normalise_all, tokenise

TYPES = pa.schema(
    [("word", pa.string()), ("stem", pa.string()), ("capitalised", pa.bool_()), ("language", pa.string())]
)
NO_WORD = "<none>"  # The one token of a review that has none, such as "...". It is never in the vocabulary.

# A huge review loses its middle here, which bounds what it costs every later stage. Its end often sums it up.
# The longest of 170,000 real reviews had 17,000 characters, and none had more than a few hundred sentences.
_FIRST_CHARACTERS, _LAST_CHARACTERS = 40_000, 10_000
_FIRST_SENTENCES, _LAST_SENTENCES = 800, 200


@dataclass(frozen=True)
class TextRules:
    """How text is analysed. A model keeps the rules that it was trained with."""

    language: str = "en"  # Of every review, or with `detects` of those that are too short to tell.
    detects: bool = False  # Whether each review's language is detected.
    text_format: int = TEXT_FORMAT  # The version of the tokeniser.
    drops_unticked: bool = True  # Whether a tick-box review loses the options that its author did not tick.
    cleans: bool = True  # Whether boilerplate and contact details are removed, and not only markup.

    @classmethod
    def of(cls, fitted: Fitted) -> "TextRules":
        drops_unticked, cleans = bool(fitted.empty_texts), fitted.reading_rules.cleans_text
        return cls(fitted.language, fitted.detects_language, fitted.text_format, drops_unticked, cleans)


_ENGLISH = TextRules()


@dataclass(frozen=True)
class Tokens:
    """The tokens of a batch of reviews, end to end."""

    types: pa.Table  # TYPES: the batch's distinct tokens.
    ids: IntArray  # Each token's row in `types`.
    sentence_offsets: IntArray  # [sentences + 1]: where each sentence starts in `ids`.
    review_offsets: IntArray  # [reviews + 1]: the number of each review's first sentence.

    @classmethod
    def from_nested(cls, types: pa.Table, reviews: pa.ListArray) -> "Tokens":
        """The inverse of `nested`: `reviews` holds rows of `types`, as lists by review and then by sentence."""
        sentences = reviews.flatten()
        return cls(
            types,
            sentences.flatten().to_numpy(),
            offsets_of(sentences.value_lengths().to_numpy()),
            offsets_of(reviews.value_lengths().to_numpy()),
        )

    @classmethod
    def joined(cls, parts: Sequence["Tokens"]) -> "Tokens":
        """Return the reviews of several batches as one batch, in which the types that they share stand once."""
        types = pa.concat_tables([part.types for part in parts])
        first_types = starts_of(np.array([len(part.types) for part in parts]))
        # A type's word and language decide its stem, and no word holds a space.
        keys = pc.binary_join_element_wise(types["word"], types["language"], types["capitalised"].cast("string"), " ")
        new_ids = keys.combine_chunks().dictionary_encode().indices.to_numpy()  # [rows of `types`]
        _, first_rows = np.unique(new_ids, return_index=True)
        reviews = [part.nested(new_ids[first + part.ids]) for first, part in zip(first_types, parts, strict=True)]
        return cls.from_nested(types.take(first_rows), pa.concat_arrays(reviews))

    @property
    def languages(self) -> pa.ChunkedArray:
        """Each review's language, which is that of its first token."""
        first_tokens = self.sentence_offsets[self.review_offsets[:-1]]
        return self.types["language"].take(self.ids[first_tokens])

    def nested(self, values: IntArray) -> pa.ListArray:
        """Return one value for each token as lists: by review, and then by sentence."""
        return nest(self.review_offsets, nest(self.sentence_offsets, values))

    def of_reviews(self, wanted: BoolArray) -> "Tokens":
        return Tokens.from_nested(self.types, self.nested(self.ids).filter(pa.array(wanted)))

    def compacted(self) -> "Tokens":
        """Return the same tokens, without the types that none of them has."""
        used = np.bincount(self.ids, minlength=len(self.types)) > 0
        new_ids = offsets_of(used)  # For each type, the number of used ones before it.
        return replace(self, types=self.types.filter(used), ids=new_ids[self.ids])


def analyse(
    texts: Sequence[str], presplit: Sequence[bool], splitter: Splitter, rules: TextRules = _ENGLISH
) -> tuple[pa.ListArray, Tokens]:
    """Clean the texts, and return each one's sentences and their tokens. Sentences with no token are left out.

    `presplit` says which texts came already cut into sentences, and so skip the splitter. So does a text that marks its
    own sentences with SENTENCE_MARK.
    """
    presplit = [given or SENTENCE_MARK in text for text, given in zip(texts, presplit, strict=True)]
    texts = clean(texts) if rules.cleans else [strip_markup(text) for text in texts]
    texts = [_without_middle_characters(text) for text in texts]
    if rules.drops_unticked:
        texts = list(map(without_unticked, texts))
    languages = [_language_of(text, rules) for text in texts]
    reviews = split_sentences(texts, presplit, splitter, languages, is_cleaned=rules.cleans)
    for review in reviews:
        del review[_FIRST_SENTENCES:-_LAST_SENTENCES]  # The middle of a huge review.
        if not any(has_token(sentence, rules.text_format) for sentence in review):
            review[:] = [" ".join(review)]  # One sentence, which will get the token NO_WORD.
    return _tokenised(reviews, languages, rules.text_format)


def _language_of(text: str, rules: TextRules) -> str:
    detected = detect(text, rules.language) if rules.detects else None
    return detected or rules.language


def _tokenised(reviews: list[list[str]], languages: list[str], text_format: int) -> tuple[pa.ListArray, Tokens]:
    """Tokenise each review's sentences, and drop the empty ones. A review with no token at all gets NO_WORD."""
    sentences = pc.utf8_trim_whitespace(pa.array(list(chain.from_iterable(reviews)), pa.string()))
    review_offsets = offsets_of([len(review) for review in reviews])
    distinct, ids, sentence_offsets = tokenise(sentences, text_format)
    lengths = np.diff(sentence_offsets)

    # Every review needs a token, so one is inserted where there is none.
    tokens_of_review = np.diff(sentence_offsets[review_offsets])
    wordless = review_offsets[:-1][tokens_of_review == 0]  # The one sentence of each such review.
    if len(wordless):
        ids = np.insert(ids, sentence_offsets[wordless], len(distinct))
        distinct = pa.concat_arrays([distinct, pa.array([NO_WORD])])
        lengths[wordless] = 1

    # Drop the empty sentences, and renumber the others.
    kept = lengths > 0
    review_offsets, sentence_offsets = offsets_of(kept)[review_offsets], offsets_of(lengths[kept])
    types, ids = _types(distinct, ids, sentence_offsets[review_offsets], languages)
    return nest(review_offsets, sentences.filter(kept)), Tokens(types, ids, sentence_offsets, review_offsets)


def _without_middle_characters(text: str) -> str:
    if len(text) <= _FIRST_CHARACTERS + _LAST_CHARACTERS:
        return text
    return f"{text[:_FIRST_CHARACTERS]}\n{text[-_LAST_CHARACTERS:]}"


def _types(
    distinct: pa.StringArray, ids: IntArray, review_starts: IntArray, languages: list[str]
) -> tuple[pa.Table, IntArray]:
    """Return the batch's TYPES, and each token's row among them.

    `distinct` are the spellings, `ids` give each token's, and `review_starts` are each review's offset in `ids`.
    A spelling is one type in the batch's usual language, and one more in each other language that uses it, as its stem
    may differ.
    """
    usual, *others = [code for code, _ in Counter(languages).most_common()] or ["en"]
    types_by_language = [_type_rows(distinct, usual)]
    if not others:
        return types_by_language[0], ids
    ids, codes, lengths = ids.copy(), np.array(languages), np.diff(review_starts)
    for code in others:
        token_places = spans(review_starts[:-1][codes == code], lengths[codes == code])
        used_spellings, ids_in_language = np.unique(ids[token_places], return_inverse=True)
        earlier_types = sum(map(len, types_by_language))
        ids[token_places] = ids_in_language + earlier_types
        types_by_language.append(_type_rows(distinct.take(used_spellings), code))
    return pa.concat_tables(types_by_language), ids


def _type_rows(distinct: pa.StringArray, code: str) -> pa.Table:
    """Return the TYPES rows of some spellings in one language."""
    words = normalise_all(distinct)
    encoded = words.dictionary_encode()  # "The" and "the" are stemmed once.
    stems = pa.array(list(map(stemmer(code), encoded.dictionary.to_pylist())), pa.string()).take(encoded.indices)
    capitalised = pc.utf8_is_upper(pc.utf8_slice_codeunits(distinct, 0, 1))
    return pa.Table.from_arrays([words, stems, capitalised, pa.repeat(code, len(words))], schema=TYPES)
