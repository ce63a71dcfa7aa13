"""Discovered and described problems against model-labelled reviews. docs/results.md defines the measure.

Tune on apps, clothing, airline and takeaway_zh only. The labels of hotels and restaurants are for reporting.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
from scipy.optimize import linear_sum_assignment

from benchmarks.corpora import add_corpora_flag
from schemas.arrays import BoolArray
from schemas.cli import Parser, exit_status
from schemas.folder import SENTENCES, Folder
from schemas.ragged import lengths_and_values
from trainer.opinions.discovery import MOST_PROBLEMS
from trainer.opinions.problem_file import Problem, format_problems

TUNING = ("apps", "clothing", "airline", "takeaway_zh")
REPORTING = ("hotels", "restaurants")
FEWEST_REVIEWS = 10  # A labelled problem with fewer is not scored.


@dataclass(frozen=True)
class Labels:
    descriptions: list[str]
    review_ids: list[str]
    stated: BoolArray  # [labelled reviews, problems]

    @classmethod
    def read(cls, path: Path) -> "Labels":
        document = json.loads(path.read_text("utf-8"))
        stated = [[key in keys for key in document["problems"]] for keys in document["reviews"].values()]
        return cls(list(document["problems"].values()), list(document["reviews"]), np.array(stated))


def matched_scores(found: BoolArray, review_ids: Sequence[str], labels: Labels) -> tuple[float, float, float]:
    """The mean F1, and the precision and recall over all matched problems. `found` is [all reviews, problems]."""
    leading = np.argsort(-found.sum(axis=0), kind="stable")[:MOST_PROBLEMS]
    rows = {review_id: row for row, review_id in enumerate(review_ids)}
    nothing = np.zeros(found.shape[1], np.bool_)  # For a review that was dropped as a repeat.
    guesses = np.array([found[rows[key]] if key in rows else nothing for key in labels.review_ids])[:, leading]
    truths = labels.stated[:, labels.stated.sum(axis=0) >= FEWEST_REVIEWS]
    hits = truths.T.astype(np.int64) @ guesses
    f1 = 2 * hits / (truths.sum(axis=0)[:, None] + guesses.sum(axis=0))
    pairs = linear_sum_assignment(f1, maximize=True)
    found_rightly = hits[pairs].sum()
    precision, recall = found_rightly / max(guesses[:, pairs[1]].sum(), 1), found_rightly / truths.sum()
    return f1[pairs].sum() / truths.shape[1], precision, recall


def found_by(run: Path) -> tuple[BoolArray, list[str]]:
    """From a finished run's sentence rows: [reviews, problems], and the reviews' ids."""
    folder = Folder(str(run / "sentences"), SENTENCES)
    shards = folder.manifest["shards"].values()
    rows = pa.concat_tables(folder.read_table(shard, ["review_id", "problems"]) for shard in shards).combine_chunks()
    reviews = rows["review_id"].chunk(0).dictionary_encode()
    counts, names = lengths_and_values(rows["problems"])
    problems = names.dictionary_encode()
    found = np.zeros((len(reviews.dictionary), len(problems.dictionary)), np.bool_)
    found[reviews.indices.to_numpy().repeat(counts), problems.indices.to_numpy()] = True
    return found, reviews.dictionary.to_pylist()


def measure(corpus: Path, labels: Labels, folder: Path) -> list[float]:
    """F1, precision and recall of the discovered problems, and then of the described. Problems need no rating model."""
    output, described = folder / "run", folder / "described.toml"
    command = [sys.executable, "-m", "pipelines.run", "--input", str(corpus), "--output", str(output)]
    command += ["--model", "majority", "--pretrained", "none", "--embedding", "auto"]
    folder.mkdir(parents=True, exist_ok=True)
    described.write_text(format_problems(map(Problem, labels.descriptions)), "utf-8")
    scores: list[float] = []
    for flags in ([], ["--problems", str(described)]):
        subprocess.run([*command, *flags], check=True, stdout=subprocess.DEVNULL)
        found, review_ids = found_by(output)
        scores += matched_scores(found, review_ids, labels)
        if not flags:
            shutil.copytree(output / "sentences", folder / "discovered-sentences")
    return scores


def main(arguments: Sequence[str] | None = None) -> None:
    parser = Parser("python -m benchmarks.problems", __doc__)
    add_corpora_flag(parser)
    parser.add_argument(
        "--only", nargs="+", default=TUNING, choices=TUNING + REPORTING, help="default: those for tuning"
    )
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the runs, for reading")
    flags = parser.parse_args(arguments)
    print(
        "| corpus | discovered: F1 | precision | recall | described: F1 | precision | recall |\n" + "| --- " * 7 + "|"
    )
    rows = []
    for name in flags.only:
        labels = Labels.read(flags.corpora / "problems" / f"{name}.json")
        with tempfile.TemporaryDirectory() as temporary:
            rows.append(measure(flags.corpora / f"{name}.parquet", labels, Path(flags.keep or temporary, name)))
        _print_row(name, rows[-1])
    _print_row("mean", np.mean(rows, axis=0).tolist())


def _print_row(name: str, scores: Sequence[float]) -> None:
    print(f"| {name} | {' | '.join(f'{score:.3f}' for score in scores)} |", flush=True)


if __name__ == "__main__":
    sys.exit(exit_status(main))
