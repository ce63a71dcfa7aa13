"""A clause's tone, from -1 for a complaint to 1 for praise, from whichever sources a MODEL has. No rating is read.

The sources are an English lexicon, word weights learnt from ratings, an embedder, a pretrained sentiment classifier,
and emoji. `kinds` are the embedder's probabilities that a clause is a complaint, a fact, praise and so on.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
import pyarrow as pa

from schemas.arrays import BoolArray, Float32Array
from trainer.folder.reading import TONE_FILE, ModelFolder
from trainer.opinions.embedder import Embedder
from trainer.opinions.student import Student
from trainer.tone import evidence
from trainer.tone.clauses import Clauses
from trainer.tone.combination import combine, fitted_coefficients
from trainer.tone.evidence import Evidence
from trainer.tone.questions import Asked, Leaning, leaned
from trainer.tone.weights import WordWeights

if TYPE_CHECKING:
    from trainer.tone.classifier import Classifier


@dataclass(frozen=True)
class ToneModel:
    languages: dict[str, list[str] | None]  # Those that "lexicon", "weights" and "pretrained" know; None is any.
    weights: WordWeights | None = None
    embedder: Embedder | None = None  # It reads every clause.
    classifier: "Classifier | None" = None

    @classmethod
    def restore(
        cls, folder: ModelFolder, embedder: Embedder | None = None, classifier: "Classifier | None" = None
    ) -> Self:
        """Load a model's tone. `embedder` and `classifier` are the folder's, if the caller has loaded them.

        A classifier that serves only the ratings is left out.
        """
        languages = folder.tone["languages"]
        if "pretrained" not in languages:
            classifier = None
        elif not classifier:
            from trainer.tone.classifier import Classifier  # Late: without one, tone needs no PyTorch.

            classifier = Classifier.restore(folder)
        weights = WordWeights.restore(folder.read_table(TONE_FILE)) if TONE_FILE in folder.files else None
        return cls(languages, weights, embedder, classifier)

    def of(self, clauses: Clauses, vectors: Float32Array | None = None) -> Float32Array:
        """Return each clause's tone, or NaN where no source knows its language.

        `vectors` are the embedder's for `clauses.texts`, if the caller has them.
        """
        return _combined(self.evidence(clauses, self.kinds_of(clauses, vectors)), clauses)

    def of_answers(
        self, clauses: Clauses, asked: Asked, leanings: Mapping[str, Leaning], kinds: Float32Array | None = None
    ) -> Float32Array:
        """As `of`, but a clause that answers a question such as "What should we improve?" takes that one's side."""
        if kinds is None:
            kinds = self.kinds_of(clauses)
        return leaned(_combined(self.evidence(clauses, kinds), clauses), clauses, asked, leanings, kinds)

    def kinds_of(self, clauses: Clauses, vectors: Float32Array | None = None) -> Float32Array | None:
        """Return [clauses, KINDS], or None without an embedder. `vectors` are its embeddings, if they are at hand."""
        if not self.embedder:
            return None
        if vectors is None:
            vectors = self.embedder.embed(clauses.texts.to_pylist())
        return self.embedder.kinds.probabilities(vectors)

    def evidence(self, clauses: Clauses, kinds: Float32Array | None) -> dict[str, Evidence]:
        """Return what each source says of the clauses, under the name that its coefficients have."""
        sources = {"lexicon": evidence.of_lexicon(clauses, self._knows("lexicon", clauses))}
        if self.weights:
            sources["weights"] = evidence.of_scores(
                clauses, self.weights.scores(clauses), self._knows("weights", clauses)
            )
        if kinds is not None:
            sources["student" if isinstance(self.embedder, Student) else "encoder"] = evidence.of_kinds(kinds)
        if self.classifier:
            is_known, scores = self._knows("pretrained", clauses), np.zeros(len(clauses.texts))
            scores[is_known] = self.classifier.polarities(clauses.texts.filter(is_known).to_pylist())
            sources["classifier"] = evidence.of_scores(clauses, scores, is_known)
        # Emoji come last, as they count only in a clause that another source reads, or that has no letters.
        is_read = np.any([source.is_present for source in sources.values()], axis=0)
        return sources | {"emoji": evidence.of_emoji(clauses, is_read)}

    def _knows(self, source: str, clauses: Clauses) -> BoolArray:
        """Return whether the source knows each clause's language."""
        known = self.languages.get(source, [])
        return np.ones(len(clauses.languages), np.bool_) if known is None else np.isin(clauses.languages, known)


@dataclass(frozen=True)
class QuickTone:
    """A fitted tone without its pretrained classifier, which is too slow to be asked while problems are looked for."""

    model: ToneModel
    leanings: Mapping[str, Leaning]

    def of(self, reviews: pa.Table, clauses: Clauses, kinds: Float32Array | None) -> Float32Array:
        """Return the tone of each of the `clauses`, which were cut from the `reviews`."""
        return self.model.of_answers(clauses, Asked.of(reviews, clauses.sentences), self.leanings, kinds)


def _combined(sources: dict[str, Evidence], clauses: Clauses) -> Float32Array:
    return combine(sources, clauses.reviews, fitted_coefficients()).astype(np.float32)
