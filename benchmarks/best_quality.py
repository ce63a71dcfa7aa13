"""A whole `run --quality best` on a corpus, and its lead over `huan` on the test split."""

import contextlib
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from benchmarks.corpora import add_corpora_flag
from schemas.arrays import Float64Array
from schemas.cli import Parser, exit_status
from trainer.evaluation.metrics import probabilities_and_classes, row_scores
from trainer.folder.reading import ModelFolder

_ASPECTS = {"beers": "beer", "restaurants": "restaurant", "hotels": "hotel", "films": "film"}


def minutes_of(module: str, *flags: object) -> float:
    started = time.perf_counter()
    subprocess.run([sys.executable, "-m", module, *map(str, flags)], check=True, stdout=sys.stderr)
    return (time.perf_counter() - started) / 60


def scores_on_test(model: ModelFolder) -> dict[str, Float64Array]:
    predictions = model.predictions().sort_by("review_id")
    on_test = predictions.filter(predictions["split"].to_numpy() == "test")
    probabilities, classes = probabilities_and_classes(on_test, model.scale)
    return row_scores(probabilities, classes, model.scale)


def print_row(name: str, minutes: float, scores: dict[str, Float64Array]) -> None:
    print(f"| {name} | {minutes:.1f} | {100 * scores['accuracy'].mean():.1f} | {scores['log_loss'].mean():.3f} |")


def with_error(differences: Float64Array, digits: int) -> str:
    return f"{differences.mean():+.{digits}f} ±{differences.std() / len(differences) ** 0.5:.{digits}f}"


def main(argv: Sequence[str]) -> None:
    parser = Parser("python -m benchmarks.best_quality", f"{__doc__} Other flags go to that run.")
    add_corpora_flag(parser)
    parser.add_argument("--corpus", required=True, help="such as hotels, restaurants, beers or films")
    parser.add_argument("--keep", type=Path, help="a folder for the outputs; only a new one gives true times")
    flags, run_flags = parser.parse_known_args(argv)
    source, aspects = flags.corpora / f"{flags.corpus}.parquet", _ASPECTS.get(flags.corpus, "discover")
    with contextlib.ExitStack() as stack:
        folder = flags.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        run, peer = folder / "best", folder / "huan"
        run_flags = ["--input", source, "--output", run, "--aspects", aspects, "--quality", "best", *run_flags]
        best_minutes = minutes_of("pipelines.run", *run_flags)
        peer_flags = ["--data", run / "dataset", "--output", peer, "--model", "huan", "--embedding", "none"]
        huan_minutes = minutes_of("trainer.train", *peer_flags)
        model = ModelFolder(str(run / "model"))
        best, huan = scores_on_test(model), scores_on_test(ModelFolder(str(peer)))

    print(f"| {flags.corpus} | minutes | accuracy, % | log loss |\n|{' --- |' * 4}")
    print_row("`run --quality best`", best_minutes, best)
    print_row("`train --model huan`", huan_minutes, huan)
    lead, loss_change = 100 * (best["accuracy"] - huan["accuracy"]), best["log_loss"] - huan["log_loss"]
    print(f"| the lead, with its standard error | | {with_error(lead, 1)} | {with_error(loss_change, 3)} |")
    print(f"--pretrained_reviews was {model.training.pretrained_reviews or 'all'}.")


if __name__ == "__main__":
    sys.exit(exit_status(main))
