"""Does the report claim only what is there, and find what is? On a finished `palate run` of real reviews with dates.

First the authors, items, dates and kept columns are shuffled, so that any finding about them is false. Then 3,000
reviews are dealt over two years, and a complaint is added to a fifth of those of the last two months: a real one on
the same aspect, from a review outside the draw, with the tone that it was given.
"""

import argparse
from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from schemas.dataset import Dataset
from trainer.folder.reading import ModelFolder
from trainer.labelling.rows import review_numbers
from trainer.labelling.stored import DatasetSentences
from trainer.reporting.analysis.changes import Timeline
from trainer.reporting.analysis.contents import Answers
from trainer.reporting.analysis.findings import findings
from trainer.reporting.analysis.ledger import Ledger, LeftOut, Shards
from trainer.reporting.analysis.mentions import ROW_COLUMNS, Mentions
from trainer.reporting.analysis.vocabulary import Vocabulary
from trainer.reporting.analysis.words import divisive_words
from trainer.tone.clauses import NEUTRAL

KINDS = ("reviewers", "words", "weak_spot", "strong_spot", "change")
REVIEWS, FIRST_DAY, PLANTED_DAY, END = 3_000, *np.array(["2021-01-01", "2022-11-01", "2023-01-01"], "datetime64[D]")


def kinds_found(ledger: Ledger, mentions: Mentions, vocabulary: Vocabulary) -> Counter[str]:
    answers = Answers.of(ledger, mentions)
    words = None if isinstance(answers.leniency, LeftOut) else divisive_words(ledger, answers.leniency, vocabulary)
    return Counter(own.kind for own in findings(answers, words) if own.kind in KINDS)


def shuffled(ledger: Ledger, random: np.random.Generator) -> Ledger:
    users, items, *kept = (
        own.at(random.permutation(len(ledger))) for own in (ledger.users, ledger.items, *ledger.kept.values())
    )
    kept_columns = dict(zip(ledger.kept, kept, strict=True))
    return replace(ledger, users=users, items=items, kept=kept_columns, dates=random.permutation(ledger.dates))


def finds_the_rise(
    rows: pa.Table, ledger: Ledger, aspects: list[str], aspect: int, random: np.random.Generator
) -> bool:
    """With its aspect, and a start within a month of the true one."""
    reviews, chosen = review_numbers(rows), np.sort(random.choice(review_numbers(rows)[-1] + 1, REVIEWS, replace=False))
    dates = FIRST_DAY + random.integers((END - FIRST_DAY).astype(int), size=REVIEWS)
    late = chosen[dates >= PLANTED_DAY]
    planted = random.choice(late, len(late) // 5, replace=False)
    is_drawn, names = np.isin(reviews, chosen), pc.binary_join(rows["aspects"], "|").to_numpy()
    donors = np.flatnonzero(~is_drawn & (names == aspects[aspect]) & (rows["tone"].to_numpy() <= -NEUTRAL))
    added = rows.take(random.choice(donors, len(planted)))
    added = added.set_column(0, "sentence", pa.repeat(pa.scalar(1, pa.int32()), len(planted)))
    order = np.argsort(np.append(reviews[is_drawn], planted), kind="stable")
    mentions = Mentions.collect(
        [pa.concat_tables([rows.filter(is_drawn), added]).take(order)], dict.fromkeys(aspects, "")
    )
    timeline = Timeline.of(replace(ledger, ratings=ledger.ratings[chosen], dates=dates), mentions)
    return isinstance(timeline, Timeline) and any(
        own.aspect == aspect and own.after > own.before and abs(timeline.starts[own.since] - PLANTED_DAY) <= 31
        for own in timeline.changes
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", help="the folder that `palate run` wrote")
    parser.add_argument("--shuffles", type=int, default=20)
    parser.add_argument("--draws", type=int, default=10, help="for each aspect")
    parser.add_argument("--seed", type=int, default=0)
    flags = parser.parse_args()
    shards = Shards(dataset := Dataset(f"{flags.run}/dataset"))
    sentences = DatasetSentences(dataset, ModelFolder(f"{flags.run}/model"), f"{flags.run}/sentences")
    parts = (shards.without_copies(name, sentences.read(name, ROW_COLUMNS)) for name in shards.names)
    rows = pa.concat_tables(parts).combine_chunks()
    ledger, vocabulary, random = shards.ledger(), Vocabulary(shards), np.random.default_rng(flags.seed)
    mentions = Mentions.collect([rows], vocabulary.core_words)

    print("as they are:", dict(kinds_found(ledger, mentions, vocabulary)))
    false = [kinds_found(shuffled(ledger, random), mentions, vocabulary) for _ in range(flags.shuffles)]
    print(f"shuffles with any finding: {sum(map(bool, false))} of {flags.shuffles}", dict(sum(false, Counter())))
    for entry in Answers.of(ledger, mentions).complaints.entries if flags.draws else ():
        found = sum(
            finds_the_rise(rows, ledger, mentions.aspect_names, entry.aspect, random) for _ in range(flags.draws)
        )
        name = mentions.aspect_names[entry.aspect]
        print(f"a rise in {name}, of which {entry.share.value:.0%} complain: found in {found} of {flags.draws}")


if __name__ == "__main__":
    main()
