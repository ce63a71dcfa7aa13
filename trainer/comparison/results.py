"""From finished models to rows of figures on the test split.

A variant is a model's name, perhaps with a choice of its parts: "huan+word". Each is trained once for each seed.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from schemas.arrays import BoolArray, Float64Array
from schemas.dataset import Dataset
from trainer.evaluation import significance
from trainer.evaluation.metrics import from_mean, probabilities_and_classes, row_scores
from trainer.folder.reading import ModelFolder
from trainer.history import store
from trainer.history.keys import Keys

METRICS = ("accuracy", "rmse", "mae", "log_loss")
TESTED = ("accuracy", "log_loss")
HISTORY_BANDS = {"none": 0, "1-4": 1, "5-19": 5, "20+": 20}  # Each band's shortest history.

Row = dict[str, Any]


@dataclass(frozen=True)
class _Scores:
    by_seed: Float64Array  # [seeds, test rows, METRICS]
    draws: Float64Array  # [draws, METRICS]: bootstrap means of the rows, averaged over the seeds
    training: list[dict[str, Any]]  # Each seed's "training" entry of metrics.json


class Results:
    """A figure is a mean over seeds. Its interval covers the choice of test users, and `_seed_sd` that of the seed."""

    def __init__(self, dataset: Dataset, folders: Mapping[str, Sequence[str]]) -> None:
        """`folders` holds each variant's finished models, one for each seed."""
        test = pa.concat_tables(dataset.reviews("test", store.COLUMNS))
        self.bands = _history_bands(dataset, test)
        clusters = significance.user_clusters(test["user_id"])  # The bootstrap draws whole users.
        self._scores = {}
        for variant, paths in folders.items():
            models = [ModelFolder(path) for path in paths]
            by_seed = np.stack([_test_scores(model, test["review_id"]) for model in models])
            draws = significance.bootstrap_means(by_seed.mean(axis=0), clusters)
            self._scores[variant] = _Scores(by_seed, draws, [model.metrics()["training"] for model in models])

    def table(self, variants: Sequence[str], against: str) -> list[Row]:
        """Return a row for each variant that finished.

        If the baseline, `against`, finished too, the others are tested against it. Their p-values are corrected for the
        table's comparisons.
        """
        rows = [self._figures(variant) for variant in variants if variant in self._scores]
        if against not in self._scores:
            return rows
        tested = [row for row in rows if row["model"] != against]
        for row in tested:
            row |= self._tests(row["model"], against)
        for metric in TESTED:
            for column in (f"{metric}_p_t_test", f"{metric}_p_bootstrap"):
                corrected = significance.holm([row[column] for row in tested])
                for row, p_value in zip(tested, corrected, strict=True):
                    row[column] = p_value
        return rows

    def _figures(self, variant: str) -> Row:
        """Return a variant's metrics with their intervals, its training time, and its accuracy by history."""
        scores = self._scores[variant]
        row: Row = {"model": variant, "seeds": len(scores.by_seed)}
        for index, metric in enumerate(METRICS):
            # `from_mean` turns a mean of the rows' scores into the metric: for RMSE, it takes the root.
            by_seed = from_mean(metric, scores.by_seed[:, :, index].mean(axis=1))
            low, high = significance.interval(from_mean(metric, scores.draws[:, index]))
            row |= {metric: float(by_seed.mean()), f"{metric}_low": low, f"{metric}_high": high}
            row[f"{metric}_seed_sd"] = float(by_seed.std(ddof=1)) if len(by_seed) > 1 else None
        for clock in ("seconds", "cpu_seconds"):
            row[f"training_{clock}"] = float(np.mean([run[clock] for run in scores.training]))
        is_right = scores.by_seed[:, :, METRICS.index("accuracy")]
        for band, in_band in self.bands.items():
            row[f"reviews_history_{band}"] = int(in_band.sum())
            row[f"accuracy_history_{band}"] = float(is_right[:, in_band].mean()) if in_band.any() else None
        return row

    def _tests(self, variant: str, against: str) -> Row:
        """Return a variant's differences from the baseline, with their intervals and uncorrected p-values."""
        ours, theirs = self._scores[variant], self._scores[against]
        row: Row = {"against": against}
        for metric in TESTED:
            index = METRICS.index(metric)
            by_row = (ours.by_seed.mean(axis=0) - theirs.by_seed.mean(axis=0))[:, index]
            by_draw = (ours.draws - theirs.draws)[:, index]
            low, high = significance.interval(by_draw)
            row |= {
                f"{metric}_difference": float(by_row.mean()),
                f"{metric}_difference_low": low,
                f"{metric}_difference_high": high,
                f"{metric}_p_t_test": significance.paired_t_p(by_row),
                f"{metric}_p_bootstrap": significance.bootstrap_p(by_draw),
            }
        return row


def _test_scores(model: ModelFolder, review_ids: pa.ChunkedArray) -> Float64Array:
    """Return a model's score on each test review, [test rows, METRICS], in the order of `review_ids`."""
    predictions = model.predictions().filter(pc.field("split") == "test")
    predictions = predictions.take(pc.index_in(review_ids, predictions["review_id"].combine_chunks()))
    probabilities, classes = probabilities_and_classes(predictions, model.scale)
    scores = row_scores(probabilities, classes, model.scale)
    return np.column_stack([scores[metric] for metric in METRICS])


def _history_bands(dataset: Dataset, test: pa.Table) -> dict[str, BoolArray]:
    """For each of HISTORY_BANDS, mark the test reviews whose author has that many training reviews."""
    shortest = list(HISTORY_BANDS.values())
    history = store.History.of_train(dataset)
    # [test rows, up to the limit]: its author's training reviews, padded with NO_ROW. More would be in the same band.
    history_rows = history.nearest("user_id", Keys.of(test), limit=max(shortest))
    history_lengths = (history_rows != store.NO_ROW).sum(axis=1)
    band_numbers = np.searchsorted(shortest, history_lengths, side="right") - 1
    return {name: band_numbers == number for number, name in enumerate(HISTORY_BANDS)}
