"""What a few rated reviews are worth for users whom training never saw. It trains a model on the other users."""

import sys
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from matplotlib.figure import Figure

from benchmarks.corpora import add_corpora_flag, preprocess
from pipelines.scoring import Predictor
from schemas.cli import Parser, exit_status
from trainer.fitting import train
from trainer.settings import Settings

LENGTHS = (0, 1, 3, 10, 30)
_USERS, _LEAST_ASKED, _MOST_ASKED = 120, 10, 40
_DRAWS = 3  # Of which reviews are history and which are asked about. One draw alone is off by about a point.

Reviews = list[dict[str, Any]]


def hold_out(corpus: pa.Table) -> tuple[pa.Table, list[Reviews]]:
    """The corpus without some users, and each of those users' reviews in a random order."""
    random = np.random.default_rng(0)
    counts = corpus["user_id"].value_counts().to_pylist()
    prolific = sorted(row["values"] for row in counts if row["counts"] >= max(LENGTHS) + _LEAST_ASKED)
    held = pc.is_in(corpus["user_id"], pa.array(random.permutation(prolific)[:_USERS].tolist()))
    by_user = defaultdict(list)
    for row in corpus.filter(held).take(random.permutation(pc.sum(held).as_py())).to_pylist():
        by_user[row["user_id"]].append(row)
    return corpus.filter(pc.invert(held)), list(by_user.values())


def redrawn(users: list[Reviews], draw: int) -> list[Reviews]:
    """Return each user's reviews in another random order. Draw 0 leaves them as they are."""
    random = np.random.default_rng(draw)
    return [[rows[place] for place in random.permutation(len(rows))] for rows in users] if draw else users


def measure(predictor: Predictor, users: list[Reviews], length: int) -> np.ndarray:
    """Give each user `length` reviews as history, and predict their later ones.

    Return [users, 3]: the reviews asked about, those predicted rightly, and their summed log loss.
    """
    # Every length is asked about the same reviews. The history names no item, so that the gain is the author's alone.
    predictor = predictor.with_history([row | {"item_id": None} for rows in users for row in rows[:length]])
    sums = []
    for rows in users:
        answers = predictor.predict(rows[max(LENGTHS) :][:_MOST_ASKED])
        right = sum(row["predicted_rating"] == row["rating"] for row in answers)
        probabilities = [row["probabilities"][predictor.ratings.index(row["rating"])] for row in answers]
        sums.append((len(answers), right, -np.log(probabilities).sum()))
    return np.array(sums)


def plot(gains: np.ndarray, intervals: np.ndarray, path: str) -> None:
    figure = Figure(figsize=(6, 3.2), layout="constrained")
    axes = figure.subplots()
    places = np.log1p(LENGTHS)
    low, high = intervals
    axes.fill_between(places, low, high, alpha=0.2, linewidth=0, label="95% interval over users")
    axes.plot(places, gains, marker="o")
    axes.set_xticks(places, [str(length) for length in LENGTHS])
    axes.set(xlabel="Rated reviews given as history", ylabel="Gain in accuracy, points")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="upper left")
    figure.savefig(path, dpi=120)


def main(argv: Sequence[str]) -> None:
    parser = Parser("benchmarks.history_curve", __doc__)
    add_corpora_flag(parser)
    parser.add_argument("--corpus", default="films")
    parser.add_argument("--work", metavar="DIR", help="keep the dataset and the model here, and use them again")
    parser.add_argument("--plot", metavar="FILE.png")
    flags = parser.parse_args(argv)
    rest, users = hold_out(pq.read_table(Path(flags.corpora, f"{flags.corpus}.parquet")))
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(flags.work or temporary)
        if not (work / "model/config.json").exists():
            work.mkdir(parents=True, exist_ok=True)
            pq.write_table(rest, work / "rest.parquet")
            preprocess(work / "rest.parquet", work / "dataset", "--overwrite")
            train(f"{work}/dataset", f"{work}/model", Settings(model="palate"))
        predictor = Predictor.load(work / "model")
    sums = np.array([[measure(predictor, redrawn(users, draw), n) for n in LENGTHS] for draw in range(_DRAWS)])
    asked, right, loss = sums.sum(axis=0).transpose(2, 0, 1)
    gained = 100 * (right - right[0])  # [lengths, users]
    draws = np.random.default_rng(0).integers(len(users), size=(2000, len(users)))
    intervals = np.percentile(gained[:, draws].sum(axis=2) / asked[0][draws].sum(axis=1), [2.5, 97.5], axis=1)
    total = asked[0].sum()
    print(f"{total / _DRAWS:,.0f} reviews by {len(users)} held-out users, in each of {_DRAWS} draws")
    print("| history | accuracy, % | gain | 95% interval | log loss |\n| --- | --- | --- | --- | --- |")
    for row, length in enumerate(LENGTHS):
        print(
            f"| {length} | {100 * right[row].sum() / total:.1f} | {gained[row].sum() / total:+.1f} "
            f"| {intervals[0, row]:+.1f} to {intervals[1, row]:+.1f} | {loss[row].sum() / total:.3f} |"
        )
    for draw in sums.sum(axis=2):
        print("gains in one draw:", *(f"{100 * (hits - draw[0, 1]) / count:+.1f}" for count, hits, _ in draw[1:]))
    if flags.plot:
        plot(gained.sum(axis=1) / total, intervals, flags.plot)


if __name__ == "__main__":
    sys.exit(exit_status(main))
