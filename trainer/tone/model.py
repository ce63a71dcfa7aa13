"""A clause's tone: the lexicon's, the word weights' and a pretrained model's, added up. No rating is read here."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from trainer.data.text import Floats
from trainer.folder.reading import TONE_FILE, ModelFolder
from trainer.tone import lexicon
from trainer.tone.clauses import Clauses
from trainer.tone.weights import WordWeights

if TYPE_CHECKING:
    from trainer.tone.classifier import Classifier

_LEXICON, _PRETRAINED = 1.1, 3.0  # Beside the word weights' 1.
_POLITENESS = 0.3  # Complaints are worded more mildly than praise, so the divide lies this far into praise.
_FACT, _PLAIN = 0.12, 2.5  # With no opinion word, a tone keeps this share, unless its logit is beyond that.
_SURE = 2.8  # The same with a pretrained model. It only met whole reviews, and takes a bare fact for a curt complaint.
_FULL = 1.4  # The logit of a tone of 0.76.
_FAINT = 1.0  # Moving the divide makes faint complaints of many other things, so under this logit they fade.
_CONTEXT, _MIDDLING = 2.0, 0.3  # The power of a review's verdict over its clauses, and the verdict that has none.
_VERDICT_GAIN = 1.6  # From the sum of a review's tones, over the root of their number, to its verdict.
_UNTOLD = 0.5  # The evidence of an opinion in a language that the lexicon lacks.


@dataclass(frozen=True)
class ToneModel:
    languages: dict[str, list[str] | None]  # Those that each part knows; None is any.
    weights: WordWeights | None = None
    classifier: "Classifier | None" = None

    @classmethod
    def restore(cls, folder: ModelFolder, classifier: "Classifier | None" = None) -> Self:
        if folder.has_pretrained and not classifier:
            from trainer.tone.classifier import Classifier  # Late: without one, tone needs no PyTorch.

            classifier = Classifier.restore(folder)
        weights = WordWeights.restore(folder.read_table(TONE_FILE)) if TONE_FILE in folder.files else None
        return cls(folder.tone["languages"], weights, classifier)

    def of(self, clauses: Clauses) -> Floats:
        """[clauses], from -1 to 1. NaN where no part knows the language."""
        by_lexicon, by_weights, by_pretrained = (
            self._knows(part, clauses) for part in ("lexicon", "weights", "pretrained")
        )
        opinions = lexicon.opinions(clauses.words)
        evidence = np.where(by_lexicon, (2 * opinions.strength).clip(max=1), _UNTOLD)
        logits = _LEXICON * opinions.polarity * by_lexicon
        least = np.where(by_lexicon & opinions.only_denies_faults, logits / 2, -np.inf)
        if self.weights:
            logits = logits + self.weights.scores(clauses) * by_weights * np.where(by_lexicon, 1, 2)
        if self.classifier:
            rows = np.flatnonzero(by_pretrained)
            logits[rows] += _PRETRAINED * self.classifier.verdicts(clauses.texts.take(rows).to_pylist())
        logits = np.maximum(logits - _POLITENESS * np.where(by_weights | by_pretrained, 1, evidence), least)
        beyond = np.where(by_pretrained & by_lexicon, (logits / _SURE) ** 8, (logits / _PLAIN) ** 4)
        doubt = (1 - evidence) * (1 - _FACT) * np.exp(-beyond)
        tones = np.tanh(logits / _FULL) * (1 - doubt) * np.where(logits < 0, -np.expm1(-((logits / _FAINT) ** 2)), 1)
        tones = _in_context(tones, evidence, clauses, self._verdicts(tones, clauses, by_pretrained))
        return np.where(by_lexicon | by_weights | by_pretrained, tones, np.nan).astype(np.float32)

    def _verdicts(self, tones: np.ndarray, clauses: Clauses, by_pretrained: NDArray[np.bool_]) -> np.ndarray:
        """[reviews], from -1 to 1: the pretrained model's on the whole text, or else what the clauses add up to."""
        verdicts: np.ndarray = np.tanh(
            _VERDICT_GAIN * np.bincount(clauses.reviews, tones) / np.bincount(clauses.reviews) ** 0.5
        )
        if self.classifier:
            rows = np.unique(clauses.reviews[by_pretrained])
            texts = [" ".join(own) for own in clauses.sentence_lists.take(rows).to_pylist()]
            verdicts[rows] = self.classifier.verdicts(texts)
        return verdicts

    def _knows(self, part: str, clauses: Clauses) -> NDArray[np.bool_]:
        known = self.languages.get(part, [])
        return np.ones(len(clauses.languages), np.bool_) if known is None else np.isin(clauses.languages, known)


def _in_context(tones: np.ndarray, evidence: np.ndarray, clauses: Clauses, verdicts: np.ndarray) -> np.ndarray:
    """A complaint is milder in a glowing review, and harsher in a scathing one. No tone changes its sign."""
    lengths = clauses.words.lengths + 1
    rest = 1 - lengths / np.bincount(clauses.reviews, lengths)[clauses.reviews]  # The others' share of its review.
    agreement = _CONTEXT * rest * np.sign(tones) * (verdicts[clauses.reviews] - _MIDDLING)
    gain = np.exp(np.minimum(agreement, agreement * np.maximum(evidence, np.abs(tones))))  # A plain fact stays one.
    scaled: np.ndarray = np.tanh(np.arctanh(tones.clip(-0.999, 0.999)) * gain)
    return scaled
