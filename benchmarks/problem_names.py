"""Fits the coefficients of trainer/opinions/true_names.py, and measures how true the chosen names are.

`list` writes each dataset's leading problems, with their candidate names and a few clauses, to NAME.txt. A judge then
writes NAME.out, with a line for each problem: "apps/0 A2:1,2,5 B0:" gives each candidate's clarity, from 0 to 2, and
the clauses that it is true of. `fit` reads those.
"""

import json
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from string import ascii_uppercase
from typing import get_args

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from schemas.arrays import Float64Array
from schemas.cli import Parser, exit_status
from schemas.dataset import Dataset
from trainer.labelling.embeddings import embed_pool
from trainer.labelling.pool import DatasetPool, quick_tone
from trainer.opinions.catalogue import shipped_catalogue
from trainer.opinions.classifier_fitting import uncorrected_classifier
from trainer.opinions.complaints import Complaints
from trainer.opinions.discovery import discover
from trainer.opinions.encoder import Encoder
from trainer.opinions.sample import Sample
from trainer.opinions.true_names import Features, Kind, NameJudge, merit
from trainer.tone.fitting import fit_tone

PROBLEMS_LISTED, CLAUSES_LISTED, FEWEST_CLAUSES = 16, 12, 8
INVERSE_PENALTY = 0.5  # Of the logistic regression, in which each judged clause is a row.


@dataclass(frozen=True)
class Judged:
    """A candidate name for a problem."""

    dataset: str
    problem: str
    kind: Kind
    is_broad: bool
    features: Features
    clauses: int
    true_share: float  # 0 for a name that the judge could make no sense of.


def write_listing(name: str, dataset: Dataset, folder: Path) -> None:
    encoder, random = Encoder.fetch(), np.random.default_rng(0)
    sample = _sample_of(dataset, encoder)
    complaints = Complaints.of(sample, encoder.kinds)
    problems = [found.problem for found in discover(sample, encoder)]
    classifier = uncorrected_classifier(problems, complaints, sample, encoder)
    labels = classifier.label(sample.texts, sample.vectors, sample.tones)
    judge = NameJudge(sample, complaints, encoder, shipped_catalogue())
    lines, listed = [], {}
    for number, problem in enumerate(problems[:PROBLEMS_LISTED]):
        rows = np.flatnonzero(labels[:, number])
        if len(rows) < FEWEST_CLAUSES:
            continue
        ranked = judge.candidates(rows, problem.name, judge.subjects.of(rows))
        candidates = [ranked[place] for place in random.permutation(len(ranked))]
        shown = random.permutation(rows)[:CLAUSES_LISTED]
        lines.append(f"## {name}/{number}")
        lines += [f"{letter}. {one.text}" for letter, one in zip(ascii_uppercase, candidates, strict=False)]
        lines += [f"{place}) {sample.texts[row]}" for place, row in enumerate(shown, 1)]
        described = [(one.kind, one.is_broad, list(map(float, one.features))) for one in candidates]
        listed[f"{name}/{number}"] = {"clauses": len(shown), "candidates": described}
    (folder / f"{name}.txt").write_text("\n".join(lines) + "\n", "utf-8")
    (folder / f"{name}.json").write_text(json.dumps(listed), "utf-8")


def _sample_of(dataset: Dataset, encoder: Encoder) -> Sample:
    drawn = DatasetPool.draw(dataset)
    embedded = embed_pool(drawn, "auto", encoder, earlier=None)
    tone = fit_tone(dataset, embedder=embedded.embedder, classifier=None, learns=True)
    tones = quick_tone(tone, embedded.embedder).of(drawn.reviews, drawn.clauses, embedded.kinds)
    return replace(embedded.sample, tones=tones[embedded.sample.rows])


def read_judged(folder: Path) -> Iterator[Judged]:
    for path in sorted(folder.glob("*.out")):
        listed = json.loads(path.with_suffix(".json").read_text("utf-8"))
        for line in path.read_text("utf-8").splitlines():
            problem, _, answers = line.partition(" ")
            clauses = listed[problem]["clauses"]
            for letter, clarity, numbers in re.findall(r"([A-Z])([012]):([\d,]*)", answers):
                kind, is_broad, features = listed[problem]["candidates"][ascii_uppercase.index(letter)]
                true_share = len(re.findall(r"\d+", numbers)) / clauses if clarity != "0" else 0.0
                yield Judged(path.stem, problem, kind, is_broad, Features(*features), clauses, true_share)


def fit(judged: Sequence[Judged]) -> dict[Kind, Float64Array]:
    """Each candidate is one positive and one negative row, weighted by the clauses that it is and is not true of."""
    coefficients = {}
    for kind in get_args(Kind):
        of_kind = [one for one in judged if one.kind == kind]
        features = np.array([one.features[1:] for one in of_kind])
        weights = [one.clauses * one.true_share for one in of_kind]
        weights += [one.clauses * (1 - one.true_share) for one in of_kind]
        regression = LogisticRegression(C=INVERSE_PENALTY, max_iter=1000)
        regression.fit(np.vstack([features, features]), np.repeat([1, 0], len(of_kind)), weights)
        coefficients[kind] = np.append(regression.intercept_, regression.coef_)
    return coefficients


def chosen_unseen(judged: Sequence[Judged]) -> Iterator[Judged]:
    """Each problem's name, as chosen by coefficients that were fitted on the other datasets."""
    for dataset in sorted({one.dataset for one in judged}):
        coefficients = fit([one for one in judged if one.dataset != dataset])
        for problem in sorted({one.problem for one in judged if one.dataset == dataset}):
            candidates = [one for one in judged if one.problem == problem]
            merits = [
                merit(expit(coefficients[one.kind] @ one.features), one.kind, is_broad=one.is_broad)
                for one in candidates
            ]
            yield candidates[int(np.argmax(merits))]


def print_fit(judged: Sequence[Judged]) -> None:
    for kind, coefficients in fit(judged).items():
        print(kind, dict(zip(Features._fields, coefficients.round(2).tolist(), strict=True)))
    chosen = list(chosen_unseen(judged))
    quotes = [one for one in judged if one.kind == "quoted"]
    print(
        f"{len(chosen)} problems. A quote is true of {np.mean([one.true_share for one in quotes]):.0%} of the clauses."
    )
    print(f"The chosen name is true of {np.mean([one.true_share for one in chosen]):.0%}.")
    for kind in get_args(Kind):
        print(f"It is of the kind {kind} for {np.mean([one.kind == kind for one in chosen]):.0%}.")


def main(arguments: Sequence[str] | None = None) -> None:
    parser = Parser("python -m benchmarks.problem_names", __doc__)
    parser.add_argument("step", choices=["list", "fit"])
    parser.add_argument("--folder", type=Path, required=True, help="of the listings and the judge's answers")
    parser.add_argument("--runs", type=Path, nargs="+", default=[], help="to list: folders that `run` wrote")
    flags = parser.parse_args(arguments)
    if flags.step == "fit":
        print_fit(list(read_judged(flags.folder)))
        return
    flags.folder.mkdir(parents=True, exist_ok=True)
    for run in flags.runs:
        write_listing(run.name, Dataset(str(run / "dataset")), flags.folder)


if __name__ == "__main__":
    sys.exit(exit_status(main))
