"""Applies what preprocessing fitted to reviews. Preprocessing and scoring share this code, so they agree."""

import json

import numpy as np
import pyarrow as pa

from pipelines.aspects.keywords import Keywords
from pipelines.selection.identity import identify
from pipelines.text.analysis import Tokens, analyse
from pipelines.text.sentences import load_splitter
from pipelines.text.stemming import stem
from pipelines.text.vocabulary import Vocabulary
from schemas import tables
from schemas.dataset import ASPECTS_FILE, SPLITTER_FILE, Fitted
from schemas.ragged import nest


def apply_fitted(reviews: pa.Table, tokens: Tokens, vocabulary: Vocabulary, keywords: Keywords) -> pa.Table:
    """REVIEWS rows, from rows that lack only `tokens` and `sentence_aspects`."""
    bits = keywords.label(tokens) @ (1 << np.arange(len(keywords.names), dtype=np.int32))
    reviews = reviews.append_column("tokens", tokens.nested(vocabulary.encode(tokens)))
    reviews = reviews.append_column("sentence_aspects", nest(tokens.review_offsets, bits))
    return tables.with_kept_columns(reviews.select(tables.REVIEWS.names), reviews)


class Annotator:
    """Turns records into the rows that a model reads, with the artefacts of a dataset or a model."""

    def __init__(self, fitted: Fitted) -> None:
        self._splitter = load_splitter(fitted.read_bytes(SPLITTER_FILE) if SPLITTER_FILE in fitted.files else None)
        self._vocabulary = Vocabulary(fitted.vocabulary)
        stem("early")  # Loading the stemmer takes seconds, which the first unknown word should not wait for.
        self._keywords = Keywords.from_json(json.loads(fitted.read_bytes(ASPECTS_FILE)))

    def annotate(self, records: pa.Table) -> pa.Table:
        """RECORDS -> REVIEWS, row for row. Anonymous rows with no id get no occurrence number here."""
        identity = identify(records)
        texts, presplit = records["text"].to_pylist(), records["presplit"].to_pylist()
        sentences, tokens = analyse(texts, presplit, self._splitter, self._vocabulary.stem)
        columns = {name: records[name] for name in records.column_names}
        columns |= {"review_id": identity["review_id"], "twin_key": identity["twin_key"], "sentences": sentences}
        return apply_fitted(pa.table(columns), tokens, self._vocabulary, self._keywords)
