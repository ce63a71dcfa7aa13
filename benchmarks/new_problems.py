"""How often a planted fault is reported as new, and how often anything is when nothing was planted.

    python -m benchmarks.new_problems apps|hotels --work DIR [--tuning] [--whole_runs 1]

Some of the corpus's reviews are held out at random, and `palate run` makes a model of the others. Each draw is a month
of the held-out ones, of which 5% each gain one wording of a fault in planted_faults.toml. The month is compared with
the model's baseline, by the search that `run --trained` and a rerun share. With --whole_runs, both commands are run.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy import sparse

from benchmarks.corpora import add_corpora_flag, preprocess
from schemas.arrays import Int64Array
from schemas.dataset import Dataset
from trainer.folder.reading import ModelFolder
from trainer.labelling.new_problems import BASELINE_FILE, stored_reader
from trainer.novelty import draw
from trainer.novelty.fingerprints import Fingerprints
from trainer.novelty.reading import ReadReviews, ReviewReader
from trainer.novelty.scan import find_groups
from trainer.novelty.search import new_since
from trainer.novelty.windows import Window
from trainer.reporting.analysis.new_findings import changes_since, in_recent_reviews
from trainer.reporting.analysis.tally import Tally
from trainer.tone.clauses import Clauses

HELD_OUT, MONTH, PLANTED = 1_500, 600, 30  # A month's first reviews are the planted ones.
_QUICK = ["--model", "majority", "--language", "en"]  # The rating model has no part in the search.
_FIRST_NULL_SEED = 2_000


@dataclass(frozen=True)
class Trial:
    """A model of the earlier reviews, and the held-out ones."""

    work: Path
    reader: ReviewReader
    baseline: Fingerprints
    held_out: pa.Table

    @classmethod
    def of(cls, corpus: Path, work: Path) -> Self:
        """What is in `work` already is used again."""
        if not (work / "run" / "report.html").exists():
            work.mkdir(parents=True, exist_ok=True)
            reviews = pq.read_table(corpus).drop_columns("split")
            reviews = reviews.take(np.random.default_rng(0).permutation(len(reviews)))
            pq.write_table(reviews[:HELD_OUT], work / "held_out.parquet")
            pq.write_table(reviews[HELD_OUT:], work / "earlier.parquet")
            preprocess(work / "held_out.parquet", work / "held_out", "--language", "en", "--overwrite")
            run(work / "earlier.parquet", work / "run", *_QUICK, "--overwrite")
        folder, dataset = ModelFolder(str(work / "run" / "model")), Dataset(str(work / "held_out"))
        baseline = Fingerprints.of_table(folder.read_table(BASELINE_FILE), len(folder.problem_names))
        held_out = pa.concat_tables(dataset.read_table(name, draw.COLUMNS) for name in dataset.names("reviews"))
        return cls(work, stored_reader(folder, remembers=False), baseline, held_out.sort_by("review_id"))

    def read(self, reviews: pa.Table) -> ReadReviews:
        return self.reader.read(reviews, Clauses.of(reviews, ["en"]))


def run(source: Path, output: Path, *flags: str) -> list[dict]:
    """Run `palate run`, and return its new problems."""
    command = [sys.executable, "-m", "pipelines.run", "--input", str(source), "--output", str(output), *flags]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    findings = json.loads((output / "report-findings.json").read_text("utf-8"))["findings"]
    return [finding for finding in findings if finding["kind"] == "new_problem"]


def month_rows(held_out: int, seed: int) -> Int64Array:
    return np.random.default_rng(seed).choice(held_out, MONTH, replace=False)


def planted_month(held_out: pa.Table, wordings: list[str], seed: int, column: str = "sentences") -> pa.Table:
    """Draw a month, and end each of its first reviews with one of the `wordings`."""
    rows = held_out.take(month_rows(len(held_out), seed)).to_pylist()
    for row, wording in zip(rows, wordings, strict=False):
        row[column] += [wording] if column == "sentences" else f"\n{wording}"
    return pa.Table.from_pylist(rows, held_out.schema)


def measure_fault(trial: Trial, wordings: list[str], draws: int) -> str:
    """It is found if a new problem counts mostly planted reviews. The rise of a listed problem does not count."""
    names, counts, planted_counts, further = [], [], [], 0
    for seed in range(draws):
        read, is_found = trial.read(planted_month(trial.held_out, wordings, seed)), False
        for problem in new_since(read, trial.baseline, trial.reader, risen=trial.reader.classifier.names):
            reviews = np.unique(read.clauses.reviews[problem.clauses])
            if is_found or np.mean(reviews < PLANTED) <= 0.5:
                further += 1
                continue
            is_found = True
            names.append(problem.entry.problem.name)
            counts.append(len(reviews))
            planted_counts.append(np.count_nonzero(reviews < PLANTED))
    line = f"found in {len(names)} of {draws}, with {further} further findings"
    if names:
        line += f"; it counts {np.mean(counts):.0f}, of which {np.mean(planted_counts):.0f} planted: {names[0]!r}"
    return line


def measure_whole_runs(trial: Trial, wordings: list[str], seed: int) -> str:
    """What `run --trained` and a rerun on the grown input each call new."""
    month = planted_month(pq.read_table(trial.work / "held_out.parquet"), wordings, seed, "text")
    with tempfile.TemporaryDirectory(dir=trial.work) as name:
        folder = Path(name)
        pq.write_table(month, folder / "month.parquet")
        pq.write_table(pa.concat_tables([pq.read_table(trial.work / "earlier.parquet"), month]), folder / "all.parquet")
        shutil.copytree(trial.work / "run", folder / "rerun")
        found = {
            "--trained": run(folder / "month.parquet", folder / "month", "--trained", str(trial.work / "run/model")),
            "a rerun": run(folder / "all.parquet", folder / "rerun", *_QUICK, "--overwrite"),
        }
    return "; ".join(f"{way}: {[(one['problem'], one['found']) for one in new]}" for way, new in found.items())


def measure_null(trial: Trial, draws: int) -> str:
    """Any group counts as false, even one that would be dropped as a listed problem's."""
    table, names = trial.read(trial.held_out).fingerprints.table(), trial.reader.classifier.names
    with_group, with_listed, with_change = 0, 0, 0
    for seed in range(_FIRST_NULL_SEED, _FIRST_NULL_SEED + draws):
        both = Fingerprints.of_table(table.take(month_rows(len(table), seed)), len(names)) + trial.baseline
        rows = np.arange(len(both))
        tally = Tally(names, sparse.csc_array(both.problems.astype(np.int32)))
        with_group += bool(find_groups(both, [rows < MONTH]))
        with_listed += any(in_recent_reviews(tally, rows, both.lengths, [Window(rows < MONTH, None)]))
        with_change += any(changes_since(trial.baseline, tally, rows[:MONTH], both.lengths))
    return (
        f"nothing planted, of {draws} draws: a new group in {with_group}; a listed problem called new, as on a rerun, "
        f"in {with_listed}; a change, as under --trained, in {with_change}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", choices=["apps", "hotels"])
    add_corpora_flag(parser)
    parser.add_argument("--work", type=Path, required=True, help="a folder that keeps this corpus's model")
    parser.add_argument("--draws", type=int, default=10, help="for each fault")
    parser.add_argument("--whole_runs", type=int, default=0, help="so many of those go through both commands too")
    parser.add_argument("--null_draws", type=int, default=100)
    parser.add_argument("--tuning", action="store_true", help="plant the faults that are for tuning")
    flags = parser.parse_args()

    trial = Trial.of(flags.corpora / f"{flags.corpus}.parquet", flags.work)
    print(f"{len(trial.baseline):,} earlier reviews are in the baseline", flush=True)
    faults = tomllib.loads(Path(__file__).with_name("planted_faults.toml").read_text("utf-8"))[flags.corpus]
    for fault, entry in faults.items():
        if entry.get("tuning", False) == flags.tuning:
            wordings = entry["wordings"].splitlines()
            print(f"{fault}: {measure_fault(trial, wordings, flags.draws)}", flush=True)
            for seed in range(flags.whole_runs):
                print(f"  {measure_whole_runs(trial, wordings, seed)}", flush=True)
    print(measure_null(trial, flags.null_draws))


if __name__ == "__main__":
    main()
