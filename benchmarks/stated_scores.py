"""How often a stated score is found in each corpus, and how often it agrees with the rating. Test rows are left out."""

import os
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from pipelines.text.analysis import analyse
from pipelines.text.sentences import SentencexSplitter
from schemas.cli import Parser, exit_status
from trainer.models.palate.stated import BARE, BARE_OUT_OF, stated_scores

_TOLERANCE = 0.101  # Of the scale: 7.5/10 agrees with both 7 and 8.


def _row(corpus: Path) -> str:
    table = pq.read_table(corpus, columns=["text", "rating"], filters=[("split", "!=", "test")], use_threads=False)
    texts, ratings = table["text"].to_pylist(), table["rating"].to_numpy()
    sentences = analyse(texts, [False] * len(texts), SentencexSplitter())[0]
    started = time.process_time()
    scores, unmeant = stated_scores(sentences)
    seconds = time.process_time() - started
    shares, found = ratings / ratings.max(), ~np.isnan(scores)
    agrees = np.abs(scores - shares[:, None]) <= _TOLERANCE
    agrees[:, BARE] |= np.abs(scores[:, BARE] * BARE_OUT_OF / 5 - shares) <= _TOLERANCE  # It may be out of five.
    kinds = (
        f"{count / len(texts):.2%} | {right / max(count, 1):.1%}"
        for count, right in zip(found.sum(axis=0), agrees.sum(axis=0), strict=True)
    )
    return f"| {corpus.stem} | {' | '.join(kinds)} | {unmeant.mean():.2%} | {seconds:.1f} |"


def main(argv: Sequence[str]) -> None:
    parser = Parser("benchmarks.stated_scores", __doc__)
    parser.add_argument("--corpora", default=os.environ.get("PALATE_CORPORA", "."))
    parser.add_argument("--corpus", nargs="+", default=["films", "hotels", "restaurants", "beers"])
    flags = parser.parse_args(argv)
    print("| corpus | fractions | agree | marks | agree | bare numbers | agree | unmeant sentences | CPU seconds |")
    print("| --- " * 9 + "|")
    for corpus in flags.corpus:
        print(_row(Path(flags.corpora, f"{corpus}.parquet")))


if __name__ == "__main__":
    sys.exit(exit_status(main))
