"""Sentence rows: one for each clause of a review, with its aspects (topics), problems and tone.

`run`, `score`, `Predictor` and the report all get them here. A set of aspects is kept as the bits of one integer. A
tone runs from -1 to 1: from NEUTRAL up it is praise, and from -NEUTRAL down a complaint. In a survey, each column of
text is a *question*, and `Asked` says which one each clause answers.
"""

from collections.abc import Iterable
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

        Give `remembers` for the model's own dataset. The encoder then looks up the vectors that the model has stored,
        and a language model's labels take the place of the classifier's in the reviews that it read.
        """
        self._folder, self._embedder = folder, stored_embedder(folder, remembers=remembers)
        self._tone = ToneModel.restore(folder, self._embedder, classifier)
        self._problems = ProblemClassifier.restore(folder.read_opinions) if folder.has_problems else None
        self._llm_labels = StandingLabels.of(folder) if remembers else None
        self._names = folder.aspect_names
        self._keyword_bits = _keyword_bits(folder)
        self._leanings = stored_leanings(folder.tone)  # By question: whether it asks for complaints or for praise.
        self._lone_question = _lone_question_names(folder, self._leanings)

    def of(self, reviews: pa.Table) -> pa.Table:
        """Turn rows of `tables.REVIEWS` into `tables.SENTENCES`, in reading order. The rating is only copied."""
        starts = range(0, max(len(reviews), 1), _REVIEWS_AT_ONCE)  # With no reviews, one part still gives the columns.
        return pa.concat_tables(self._rows(reviews.slice(start, _REVIEWS_AT_ONCE)) for start in starts)

    def _rows(self, reviews: pa.Table) -> pa.Table:
        """As `of`, for few enough reviews to embed at once."""
        clauses = Clauses.of(reviews, self._folder.languages)
        asked = Asked.of(reviews, clauses.sentences)
        tones, problems = self._opinions(clauses, asked)
        # A score is the tone, from -1 to 1, stretched over the rating scale.
        low, *_, high = self._folder.scale.values or (np.nan, np.nan)
        scores = low + (high - low) * (tones.astype(np.float64) + 1) / 2
        copied = ("review_id", "item_id", "date", "rating")
        copies = reviews.select([*copied, *tables.kept_columns(reviews)]).take(clauses.reviews)
        columns = {
            **{name: copies[name] for name in copied},
            "sentence": clauses.numbers,
            "offset": clauses.offsets,
            "text": clauses.texts,
            "aspects": self._aspects(reviews, clauses),
            "problems": problems,
            "question": self._questions(asked),
            "tone": pa.array(tones, from_pandas=True),  # NaN becomes null.
            "score": pa.array(scores, from_pandas=True),
        }
        return tables.with_kept_columns(pa.table(columns, schema=tables.SENTENCES), copies)

    def _opinions(self, clauses: Clauses, asked: Asked) -> tuple[Float32Array, pa.ListArray]:
        """Return each clause's tone, from -1 to 1 or NaN, and the names of its problems. One embedding serves both."""
        if not (self._embedder and self._problems):
            no_problems = _names_by_row(np.zeros((len(clauses.texts), 0), np.bool_), [])
            return self._tone.of_answers(clauses, asked, self._leanings), no_problems
        texts = clauses.texts.to_pylist()
        vectors = _vectors(self._embedder, texts, clauses.words)
        kinds = self._embedder.kinds.probabilities(vectors)  # That each is a complaint, a fact, praise and so on.
        tones = self._tone.of_answers(clauses, asked, self._leanings, kinds)
        labels = self._problems.label(texts, vectors, tones)
        # A clause with a problem is no praise. Only a classifier that a language model taught finds one in praise.
        tones[labels.any(axis=1) & (tones >= NEUTRAL)] = 0
        if self._llm_labels:
            llm_found_problem = self._llm_labels.overrule(clauses, labels)  # It changes `labels` in place.
            has_complaining_tone = tones <= -NEUTRAL  # False for NaN.
            tones[llm_found_problem & ~has_complaining_tone] = _PLAIN_COMPLAINT
        return tones, _names_by_row(labels, self._problems.names)

    def _questions(self, asked: Asked) -> pa.StringArray:
        """Return the name of the question that each clause answers. It is null for the model's only text column."""
        names = [None if question.name in self._lone_question else question.name for question in asked.questions]
        return pa.array([None, *names], pa.string()).take(asked.numbers + 1)  # NO_QUESTION is -1.

    def _aspects(self, reviews: pa.Table, clauses: Clauses) -> pa.ListArray:
        """Return the names of each clause's aspects. Preprocessing found those of whole sentences.

        A sentence's aspect goes to the clauses that hold its keywords, or to all of them if none does.
        """
        sentence_bits = lengths_and_values(reviews["sentence_aspects"])[1].to_numpy()  # [sentences]
        clause_of_word = clauses.words.owners
        in_clause = _union_by(self._word_bits(clauses.words), clause_of_word, len(clauses.texts))  # [clauses]
        in_any_clause = _union_by(in_clause, clauses.sentences, len(sentence_bits))  # [sentences]
        in_no_clause = ~in_any_clause[clauses.sentences]  # [clauses]: the aspects with no keyword in its sentence
        bits = sentence_bits[clauses.sentences] & (in_clause | in_no_clause)
        has_aspect = ((bits[:, None] >> np.arange(len(self._names), dtype=np.int32)) & 1) > 0  # [clauses, aspects]
        return _names_by_row(has_aspect, self._names)

    def _word_bits(self, words: Words) -> NDArray[np.int32]:
        """Return, for each word of the clauses, the aspects that it is a keyword of."""
        return np.array([self._keyword_bits.get(word, 0) for word in words.types], np.int32)[words.ids]


def review_numbers(rows: pa.Table) -> Int64Array:
    """Return the review of each sentence row, counted from 0. A review starts at offset 0 of sentence 0."""
    return np.cumsum((rows["sentence"].to_numpy() == 0) & (rows["offset"].to_numpy() == 0)) - 1


def _lone_question_names(folder: ModelFolder, fitted_questions: Iterable[str]) -> set[str]:
    """If the model was trained on one column of text, return the names that it goes by. Otherwise return none."""
    layouts = folder.manifest["layouts"]  # For each header of its training files, which columns held which field.
    text_columns = {name for layout in layouts for name in layout["columns"].get("text", ())}
    return {*text_columns, *fitted_questions} if len(text_columns) == 1 else set()


def _vectors(embedder: Embedder, texts: list[str], words: Words) -> Float32Array:
    """Embed the texts. A student takes the `words` that tone needs too, and so spares a second tokenising."""
    if isinstance(embedder, Student):
        return embedder.embed_hashed(Hashed.of_words(words.types, words.ids, offsets_of(words.lengths)))
    return embedder.embed(texts)


def _names_by_row(has_name: BoolArray, names: list[str]) -> pa.ListArray:
    """Turn a mask, [clauses, names], into each clause's list of names."""
    return nest(offsets_of(has_name.sum(axis=1)), pa.array(names, pa.string()).take(has_name.nonzero()[1]))


def _union_by(bits: NDArray[np.int32], owners: Int64Array, count: int) -> NDArray[np.int32]:
    """Return the bitwise or of the `bits` of each of `count` groups. `owners` has the group of each entry."""
    found, hits = np.zeros(count, np.int32), np.flatnonzero(bits)
    np.bitwise_or.at(found, owners[hits], bits[hits])
    return found


def _keyword_bits(folder: ModelFolder) -> dict[str, int]:
    """Return, for each spelling of each keyword, the aspects that it is a keyword of.

    The vocabulary has a row for each stem, the commonest first, with its spellings as "forms". A keyword of several
    words goes by its rarest.
    """
    row_of_stem = {stem: row for row, stem in enumerate(folder.vocabulary["stem"].to_pylist())}
    keywords_by_aspect = folder.aspects["aspects"]
    bits: dict[str, int] = {}
    for aspect_number, keywords in enumerate(keywords_by_aspect.values()):
        for keyword in keywords:
            rows = [row_of_stem[stem] for stem in keyword["stems"] if stem in row_of_stem]
            if not rows:
                continue
            rarest = max(rows)
            for spelling in folder.vocabulary["forms"][rarest].as_py():
                bits[spelling] = bits.get(spelling, 0) | (1 << aspect_number)
    return bits
