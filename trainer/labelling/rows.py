"""Sentence rows. `run`, `score`, `Predictor` and the report all get them here."""

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from schemas import tables
from schemas.arrays import BoolArray, Float32Array, Int64Array
from schemas.ragged import lengths_and_values, nest, offsets_of
from schemas.tables import NEUTRAL
from trainer.folder.reading import ModelFolder
from trainer.labelling.stored_embedder import stored_embedder
from trainer.llm.labels import StandingLabels
from trainer.opinions.classifier import ProblemClassifier
from trainer.opinions.embedder import Embedder
from trainer.opinions.ngrams import Hashed
from trainer.opinions.student import Student
from trainer.tone.clauses import Clauses
from trainer.tone.model import ToneModel
from trainer.tone.questions import Asked, stored_leanings
from trainer.tone.words import Words

if TYPE_CHECKING:
    from trainer.tone.classifier import Classifier

_REVIEWS_AT_ONCE = 4_000  # A clause's vector takes twenty times as much memory as its text.
_PLAIN_COMPLAINT = -0.5  # The tone of a clause in which only a language model saw a complaint.


class SentenceRows:
    def __init__(self, folder: ModelFolder, classifier: "Classifier | None" = None, *, remembers: bool = False) -> None:
        """`classifier` is the folder's pretrained model, if the caller has loaded it.

        Give `remembers` for the model's own dataset, whose clauses the encoder need not read again. Only there
        do a language model's labels stand.
        """
        self._folder, self._embedder = folder, stored_embedder(folder, remembers=remembers)
        self._tone = ToneModel.restore(folder, self._embedder, classifier)
        self._problems = ProblemClassifier.restore(folder.read_opinions) if folder.has_problems else None
        self._standing = StandingLabels.of(folder) if remembers else None
        self._names = folder.aspect_names
        self._keyword_bits = _keyword_bits(folder)
        self._leanings = stored_leanings(folder.tone)
        columns = {name for layout in folder.manifest["layouts"] for name in layout["columns"].get("text", ())}
        self._lone_question = {*columns, *self._leanings} if len(columns) == 1 else set()

    def of(self, reviews: pa.Table) -> pa.Table:
        """REVIEWS rows -> SENTENCES rows, in reading order. The rating is only copied."""
        starts = range(0, max(len(reviews), 1), _REVIEWS_AT_ONCE)
        return pa.concat_tables(self._rows(reviews.slice(start, _REVIEWS_AT_ONCE)) for start in starts)

    def _rows(self, reviews: pa.Table) -> pa.Table:
        clauses = Clauses.of(reviews, self._folder.languages)
        asked = Asked.of(reviews, clauses.sentences)
        tones, problems = self._opinions(clauses, asked)
        tone = pa.array(tones, from_pandas=True)
        low, *_, high = self._folder.scale.values or (np.nan, np.nan)
        scores = low + (high - low) * (tone.to_numpy(zero_copy_only=False).astype(np.float64) + 1) / 2
        copied = ("review_id", "item_id", "date", "rating")
        copies = reviews.select([*copied, *tables.kept_columns(reviews)]).take(clauses.reviews)
        columns = [
            *(copies[name] for name in copied),
            *(clauses.numbers, clauses.offsets, clauses.texts, self._aspects(reviews, clauses)),
            *(problems, self._questions(asked), tone, pa.array(scores, from_pandas=True)),
        ]
        return tables.with_kept_columns(pa.table(columns, schema=tables.SENTENCES), copies)

    def _opinions(self, clauses: Clauses, asked: Asked) -> tuple[Float32Array, pa.ListArray]:
        """Each clause's tone and problems, from one embedding."""
        if not (self._embedder and self._problems):
            no_problems = _named(np.zeros((len(clauses.texts), 0), np.bool_), [])
            return self._tone.of_answers(clauses, asked, self._leanings), no_problems
        texts = clauses.texts.to_pylist()
        vectors = _vectors(self._embedder, texts, clauses.words)
        tones = self._tone.of_answers(clauses, asked, self._leanings, self._embedder.kinds.probabilities(vectors))
        labels = self._problems.label(texts, vectors, tones)
        tones[labels.any(axis=1) & (tones >= NEUTRAL)] = 0  # Only where a language model taught the classifier.
        if self._standing:
            is_complaint = self._standing.overrule(clauses, labels)
            tones[is_complaint & ~(tones <= -NEUTRAL)] = _PLAIN_COMPLAINT  # Also where it had no tone.
        return tones, _named(labels, self._problems.names)

    def _questions(self, asked: Asked) -> pa.StringArray:
        """The model's only text column goes unnamed."""
        names = [None if question.name in self._lone_question else question.name for question in asked.questions]
        return pa.array([None, *names], pa.string()).take(asked.numbers + 1)

    def _aspects(self, reviews: pa.Table, clauses: Clauses) -> pa.ListArray:
        """A sentence's aspect goes to the clauses that hold its keywords, or to all if none does."""
        of_sentences = lengths_and_values(reviews["sentence_aspects"])[1].to_numpy()
        found = _any_by(self._word_bits(clauses.words), clauses.words.owners, len(clauses.texts))
        anywhere = _any_by(found, clauses.sentences, len(of_sentences))
        bits = of_sentences[clauses.sentences] & (found | ~anywhere[clauses.sentences])
        return _named(bits[:, None] >> np.arange(len(self._names), dtype=np.int32) & 1 > 0, self._names)

    def _word_bits(self, words: Words) -> NDArray[np.int32]:
        return np.array([self._keyword_bits.get(word, 0) for word in words.types], np.int32)[words.ids]


def review_numbers(rows: pa.Table) -> Int64Array:
    """[rows]: each one's review, counted from 0."""
    return np.cumsum((rows["sentence"].to_numpy() == 0) & (rows["offset"].to_numpy() == 0)) - 1


def _vectors(embedder: Embedder, texts: list[str], words: Words) -> Float32Array:
    """A student takes the words that tone needs too, and so spares a second tokenising."""
    if isinstance(embedder, Student):
        return embedder.embed_hashed(Hashed.of_words(words.types, words.ids, offsets_of(words.lengths)))
    return embedder.embed(texts)


def _named(has_name: BoolArray, names: list[str]) -> pa.ListArray:
    """[clauses, names] -> each clause's names."""
    return nest(offsets_of(has_name.sum(axis=1)), pa.array(names, pa.string()).take(has_name.nonzero()[1]))


def _any_by(bits: NDArray[np.int32], owners: Int64Array, count: int) -> NDArray[np.int32]:
    found, hits = np.zeros(count, np.int32), np.flatnonzero(bits)
    np.bitwise_or.at(found, owners[hits], bits[hits])
    return found


def _keyword_bits(folder: ModelFolder) -> dict[str, int]:
    """By each form of each keyword. A phrase goes by its rarest word."""
    tokens = {stem: token for token, stem in enumerate(folder.vocabulary["stem"].to_pylist())}
    bits: dict[str, int] = {}
    for bit, keywords in enumerate(folder.aspects["aspects"].values()):
        for keyword in keywords:
            known = [tokens[stem] for stem in keyword["stems"] if stem in tokens]
            for form in folder.vocabulary["forms"][max(known)].as_py() if known else ():
                bits[form] = bits.get(form, 0) | 1 << bit
    return bits
