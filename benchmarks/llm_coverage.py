"""How often a corrected share's 95% interval holds the truth, with known labels standing in for the language model.

    taught   the input is a corpus's labelled reviews. Each draw teaches and measures the classifier as a run does
    large    the input is those reviews 100 times over, and the classifier goes by the problems' descriptions alone

The labels are of whole reviews. Each goes to the clause that best fits the problem's description.
"""

import sys
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.corpora import add_corpora_flag
from benchmarks.llm_quality import never_drawn, prepare
from benchmarks.problems import FEWEST_REVIEWS, TUNING, Labels
from schemas.arrays import BoolArray
from schemas.cli import Parser, exit_status, positive_int
from schemas.dataset import Dataset
from trainer.labelling.pool import DatasetPool
from trainer.llm.labels import Reading
from trainer.llm.learning import Learner
from trainer.llm.reviews import Review
from trainer.llm.shares import corrected_share
from trainer.opinions.classifier_fitting import fit_classifier
from trainer.opinions.encoder import Encoder
from trainer.opinions.problem_file import Problem
from trainer.opinions.reading import read_pool

TAUGHT_SIZES, LARGE_SIZES = (50, 150, 280), (300, 3_000)
_COPIES, _FURTHER, _LARGE_DRAWS = 100, 10_000, 40

Interval = tuple[float, float, float, bool]  # The truth, the low end, the high end, and whether the problem is rare.


def label_reviews(dataset: Dataset, labels: Labels, encoder: Encoder) -> tuple[Learner, list[Reading], BoolArray]:
    """Return a learner, each review as a perfect reader would label it, and the classifier's flags.

    The flags are [reviews, problems], from the problems' descriptions alone.
    """
    drawn, problems = DatasetPool.draw(dataset), list(map(Problem, labels.descriptions))
    embedder, sample, _ = read_pool(drawn.pool, encoder)
    scores = fit_classifier(problems, sample, encoder).scores(drawn.pool.texts, encoder.embed(drawn.pool.texts))
    stated = dict(zip(map(never_drawn, labels.review_ids), labels.stated, strict=True))
    readings, flagged = [], []
    for number, review_id in enumerate(drawn.reviews["review_id"].to_pylist()):
        rows = np.flatnonzero(drawn.pool.reviews == number)
        review = Review(None, number, tuple(drawn.pool.take(rows).texts))
        shown = scores[rows[: len(review.shown)]]
        is_best = np.arange(len(shown))[:, None] == shown.argmax(axis=0)
        readings.append(Reading(review, np.ones(len(problems), np.bool_), is_best & stated[review_id]))
        flagged.append((shown > 0).any(axis=0))
    learner = Learner(problems, lambda some, taught: fit_classifier(some, sample, encoder, embedder, taught), embedder)
    return learner, readings, np.array(flagged)


def draw_intervals(
    learner: Learner, readings: list[Reading], flagged: BoolArray, draws: int
) -> dict[str, list[Interval]]:
    """Estimate each problem's share from many random samples. Return the intervals, by case."""
    generator, intervals = np.random.default_rng(0), defaultdict(list)
    stated = np.array([reading.labels.any(axis=0) for reading in readings])
    truths, is_rare = stated.sum(axis=0) / len(stated), stated.sum(axis=0) < FEWEST_REVIEWS
    for size in TAUGHT_SIZES * draws:
        shuffled = [readings[row] for row in generator.permutation(len(readings))]
        further = [reading.review for reading in shuffled[size:]]
        _, estimates = learner.measure(shuffled[:size], [], further, len(readings))
        for estimate, truth, rare in zip(estimates, truths, is_rare, strict=True):
            intervals[f"taught, {size} read"].append((truth, estimate.low, estimate.high, rare))
    population = _COPIES * len(readings)
    for size in LARGE_SIZES * _LARGE_DRAWS:
        sample, others = np.split(generator.permutation(population)[: size + _FURTHER] % len(readings), [size])
        for states, flags, truth, rare in zip(stated.T, flagged.T, truths, is_rare, strict=True):
            _, low, high = corrected_share(states[sample], flags[sample], flags[others], population)
            intervals[f"large, {size:,} read"].append((truth, low, high, rare))
    return intervals


def main(arguments: Sequence[str]) -> None:
    parser = Parser("python -m benchmarks.llm_coverage", __doc__)
    add_corpora_flag(parser)
    parser.add_argument("--names", default=",".join(TUNING), help="corpora that have labelled problems")
    parser.add_argument("--draws", type=positive_int, default=5, help="of each size, where the classifier is taught")
    flags = parser.parse_args(arguments)
    encoder, intervals = Encoder.fetch(), defaultdict(list)
    for name in flags.names.split(","):
        labels = Labels.read(flags.corpora / "problems" / f"{name}.json")
        with tempfile.TemporaryDirectory() as folder:
            dataset = prepare(flags.corpora / f"{name}.parquet", labels, "listed", Path(folder))
            learner, readings, flagged = label_reviews(dataset, labels, encoder)
            for case, drawn in draw_intervals(learner, readings, flagged, flags.draws).items():
                intervals[case] += drawn
    print("| input | intervals | hold the truth | of rare problems | mean width |\n| --- | --- | --- | --- | --- |")
    for case, drawn in intervals.items():
        truths, lows, highs, is_rare = map(np.array, zip(*drawn, strict=True))
        holds = (lows <= truths) & (truths <= highs)
        rare = f"{holds[is_rare].mean():.1%} of {is_rare.sum():,}" if is_rare.any() else ""
        print(f"| {case} | {len(holds):,} | {holds.mean():.1%} | {rare} | {(highs - lows).mean():.3f} |")


if __name__ == "__main__":
    sys.exit(exit_status(main))
