"""How often a planted fault is reported as new, and how often anything is when nothing was planted.

    python -m benchmarks.new_problems RUN apps|hotels [--draws 10] [--null_draws 100] [--grown] [--tuning]

RUN is a finished `palate run` on that corpus. Some of its reviews are held out at random, which shuffles their dates,
and its problems' classifier is fitted again on the others. Each draw is a month of the held-out ones, of which 5% each
gain one wording of a fault in planted_faults.toml. The month is compared as `run --trained` does, or with --grown as a
rerun on all the reviews does. The run's embedder and list of problems are used as they are.
"""

import argparse
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from schemas.arrays import Int64Array
from schemas.dataset import Dataset
from trainer.folder.reading import PROBLEMS_FILE, ModelFolder
from trainer.labelling.new_problems import BASELINE_BYTES
from trainer.labelling.stored_embedder import stored_embedder
from trainer.novelty import draw
from trainer.novelty.fingerprints import Fingerprints
from trainer.novelty.new_words import WordCounts
from trainer.novelty.search import ReadReviews
from trainer.novelty.windows import Window
from trainer.opinions.classifier import ProblemClassifier
from trainer.opinions.classifier_fitting import fit_classifier
from trainer.opinions.embedder import Embedder
from trainer.opinions.gate import context_moods
from trainer.opinions.problem_file import Problem, parse_problems
from trainer.opinions.sample import Sample, author_numbers
from trainer.reporting.analysis.new_findings import changes_since, in_recent_reviews
from trainer.reporting.analysis.tally import Tally
from trainer.tone.clauses import Clauses

HELD_OUT, MONTH, PLANTED = 1_500, 600, 30  # A month's first reviews are the planted ones.
_SAMPLE_CLAUSES = 12_000

Told = list[tuple[str, Int64Array]]  # Each finding's name, and its reviews in the month.


@dataclass(frozen=True)
class Model:
    embedder: Embedder
    problems: list[Problem]
    classifier: ProblemClassifier
    reviews: pa.Table  # Those of the baseline.
    baseline: Fingerprints
    words: WordCounts

    @classmethod
    def of(cls, run: Path, earlier: pa.Table) -> Self:
        embedder = stored_embedder(ModelFolder(str(run / "model")), remembers=True)
        assert embedder is not None
        problems = parse_problems((run / "model" / PROBLEMS_FILE).read_bytes(), PROBLEMS_FILE)
        drawn = draw.Draw(BASELINE_BYTES)
        drawn.offer(earlier)
        classifier = _fitted(problems, drawn.parts[0], embedder)
        baseline = ReadReviews.of(drawn.parts[0], ["en"], embedder, classifier).fingerprints
        return cls(embedder, problems, classifier, drawn.parts[0], baseline, WordCounts.of(earlier))

    def on_new_reviews(self, month: pa.Table) -> tuple[Told, int]:
        """The new problems, and the number of changes in the listed ones."""
        read = ReadReviews.of(month, ["en"], self.embedder, self.classifier)
        found, recent = read.new_since(self.baseline, self.words), read.fingerprints
        changes = changes_since(self.baseline, _tally(read), np.arange(MONTH), recent.lengths)
        return [(one.entry.problem.name, np.unique(recent.owners[one.complaints])) for one in found], len(list(changes))

    def on_grown_input(self, month: pa.Table) -> tuple[Told, int]:
        reviews = pa.concat_tables([month, self.reviews])
        rows = np.arange(len(reviews))
        read = ReadReviews.of(reviews, ["en"], self.embedder, self.classifier)
        if added := [one.entry.problem for one in read.new_among([rows < MONTH], [self.words])]:
            classifier = _fitted([*self.problems, *added], reviews, self.embedder)
            read = ReadReviews.of(reviews, ["en"], self.embedder, classifier)
        found = in_recent_reviews(_tally(read), rows, read.fingerprints.lengths, [Window(rows < MONTH, None)])
        return [(finding.title, finding.clauses.reviews) for finding in found if finding.clauses], 0


def _fitted(problems: list[Problem], reviews: pa.Table, embedder: Embedder) -> ProblemClassifier:
    """Fit the problems' classifier on the first clauses of these reviews."""
    clauses = Clauses.of(reviews, ["en"])
    texts, owners = clauses.texts[:_SAMPLE_CLAUSES].to_pylist(), clauses.reviews[:_SAMPLE_CLAUSES]
    vectors, rows = embedder.embed(texts), np.arange(len(texts))
    moods = context_moods(embedder.kinds.probabilities(vectors), owners)
    authors = author_numbers(reviews["user_id"])[owners]
    sample = Sample(texts, owners, authors, clauses.languages[rows], rows, vectors, moods)
    return fit_classifier(problems, sample, embedder)


def _tally(read: ReadReviews) -> Tally:
    return Tally(read.classifier.names, sparse.csc_array(read.fingerprints.problems.astype(np.int32)))


def month_of(held_out: pa.Table, wordings: list[str], seed: int) -> pa.Table:
    """Draw a month from the held-out reviews, and add one of the `wordings` to each of its first reviews."""
    month = held_out.take(np.random.default_rng(seed).choice(len(held_out), MONTH, replace=False))
    sentences = month["sentences"].to_pylist()
    for review, wording in zip(sentences, wordings, strict=False):
        review.append(wording)
    column = month.column_names.index("sentences")
    return month.set_column(column, month.field(column), pa.array(sentences, month.field(column).type))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run", type=Path)
    parser.add_argument("corpus", choices=["apps", "hotels"])
    parser.add_argument("--draws", type=int, default=10, help="for each fault")
    parser.add_argument("--null_draws", type=int, default=100)
    parser.add_argument("--grown", action="store_true")
    parser.add_argument("--tuning", action="store_true", help="plant the faults that are for tuning")
    flags = parser.parse_args()

    dataset = Dataset(str(flags.run / "dataset"))
    shards = [dataset.read_table(name, [*draw.COLUMNS, "copy_of"]) for name in dataset.names("reviews")]
    reviews = draw.in_order(pa.concat_tables(shards).filter(pc.field("copy_of").is_null()))
    reviews = reviews.take(np.random.default_rng(0).permutation(len(reviews)))
    model, held_out = Model.of(flags.run, reviews[HELD_OUT:]), reviews[:HELD_OUT]
    compare = model.on_grown_input if flags.grown else model.on_new_reviews
    print(f"{len(reviews) - HELD_OUT:,} earlier reviews, {len(model.baseline):,} in the baseline", flush=True)

    faults = tomllib.loads(Path(__file__).with_name("planted_faults.toml").read_text())[flags.corpus]
    for fault, entry in faults.items():
        if entry.get("tuning", False) != flags.tuning:
            continue
        hits, others = [], 0
        for seed in range(flags.draws):
            told, _ = compare(month_of(held_out, entry["wordings"].splitlines(), seed))
            true = [(name, rows) for name, rows in told if np.mean(rows < PLANTED) > 0.5]
            hits, others = hits + true[:1], others + len(told) - len(true[:1])
        line = f"{fault}: found in {len(hits)} of {flags.draws}, with {others} further findings"
        if hits:
            planted, counted = np.mean([((rows < PLANTED).sum(), len(rows)) for _, rows in hits], axis=0)
            line += f"; it counts {counted:.0f} reviews, {planted:.0f} of them planted, and is named {hits[0][0]!r}"
        print(line, flush=True)

    outcomes = [compare(month_of(held_out, [], 2_000 + seed)) for seed in range(flags.null_draws)]
    new, changed = sum(bool(told) for told, _ in outcomes), sum(bool(changes) for _, changes in outcomes)
    print(f"nothing planted, of {flags.null_draws} draws: a new problem in {new}, a change in {changed}")


if __name__ == "__main__":
    main()
