"""Do the report's aspect scores say more than the stars? The hotels' guests rated four aspects, which no model sees.

For each aspect, the report's score and the guests' mean are both regressed on the hotel's mean overall rating,
and the figure is Pearson's r of the residuals. The scores are read from the CSV that the report writes.
"""

import argparse
import csv
import tempfile
import zlib
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from benchmarks.corpora import add_corpora_flag, preprocess
from trainer.fitting import train
from trainer.reporting.run import write_report
from trainer.reporting.settings import ReportSettings
from trainer.settings import Settings

ASPECTS = ("value", "room", "location", "service")
LEAST_REVIEWS = 15


def guests_means(corpus: Path) -> dict[str, np.ndarray]:
    """Return columns of each hotel's mean ratings, overall and by aspect, for hotels with enough reviews."""
    means = [(name, "mean") for name in ("rating", *(f"{aspect}_rating" for aspect in ASPECTS))]
    hotels = pq.read_table(corpus).group_by("item_id").aggregate([([], "count_all"), *means])
    hotels = hotels.filter(hotels["count_all"].to_numpy() >= LEAST_REVIEWS)
    return {name.removesuffix("_mean"): hotels[name].to_numpy() for name in hotels.column_names}


def report_scores(path: Path, hotels: np.ndarray) -> dict[str, np.ndarray]:
    """Read each aspect's score for these hotels from the report's CSV. A blank counts as the others' mean."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = {row["item_id"]: row for row in csv.DictReader(file)}
    found = {name: np.array([float(rows[hotel][f"{name}_score"] or "nan") for hotel in hotels]) for name in ASPECTS}
    return {name: np.nan_to_num(scores, nan=np.nanmean(scores)) for name, scores in found.items()}


def partial_r(first: np.ndarray, second: np.ndarray, given: np.ndarray) -> float:
    """Return the correlation of two series, once a straight line in `given` is taken out of each."""
    residuals = [values - np.polyval(np.polyfit(given, values, 1), given) for values in (first, second)]
    return float(np.corrcoef(residuals)[0, 1])


def print_figures(scores: dict[str, np.ndarray], guests: dict[str, np.ndarray]) -> None:
    """Print each aspect's partial correlation, with a bootstrap interval, on all hotels and on each half."""

    def by_aspect(rows: np.ndarray) -> list[float]:
        return [partial_r(scores[a][rows], guests[f"{a}_rating"][rows], guests["rating"][rows]) for a in ASPECTS]

    tuned = np.array([zlib.crc32(hotel.encode()) % 2 == 0 for hotel in guests["item_id"]])
    parts = {"all": np.ones_like(tuned), "the half that chose the method": tuned, "the other half": ~tuned}
    random = np.random.default_rng(0)
    print(f"| hotels | {' | '.join(ASPECTS)} | mean r | 95% interval |\n|{' --- |' * (len(ASPECTS) + 3)}")
    for name, among in parts.items():
        rows = np.flatnonzero(among)
        each = by_aspect(rows)
        low, high = np.quantile(
            [np.mean(by_aspect(random.choice(rows, len(rows)))) for _ in range(500)], [0.025, 0.975]
        )
        figures = " | ".join(f"{r:.3f}" for r in [*each, np.mean(each)])
        print(f"| {name} ({len(rows)}) | {figures} | {low:.2f} to {high:.2f} |")
    for aspect in ASPECTS:
        given = guests[f"{aspect}_rating"]
        slope = np.polyfit(scores[aspect], given, 1)[0]
        print(
            f"{aspect}: mean {scores[aspect].mean():.2f}, the guests' {given.mean():.2f}; their slope on it {slope:.2f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_corpora_flag(parser)
    parser.add_argument("--data", help="the hotels, already prepared")
    parser.add_argument("--model", help="a model trained on --data")
    flags = parser.parse_args()
    corpus = flags.corpora / "hotels.parquet"
    with tempfile.TemporaryDirectory() as folder:
        data = flags.data or str(preprocess(corpus, Path(folder, "dataset")))
        if not (model := flags.model):
            train(data, model := f"{folder}/model", Settings())
        write_report(data, model, f"{folder}/report.html", ReportSettings())
        guests = guests_means(corpus)
        print_figures(report_scores(Path(folder, "report-items.csv"), guests["item_id"]), guests)


if __name__ == "__main__":
    main()
