"""Does the report claim only what is there, and find what is? On a finished `palate run` of real reviews.

It reads the stored sentence rows, and changes the reviews' columns or drops clauses, so nothing is labelled again.

shuffled   Authors, items, dates and kept columns are shuffled. Any finding about them is false.
shortened  Dates are shuffled, and from a day drawn at random each review keeps only its start: a first sentence, or
           a part drawn between a fifth and nine tenths. Any rise or fall is false.
mixed      Dates are dealt so that the worse items have most of the later reviews. Any rise or fall is false.
versions   Dates are shuffled, and some weeks are made angry by moving unhappy reviews there.
           Each review then gets a version by its date alone. Any finding on a version is false.
planted    3,000 reviews are dealt over two years, and a complaint is added to a fifth of those of the last two months:
           a real one on the same topic or problem, from a review outside the draw.
"""

import argparse
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.random import Generator

from schemas.arrays import Int64Array
from schemas.dataset import Dataset
from schemas.tables import NEUTRAL
from trainer.folder.reading import ModelFolder
from trainer.labelling.rows import review_numbers
from trainer.labelling.stored import DatasetSentences
from trainer.reporting.analysis.changes import Timeline
from trainer.reporting.analysis.contents import Answers
from trainer.reporting.analysis.costs import unhappy
from trainer.reporting.analysis.findings import findings
from trainer.reporting.analysis.ledger import Ledger
from trainer.reporting.analysis.left_out import LeftOut
from trainer.reporting.analysis.mentions import ROW_COLUMNS, Mentions
from trainer.reporting.analysis.names import NOBODY, Names
from trainer.reporting.analysis.shards import Shards
from trainer.reporting.analysis.vocabulary import Vocabulary
from trainer.reporting.analysis.words import divisive_words

CHANGES = "problem_change", "change", "rating_change"
SPOTS = {"weak_spot", "strong_spot"}
FIRST_DAY, PLANTED_DAY = np.array(["2021-01-01", "2022-11-01"], "datetime64[D]")
DAY, DAYS = np.timedelta64(1, "D"), 730
PLANTED_REVIEWS, PLANTED_PROBLEMS = 3_000, 5


@dataclass(frozen=True)
class Run:
    rows: pa.Table
    ledger: Ledger
    mentions: Mentions
    vocabulary: Vocabulary

    @classmethod
    def open(cls, path: str) -> Self:
        dataset, model = Dataset(f"{path}/dataset"), ModelFolder(f"{path}/model")
        shards, sentences = Shards(dataset), DatasetSentences(dataset, model, f"{path}/sentences")
        parts = (shards.without_copies(name, sentences.read(name, ROW_COLUMNS)) for name in shards.names)
        rows, vocabulary = pa.concat_tables(parts).combine_chunks(), Vocabulary(shards)
        mentions = Mentions.collect([rows], vocabulary.core_words, model.problem_names)
        return cls(rows, shards.ledger(), mentions, vocabulary)

    def summed(self, rows: pa.Table) -> Mentions:
        return Mentions.collect([rows], dict.fromkeys(self.mentions.aspect_names, ""), self.mentions.problems.names)

    def random_dates(self, random: Generator) -> np.ndarray:
        return FIRST_DAY + DAY * random.integers(DAYS, size=len(self.ledger))

    def bare(self, dates: np.ndarray) -> Ledger:
        """With these dates, and no authors or kept columns, which only cost time where they are not in question."""
        return replace(self.ledger, dates=dates, kept={}, users=Names([], np.full(len(dates), NOBODY)))


def changes_found(ledger: Ledger, mentions: Mentions) -> set[str]:
    """From the timeline alone, which spares the tables."""
    if isinstance(timeline := Timeline.of(ledger, mentions), LeftOut):
        return set()
    changes = timeline.problems.changes, timeline.topics.changes, timeline.rating_changes
    return {kind for kind, found in zip(CHANGES, changes, strict=True) if found}


def shuffled(run: Run, random: Generator) -> set[str]:
    def dealt(names: Names) -> Names:
        return names.at(random.permutation(len(run.ledger)))

    ledger = replace(
        run.ledger,
        users=dealt(run.ledger.users),
        items=dealt(run.ledger.items),
        kept={column: dealt(groups) for column, groups in run.ledger.kept.items()},
        dates=random.permutation(run.ledger.dates),
    )
    answers = Answers.of(ledger, run.mentions)
    words = None if isinstance(answers.leniency, LeftOut) else divisive_words(ledger, answers.leniency, run.vocabulary)
    kinds = {finding.kind for finding in findings(answers, words)}
    return kinds & {*CHANGES, *SPOTS, "export_change", "reviewers", "words"}


def shortened(run: Run, random: Generator) -> set[str]:
    dates, reviews = run.random_dates(random), review_numbers(run.rows)
    is_late = (dates >= FIRST_DAY + DAY * random.integers(DAYS // 5, DAYS - 30))[reviews]
    if random.random() < 0.5:
        is_start = run.rows["sentence"].to_numpy() == 0
    else:
        places = np.arange(len(reviews)) - np.searchsorted(reviews, reviews)
        is_start = places < random.uniform(0.2, 0.9) * np.bincount(reviews)[reviews]
    return changes_found(run.bare(dates), run.summed(run.rows.filter(~is_late | is_start)))


def mixed(run: Run, random: Generator) -> set[str]:
    items = run.ledger.items
    quality = items.means(run.ledger.ratings) + random.normal(0, 0.3, len(items))
    is_worse = items.spread(quality) < np.median(items.spread(quality))
    is_late = random.random(len(run.ledger)) < np.where(is_worse, 0.6, 0.05)
    cut = random.integers(DAYS // 2, DAYS - 60)
    days = np.where(is_late, random.integers(cut, DAYS, len(is_late)), random.integers(cut, size=len(is_late)))
    return changes_found(run.bare(FIRST_DAY + DAY * days), run.mentions)


def versions(run: Run, random: Generator) -> set[str]:
    days = (run.random_dates(random) - FIRST_DAY) // DAY
    first_bad_day, bad_days = random.integers(DAYS - 60), random.integers(20, 60)
    moved = np.flatnonzero(unhappy(run.ledger, run.mentions) & (random.random(run.mentions.text_count) < 0.15))
    days[moved] = first_bad_day + random.integers(bad_days, size=len(moved))
    lags = random.exponential(random.choice([0, 5, 20]), len(days))  # How long each writer took to update.
    numbers = ((days - lags).clip(min=0) // random.integers(30, 120)).astype(np.int64)
    column = Names([f"1.{number}" for number in range(numbers.max() + 1)], numbers)
    no_items = Names([], np.full(len(days), NOBODY))
    ledger = replace(run.bare(FIRST_DAY + DAY * days), items=no_items, kept={"version": column})
    return {finding.kind for finding in findings(Answers.of(ledger, run.mentions))} & SPOTS


def finds_the_rise(run: Run, column: str, subject: int, name: str, random: Generator) -> bool:
    """With its subject, and a start within a month of the true one. `column` is `aspects` or `problems`."""
    reviews = review_numbers(run.rows)
    chosen = np.sort(random.choice(run.mentions.text_count, PLANTED_REVIEWS, replace=False))
    dates = FIRST_DAY + DAY * random.integers(DAYS, size=PLANTED_REVIEWS)
    late = chosen[dates >= PLANTED_DAY]
    planted, is_drawn = random.choice(late, len(late) // 5, replace=False), np.isin(reviews, chosen)
    is_donor = (pc.binary_join(run.rows[column], "|").to_numpy() == name) & (run.rows["tone"].to_numpy() <= -NEUTRAL)
    added = run.rows.take(random.choice(np.flatnonzero(is_donor & ~is_drawn), len(planted)))
    added = added.set_column(0, "sentence", pa.repeat(pa.scalar(1, pa.int32()), len(planted)))
    order = np.argsort(np.append(reviews[is_drawn], planted), kind="stable")
    mentions = run.summed(pa.concat_tables([run.rows.filter(is_drawn), added]).take(order))

    timeline = Timeline.of(_of_reviews(run.ledger, chosen, dates), mentions)
    if isinstance(timeline, LeftOut):
        return False
    return any(
        change.subject == subject and change.is_rise and abs(timeline.starts[change.since] - PLANTED_DAY) <= 31 * DAY
        for change in (timeline.problems if column == "problems" else timeline.topics).changes
    )


def _of_reviews(ledger: Ledger, rows: Int64Array, dates: np.ndarray) -> Ledger:
    return Ledger(ledger.users.at(rows), ledger.items.at(rows), {}, ledger.ratings[rows], dates, ledger.scale)


def count_false(run: Run, trial: Callable[[Run, Generator], set[str]], draws: int, random: Generator) -> None:
    found = [trial(run, random) for _ in range(draws)]
    kinds = Counter(kind for kinds in found for kind in kinds)
    print(f"{trial.__name__}: a false finding in {sum(map(bool, found))} of {draws}", dict(kinds), flush=True)


def count_planted(run: Run, draws: int, random: Generator) -> None:
    answers = Answers.of(run.ledger, run.mentions)
    for column, names, entries in (
        ("aspects", run.mentions.aspect_names, answers.complaints.entries),
        ("problems", run.mentions.problems.names, answers.problems.entries[:PLANTED_PROBLEMS]),
    ):
        total = 0
        for entry in entries:
            found = sum(finds_the_rise(run, column, entry.subject, names[entry.subject], random) for _ in range(draws))
            print(f"  a rise in {names[entry.subject]} ({entry.share.value:.0%}): found in {found} of {draws}")
            total += found
        print(f"planted in {column}: found in {total} of {draws * len(entries)}", flush=True)


def main() -> None:
    trials = {trial.__name__: trial for trial in (shuffled, shortened, mixed, versions)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run", help="the folder that `palate run` wrote")
    parser.add_argument("--only", nargs="+", choices=[*trials, "planted"], default=[*trials, "planted"])
    parser.add_argument("--draws", type=int, default=100)
    parser.add_argument("--planted_draws", type=int, default=10, help="for each topic, and for the leading problems")
    parser.add_argument("--seed", type=int, default=0)
    flags = parser.parse_args()
    run, random = Run.open(flags.run), np.random.default_rng(flags.seed)
    for name in flags.only:
        if name == "planted":
            count_planted(run, flags.planted_draws, random)
        elif name != "mixed" or len(run.ledger.items) > 1:
            count_false(run, trials[name], flags.draws, random)


if __name__ == "__main__":
    main()
