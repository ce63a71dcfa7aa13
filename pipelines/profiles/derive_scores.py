"""Derive the packaged table of word scores from SentiWordNet 3.0.

python -m pipelines.profiles.derive_scores SentiWordNet_3.0.0.txt.gz
"""

import gzip
import sys
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from pipelines.text.stems import stemmer


def derive_scores(lines: Iterable[str]) -> pa.Table:
    """Return a row for each single word of SentiWordNet, with lists of its senses' positive and negative scores.

    A word is left out if all its senses are neutral. Each line of the file is one sense, and lists its words as
    "word#2".
    """
    stem = stemmer("en")
    senses = defaultdict(list)  # By word: a pair of scores for each sense.
    for line in lines:
        if line.strip() and not line.lstrip().startswith("#"):
            _, _, positive, negative, terms, *_ = line.split("\t")
            for term in terms.split():
                senses[term.rpartition("#")[0]].append((float(positive), float(negative)))
    rows = []
    for word, scores in sorted(senses.items()):
        positives, negatives = [positive for positive, _ in scores], [negative for _, negative in scores]
        if word.isalpha() and any(positives + negatives):
            rows.append({"word": word, "stem": stem(word), "positive": positives, "negative": negatives})
    return pa.Table.from_pylist(rows)


if __name__ == "__main__":
    with gzip.open(sys.argv[1], "rt", encoding="utf-8") as source:
        target = Path(__file__).parent / "sentiwordnet" / "scores.parquet"
        pq.write_table(derive_scores(source), target, compression="zstd", compression_level=19)
