"""Applies what preprocessing fitted to reviews. Preprocessing and scoring share this code, so they agree."""

import numpy as np
import pyarrow as pa

from pipelines.aspects.keywords import Keywords
from pipelines.selection.identity import identify
from pipelines.text.analysis import TextRules, Tokens, analyse
from pipelines.text.detection import detect
from pipelines.text.parts import sentence_parts
from pipelines.text.sentences import load_splitter
from pipelines.text.vocabulary import Vocabulary
from schemas import tables
from schemas.arrays import BoolArray
from schemas.dataset import SPLITTER_FILE, Fitted
from schemas.ragged import nest


def apply_fitted(reviews: pa.Table, tokens: Tokens, vocabulary: Vocabulary, keywords: Keywords) -> pa.Table:
    """Complete the REVIEWS rows, by adding `language`, `tokens`, `sentence_aspects` and `sentence_parts`.

    A sentence's aspects, which are the topics whose keywords it has, are stored as the bits of one integer.
    """
    bit_of_aspect = 1 << np.arange(len(keywords.names), dtype=np.int32)
    bits = keywords.label(tokens) @ bit_of_aspect  # [sentences]
    reviews = reviews.append_column("language", tokens.languages)
    reviews = reviews.append_column("tokens", tokens.nested(vocabulary.encode(tokens)))
    reviews = reviews.append_column("sentence_aspects", nest(tokens.review_offsets, bits))
    reviews = reviews.append_column("sentence_parts", sentence_parts(reviews))
    return tables.with_kept_columns(reviews.select(tables.REVIEWS.names), reviews)


class Annotator:
    """Turns records into the rows that a model reads, with the artefacts of a dataset or a model."""

    def __init__(self, fitted: Fitted) -> None:
        self._splitter = load_splitter(fitted.read_bytes(SPLITTER_FILE) if SPLITTER_FILE in fitted.files else None)
        self._vocabulary = Vocabulary(fitted.vocabulary)
        self._rules = TextRules.of(fitted)
        self._seen_languages = {None, *fitted.languages}  # None is a language that could not be told.
        self._keywords = Keywords.from_json(fitted.aspects)

    def annotate(self, records: pa.Table) -> pa.Table:
        """Turn RECORDS rows into REVIEWS rows, one for one.

        Unlike in preprocessing, anonymous rows that are alike and have no id are not numbered to tell them apart.
        """
        identity = identify(records)
        texts = records["text"].to_pylist()
        presplit = records["presplit"].to_pylist()  # Whether each text's file marks its sentences itself.
        sentences, tokens = analyse(texts, presplit, self._splitter, self._rules)
        columns = {name: records[name] for name in records.column_names}
        columns |= {"review_id": identity["review_id"], "twin_key": identity["twin_key"], "sentences": sentences}
        columns["copy_of"] = pa.nulls(len(records), pa.string())  # A review is scored as if it stood alone.
        return apply_fitted(pa.table(columns), tokens, self._vocabulary, self._keywords)

    def in_unseen_language(self, reviews: pa.Table) -> BoolArray:
        """Mark the REVIEWS rows that are plainly in a language that train had next to none of."""
        if self._rules.detects:  # Then `annotate` has detected each review's language. Else it assumed one for all.
            found = reviews["language"].to_pylist()
        else:
            found = [
                detect(" ".join(sentences), self._rules.language) for sentences in reviews["sentences"].to_pylist()
            ]
        return np.array([code not in self._seen_languages for code in found], bool)
