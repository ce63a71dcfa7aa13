"""How well the judge of stated scores does on authors and on written lines that it was not fitted on.

A corpus gives how often a score is found and how often it agrees with the rating; test rows are left out. The written
examples give how often a score is accepted, and how often a date, a count or another person's score is. With --model,
it gives that model's accuracy on rated reviews by strangers that plainly state a score.
"""

import sys
import time
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.corpora import add_corpora_flag
from pipelines.scoring import Predictor
from pipelines.text.analysis import analyse
from pipelines.text.sentences import SentencexSplitter
from schemas.arrays import Float32Array, Float64Array
from schemas.cli import Parser, exit_status
from trainer.models.palate.stated.candidates import KINDS, find_candidates
from trainer.models.palate.stated.examples import Example, written_examples
from trainer.models.palate.stated.fitting import RatedCandidates, fit_judge
from trainer.models.palate.stated.scores import distance, stated_scores

_TOLERANCE = 0.101  # Of the scale: 7.5/10 agrees with both 7 and 8.
_FOLDS = 4
# It picks the reviews to measure on, so it owes nothing to the code that is measured.
_PLAIN_FRACTION = (
    r"(?i)\b(10|\d(\.\d)?|zero|one|two|three|four|five|six|seven|eight|nine|ten)( stars?)?"
    r" ?(/|out of) ?(10|5|4|ten|five|four)\b"
)


def _fold(name: str) -> int:
    return zlib.crc32(name.encode()) % _FOLDS


def _found_and_agreeing(shares: Float32Array, ratings: Float64Array) -> str:
    cells = []
    for kind in range(KINDS):
        found = np.count_nonzero(~np.isnan(shares[:, kind]))
        agreeing = np.count_nonzero(distance(kind, shares[:, kind], ratings) <= _TOLERANCE)
        cells.append(f"{found / len(ratings):.2%} | {agreeing / max(found, 1):.1%}")
    return " | ".join(cells)


def _held_out_lines(rated: RatedCandidates, examples: list[Example]) -> str:
    """The shares of scores and of other candidates that are accepted by a judge that never saw their line."""
    accepted: dict[bool, list[bool]] = {True: [], False: []}
    for fold in range(_FOLDS):
        held_out = [example for example in examples if _fold(example.line) == fold]
        judge = fit_judge(rated, 1, [example for example in examples if _fold(example.line) != fold])
        log_odds = judge.log_odds([example.candidate for example in held_out])[:, 0]
        for example, judged in zip(held_out, log_odds, strict=True):
            accepted[example.probability > 0].append(judged > 0)
    return f"{np.mean(accepted[True]):.1%} | {np.mean(accepted[False]):.1%}"


def _print_rows(corpus: Path, examples: list[Example]) -> None:
    table = pq.read_table(corpus, columns=["text", "rating", "user_id"], filters=[("split", "!=", "test")])
    sentences = analyse(table["text"].to_pylist(), [False] * len(table), SentencexSplitter())[0]
    ratings = table["rating"].to_numpy() / table["rating"].to_numpy().max()
    folds = np.array([_fold(user or "") for user in table["user_id"].to_pylist()])

    started = time.process_time()
    shares = stated_scores(sentences).shares
    seconds = time.process_time() - started
    print(f"| {corpus.stem} | prior | {_found_and_agreeing(shares, ratings)} | | | {seconds:.1f} |")

    started = time.process_time()
    candidates = [candidate for candidate in find_candidates(sentences) if candidate.is_on_a_scale]
    rows = [candidate.review for candidate in candidates]
    rated = RatedCandidates(candidates, ratings[rows], folds[rows])
    judge = fit_judge(rated, _FOLDS, examples)
    seconds = time.process_time() - started
    found = _found_and_agreeing(stated_scores(sentences, None, judge, folds).shares, ratings)
    print(f"| {corpus.stem} | fitted | {found} | {_held_out_lines(rated, examples)} | {seconds:.1f} |")


def _print_accuracy(model: Path, reviews: Path) -> None:
    table = pq.read_table(reviews, columns=["text", "rating"])
    stating = table.filter(pc.match_substring_regex(table["text"], _PLAIN_FRACTION))
    predicted = Predictor.load(model).predict(stating.select(["text"]))["predicted_rating"]
    accuracy = np.mean(predicted.to_numpy() == stating["rating"].to_numpy())
    print(f"accuracy on the {len(stating):,} of {len(table):,} reviews that hold a fraction: {accuracy:.1%}")


def main(argv: Sequence[str]) -> None:
    parser = Parser("benchmarks.stated_scores", __doc__)
    add_corpora_flag(parser)
    parser.add_argument("--corpus", nargs="+", default=["films", "hotels", "restaurants", "beers"])
    parser.add_argument("--model", nargs=2, type=Path, metavar=("MODEL", "REVIEWS"), help="REVIEWS is Parquet")
    flags = parser.parse_args(argv)
    if flags.model:
        model, reviews = flags.model
        _print_accuracy(model, reviews)
        return
    columns = ["corpus", "judge", "fractions", "agree", "marks", "agree", "bare numbers", "agree"]
    columns += ["written scores accepted", "other written candidates accepted", "CPU seconds to judge or fit"]
    print(f"| {' | '.join(columns)} |")
    print("| --- " * len(columns) + "|")
    examples = written_examples()
    for corpus in flags.corpus:
        _print_rows(flags.corpora / f"{corpus}.parquet", examples)


if __name__ == "__main__":
    sys.exit(exit_status(main))
