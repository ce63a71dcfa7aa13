"""Fits trainer/tone/coefficients.json. Run it again when the adapter, the student or a feature changes.

    python -m benchmarks.tone_tuning --corpora DIR --work DIR

It reads the tuning half of the labelled sentences, and some of the written ones, with each set of sources that a MODEL
may have. The loss is ordinal, with its cuts at the edges of the neutral band, so the band keeps its meaning in all.
--work keeps what is slow to make. Empty its folder `encoder` after a change of the adapter or the student.
"""

import argparse
import itertools
import json
import pickle
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks.corpora import add_corpora_flag, preprocess
from benchmarks.labelled_sentences import Labelled
from pipelines.text.detection import detect
from schemas.dataset import Dataset
from schemas.tables import NEUTRAL
from trainer.opinions.adapter.written_text import read_written_text
from trainer.opinions.encoder import Encoder
from trainer.opinions.reading import read_pool
from trainer.opinions.sample import POOL_CLAUSES, Pool
from trainer.tone import classifier, combination, evidence, pretrained
from trainer.tone.clauses import COLUMNS, Clauses
from trainer.tone.evidence import Evidence
from trainer.tone.fitting import fit_weights

# The loss's own settings, chosen on the tuning half.
EDGE_SHARPNESS, ZERO_SHARPNESS = 8, 20  # Of the sigmoids that stand for the cuts at the band's edges, and at 0.
# What each label weighs at the edges. Where no opinion was marked there is often praise, but seldom a complaint.
SHARES = {"positive": 0.55, "negative": 0.5, "neutral": 0.3, "none": 0.05}
ENOUGH_SENTENCES = 100  # Fewer neutral ones weigh less.
FLOOR = 0.05  # Added to each probability, so that irony and wrong labels do not pull the fit.
SCALE_WEIGHT = 0.3  # Of the squared distance from 1 or -1. Without it, all tones huddle just outside the band.
PENALTY = 1e-4

WRITTEN_TONES = {
    **dict.fromkeys(["praise", "vague_praise"], "positive"),
    **dict.fromkeys(["complaint", "vague_complaint", "request"], "negative"),
    "fact": "neutral",
}
SENTENCES = {"hotels": 2500, "restaurants": 1500, "laptops": 800, "courses": 800, "dining": 700}  # At most.
WRITTEN_PER_KIND, EMOJI_FACTS, CLASSIFIER_SENTENCES, FEW_REVIEWS = 300, 30, 400, 300

# The sets of sources that are tuned. The lexicon is left out of some, to stand for other languages.
ENGLISH_SOURCES = {  # With their weights in the loss. The first three are those of default runs.
    **{"lexicon student weights": 3.0, "lexicon encoder": 1.5, "lexicon encoder few_weights": 1.0},
    **{"lexicon": 1.0, "lexicon weights": 1.5, "lexicon few_weights": 0.5, "lexicon student": 0.7},
    **{"weights": 0.3, "student": 0.3, "student weights": 0.3},
}
CLASSIFIER_SOURCES = ["lexicon classifier", "lexicon classifier few_weights", "lexicon classifier encoder"]


@dataclass(frozen=True)
class Case:
    """Some sentences, as one set of sources reads them."""

    name: str
    labelled: Labelled
    clauses: Clauses
    sources: dict[str, Evidence]
    weight: float = 1.0

    def tones(self, coefficients: combination.Coefficients) -> np.ndarray:
        return np.nan_to_num(combination.combine(self.sources, self.clauses.reviews, coefficients))

    def loss(self, coefficients: combination.Coefficients) -> float:
        sentences = self.clauses.sentences
        means = np.bincount(sentences, self.tones(coefficients)) / np.bincount(sentences)
        praise, complaints, facts, unmarked = (means[rows] for rows in self._rows)
        in_band = expit(EDGE_SHARPNESS * (NEUTRAL - facts)) - expit(EDGE_SHARPNESS * (-NEUTRAL - facts))
        at_edges = (
            SHARES["positive"] * _log_loss(expit(EDGE_SHARPNESS * (praise - NEUTRAL)))
            + SHARES["negative"] * _log_loss(expit(EDGE_SHARPNESS * (-complaints - NEUTRAL)))
            + SHARES["neutral"] * _log_loss(in_band) * min(len(facts) / ENOUGH_SENTENCES, 1)
            + SHARES["none"] * _log_loss(expit(EDGE_SHARPNESS * (unmarked + NEUTRAL)))
        )
        at_zero = (_log_loss(expit(ZERO_SHARPNESS * praise)) + _log_loss(expit(-ZERO_SHARPNESS * complaints))) / 2
        if self.clauses.numbers.any():  # In whole reviews. The context turns no sign, so the cut at 0 must not tune it.
            at_zero = 0.0
        off_scale = ((praise - 1) ** 2).mean() + ((complaints + 1) ** 2).mean()
        return at_edges + at_zero + SCALE_WEIGHT * float(off_scale) / 2

    @cached_property
    def _rows(self) -> list[np.ndarray]:
        """A mixed sentence is only context."""
        return [np.flatnonzero(self.labelled.tones == tone) for tone in SHARES]


class Readers:
    """The sources, as runs on the hotels would make them."""

    def __init__(self, corpora: Path, work: Path) -> None:
        self.corpora, self.work = corpora, work

    def case(self, name: str, labelled: Labelled, clauses: Clauses, sources: str, weight: float = 1.0) -> Case:
        found = {source.split("_")[-1]: self._evidence(source, clauses) for source in sources.split()}
        found["emoji"] = evidence.of_emoji(clauses, np.ones(len(clauses.texts), np.bool_))
        return Case(f"{name}: {sources}", labelled, clauses, found, weight)

    def _evidence(self, source: str, clauses: Clauses) -> Evidence:
        texts, everywhere = clauses.texts.to_pylist(), np.ones(len(clauses.texts), np.bool_)
        if source == "lexicon":
            return evidence.of_lexicon(clauses, clauses.languages == "en")
        if source == "encoder":
            return evidence.of_kinds(self._each_kept("encoder/kinds", texts, self._kinds))
        if source == "student":
            student = self._kept("encoder/student", self._teach)
            return evidence.of_kinds(student.kinds.probabilities(student.embed(texts)))
        if source == "classifier":
            return evidence.of_scores(clauses, self._each_kept("polarities", texts, _polarities), everywhere)
        corpus = "takeaway_zh" if source == "takeaway_weights" else "hotels"
        count = FEW_REVIEWS if source == "few_weights" else None
        weights = self._kept(source, lambda: fit_weights(self._dataset(corpus, count), {"any": None})[0])
        return evidence.of_scores(clauses, weights.scores(clauses), everywhere)

    def _kinds(self, texts: list[str]) -> np.ndarray:
        return self._encoder.kinds.probabilities(self._encoder.embed(texts))

    @cached_property
    def _encoder(self) -> Encoder:
        return Encoder.fetch()

    def _teach(self) -> Any:
        clauses = Clauses.of(pa.concat_tables(self._dataset("hotels").reviews("train", COLUMNS)), ["en"])
        rows = np.arange(POOL_CLAUSES)
        reviews = clauses.reviews[rows]
        pool = Pool(clauses.texts.take(rows).to_pylist(), reviews, reviews, clauses.languages[rows])
        return read_pool(pool, self._encoder, is_whole=False).embedder

    def _dataset(self, corpus: str, count: int | None = None) -> Dataset:
        folder = self.work / f"{corpus}-{count or 'all'}"
        if not folder.exists():
            reviews = pq.read_table(self.corpora / f"{corpus}.parquet", columns=["text", "rating"])
            reviews = reviews.take(np.random.default_rng(0).permutation(len(reviews))[:count])
            pq.write_table(reviews, self.work / "input.parquet")
            preprocess(self.work / "input.parquet", folder, "--aspects", "hotel", "--expansion", "none")
        return Dataset(str(folder))

    def _kept(self, name: str, make: Callable[[], Any]) -> Any:
        path = self.work / f"{name}.pickle"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(pickle.dumps(make()))
        return pickle.loads(path.read_bytes())

    def _each_kept(self, name: str, texts: list[str], read: Callable[[list[str]], np.ndarray]) -> np.ndarray:
        kept = self._kept(name, dict)
        if unread := [text for text in dict.fromkeys(texts) if text not in kept]:
            kept |= zip(unread, read(unread), strict=True)
            (self.work / f"{name}.pickle").write_bytes(pickle.dumps(kept))
        return np.array([kept[text] for text in texts])


def _log_loss(probabilities: np.ndarray) -> float:
    return -float(np.log(FLOOR + probabilities).sum()) / max(len(probabilities), 1)


def _polarities(texts: list[str]) -> np.ndarray:
    return classifier.load(pretrained.DEFAULT, may_round=True, device=torch.device("cpu")).polarities(texts)


def clauses_of(labelled: Labelled, language: str = "en", *, in_reviews: bool = False) -> Clauses:
    """Each sentence as a review of its own, or `in_reviews` with the others of its review."""
    is_first = np.diff(labelled.reviews, prepend=-1) != 0 if in_reviews else np.ones(len(labelled.texts), np.bool_)
    sentences = pa.ListArray.from_arrays(np.append(np.flatnonzero(is_first), len(is_first)), labelled.texts)
    return Clauses.of(pa.table({"sentences": sentences, "language": [language] * len(sentences)}), [language])


def written_sentences() -> Labelled:
    """English ones. The public sentences have few wishes and few plain facts."""
    by_kind = read_written_text().sentences_by_kind()
    rows = []
    for kind, tone in WRITTEN_TONES.items():
        english = [text for text in by_kind[kind] if text.isascii() and detect(text) in ("en", None)]
        rows += [(text, tone) for text in english[:WRITTEN_PER_KIND]]
    return _labelled(rows)


def with_emoji(written: Labelled) -> Labelled:
    """Emoji alone and after a fact, and those facts. The public sentences have none."""
    facts = [text for text, tone in zip(written.texts, written.tones, strict=True) if tone == "neutral"][:EMOJI_FACTS]
    rows = [(fact, "neutral") for fact in facts]
    for tone, signs in {"positive": "👍😍❤🎉😊", "negative": "👎😡🤮😞🙄"}.items():
        rows += [(sign, tone) for sign in signs]
        rows += [(f"{fact} {sign}", tone) for fact, sign in zip(facts, itertools.cycle(signs))]
    return _labelled(rows)


def _labelled(rows: list[tuple[str, str]]) -> Labelled:
    return Labelled([text for text, _ in rows], np.array([tone for _, tone in rows]), np.arange(len(rows)))


def cases(readers: Readers) -> Iterator[Case]:
    for domain in ("hotels", "restaurants", "laptops", "courses"):
        labelled = Labelled.read(readers.corpora, domain, tuning=True).first(SENTENCES[domain])
        is_foreign_domain = domain in ("laptops", "courses")  # To the hotels' word weights and student.
        clauses = clauses_of(labelled)
        for sources, weight in ENGLISH_SOURCES.items():
            if not is_foreign_domain or sources in ("lexicon", "lexicon encoder"):
                yield readers.case(domain, labelled, clauses, sources, weight)
        if domain != "restaurants":  # Their sentences come with no reviews.
            in_reviews = clauses_of(labelled, in_reviews=True)
            for sources in ("lexicon weights", "lexicon encoder"):
                yield readers.case(f"{domain} in reviews", labelled, in_reviews, sources, 0.5)
        if not is_foreign_domain:
            few = labelled.first(CLASSIFIER_SENTENCES)
            for sources in CLASSIFIER_SOURCES:
                yield readers.case(domain, few, clauses_of(few), sources, 0.3)
    for code in ("de", "es", "zh", "ja"):
        labelled = Labelled.read(readers.corpora, "dining", code, tuning=True).first(SENTENCES["dining"])
        yield readers.case(f"dining {code}", labelled, clauses_of(labelled, code), "encoder")
        if code == "de":
            few = labelled.first(CLASSIFIER_SENTENCES)
            yield readers.case("dining de", few, clauses_of(few, code), "classifier", 0.3)
        if code == "zh":
            for sources in ("takeaway_weights", "takeaway_weights encoder"):
                yield readers.case("dining zh", labelled, clauses_of(labelled, code), sources, 0.5)
    written = written_sentences()
    for sources in ("lexicon", "lexicon weights", "lexicon student weights"):  # The encoder was tuned on these.
        yield readers.case("written", written, clauses_of(written), sources, 0.5)
    emoji = with_emoji(written)
    for sources in ("lexicon", "lexicon encoder", "lexicon student weights"):
        yield readers.case("emoji", emoji, clauses_of(emoji), sources, 0.5)


def fit(cases: list[Case]) -> dict[str, float]:
    asked: dict[str, float] = defaultdict(float)  # It collects the names.
    for case in cases:
        case.tones(asked)
    names, total_weight = sorted(asked), sum(case.weight for case in cases)

    def loss(values: np.ndarray) -> float:
        coefficients = dict(zip(names, values.tolist(), strict=True))
        mean_loss = sum(case.weight * case.loss(coefficients) for case in cases) / total_weight
        return mean_loss + PENALTY * float(values @ values)

    start = np.array([combination.fitted_coefficients().get(name, 0.1) for name in names])
    found = minimize(loss, start, method="L-BFGS-B", options={"maxiter": 50, "ftol": 1e-6, "maxcor": 30, "eps": 1e-6})
    return dict(zip(names, found.x.round(3).tolist(), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_corpora_flag(parser)
    parser.add_argument("--work", type=Path, required=True)
    flags = parser.parse_args()
    flags.work.mkdir(parents=True, exist_ok=True)
    tuned_on = list(cases(Readers(flags.corpora, flags.work)))
    coefficients = fit(tuned_on)
    path = Path(combination.__file__).with_name(combination.COEFFICIENTS_FILE)
    path.write_text(json.dumps(coefficients, indent=2) + "\n")
    for case in tuned_on:
        figures = case.labelled.figures(case.tones(coefficients), case.clauses.sentences)
        print(f"{case.name:50}", *(f"{name} {value:.3g}" for name, value in figures.items()), sep=" | ")


if __name__ == "__main__":
    main()
