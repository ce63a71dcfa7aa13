"""Discovered and described problems against model-labelled reviews. docs/results.md defines the measure.

Tune on apps, clothing, airline and takeaway_zh only. The labels of hotels and restaurants are for reporting.
"""

import json
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from benchmarks.corpora import add_corpora_flag, preprocess
from pipelines.core.arrays import stable_hashes
from schemas import tables
from schemas.cli import Parser, exit_status
from schemas.dataset import Dataset
from trainer.opinions.classifier_fitting import fit_classifier
from trainer.opinions.discovery import MOST_PROBLEMS, discover
from trainer.opinions.encoder import Encoder
from trainer.opinions.problem_file import Problem
from trainer.opinions.reading import read_pool
from trainer.opinions.sample import POOL_CLAUSES, Pool
from trainer.tone.clauses import Clauses

TUNING = ("apps", "clothing", "airline", "takeaway_zh")
REPORTING = ("hotels", "restaurants")
FEWEST_REVIEWS = 10  # A labelled problem with fewer is not scored.
_CLAUSES_AT_ONCE = 50_000

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Labels:
    descriptions: list[str]
    review_ids: list[str]
    stated: Mask  # [labelled reviews, problems]

    @classmethod
    def read(cls, path: Path) -> "Labels":
        document = json.loads(path.read_text("utf-8"))
        stated = [[key in keys for key in document["problems"]] for keys in document["reviews"].values()]
        return cls(list(document["problems"].values()), list(document["reviews"]), np.array(stated))


def matched_scores(found: Mask, review_ids: Sequence[str], labels: Labels) -> tuple[float, float]:
    """The mean F1, and the precision over all matched problems. `found` is [all reviews, problems]."""
    leading = np.argsort(-found.sum(axis=0), kind="stable")[:MOST_PROBLEMS]
    rows = {review_id: row for row, review_id in enumerate(review_ids)}
    nothing = np.zeros(found.shape[1], np.bool_)  # For a review that was dropped as a repeat.
    guesses = np.array([found[rows[key]] if key in rows else nothing for key in labels.review_ids])[:, leading]
    truths = labels.stated[:, labels.stated.sum(axis=0) >= FEWEST_REVIEWS]
    hits = truths.T.astype(np.int64) @ guesses
    f1 = 2 * hits / (truths.sum(axis=0)[:, None] + guesses.sum(axis=0))
    pairs = linear_sum_assignment(f1, maximize=True)
    return f1[pairs].sum() / truths.shape[1], hits[pairs].sum() / max(guesses[:, pairs[1]].sum(), 1)


def clauses_of(dataset: Dataset) -> tuple[list[str], Pool]:
    """The reviews' ids, in the order of their hashes, and every clause. Each review counts as an author."""
    reviews = pa.concat_tables(shard for split in tables.SPLITS for shard in dataset.reviews(split))
    reviews = reviews.take(np.argsort(stable_hashes(reviews["review_id"].to_pylist())))
    clauses = Clauses.of(reviews, dataset.languages)
    pool = Pool(clauses.texts.to_pylist(), clauses.reviews, clauses.reviews, clauses.languages)
    return reviews["review_id"].to_pylist(), pool


def measure(dataset: Dataset, labels: Labels, encoder: Encoder) -> list[float]:
    """F1 and precision of the discovered problems, and of the described, through what a model would store."""
    review_ids, clauses = clauses_of(dataset)
    count = len(clauses.texts)
    embedder, sample = read_pool(
        clauses.take(np.arange(min(count, POOL_CLAUSES))), encoder, is_whole=count <= POOL_CLAUSES
    )
    lists = [found.problem for found in discover(sample, encoder)], list(map(Problem, labels.descriptions))
    scores: list[float] = []
    for problems in lists:
        classifier = fit_classifier(problems, sample, encoder, embedder)
        found = np.zeros((len(review_ids), len(problems)), np.bool_)
        for start in range(0, count, _CLAUSES_AT_ONCE):
            texts = clauses.texts[start : start + _CLAUSES_AT_ONCE]
            rows, columns = np.nonzero(classifier.label(texts, embedder.embed(texts)))
            found[clauses.reviews[start + rows], columns] = True
        scores += matched_scores(found, review_ids, labels)
    return scores


def main(arguments: Sequence[str] | None = None) -> None:
    parser = Parser(description=__doc__)
    add_corpora_flag(parser)
    parser.add_argument("--names", default=",".join(TUNING), help=f"corpora; to report, add {','.join(REPORTING)}")
    flags = parser.parse_args(arguments)
    encoder = Encoder.fetch()
    print("| corpus | discovered: F1 | precision | described: F1 | precision |\n| --- | --- | --- | --- | --- |")
    rows = []
    for name in flags.names.split(","):
        with tempfile.TemporaryDirectory() as folder:
            dataset = Dataset(str(preprocess(flags.corpora / f"{name}.parquet", Path(folder, "dataset"))))
            rows.append(measure(dataset, Labels.read(flags.corpora / "problems" / f"{name}.json"), encoder))
        _print_row(name, rows[-1])
    _print_row("mean", np.mean(rows, axis=0).tolist())


def _print_row(name: str, scores: Sequence[float]) -> None:
    print(f"| {name} | {' | '.join(f'{score:.3f}' for score in scores)} |", flush=True)


if __name__ == "__main__":
    sys.exit(exit_status(main))
