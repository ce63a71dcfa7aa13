"""Derive the packaged valences from VADER's lexicon and Hu and Liu's, as NLTK's data package holds them.

python -m trainer.tone.derive_valences vader_lexicon.txt positive-words.txt negative-words.txt
"""

import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from schemas.tokens import words

_VADER_PLAIN_PRAISE = 2  # On its scale from -4 to 4.
_ONE_SOURCE_DIVISOR = 1.5  # Set by hand.


def derive_valences(vader: list[str], positive: list[str], negative: list[str]) -> pa.Table:
    """Return a table of words and their valences, from the lines of VADER's file and of Hu and Liu's two.

    A valence is the mean of the two sources, on a scale where plain praise is 1. A word that only one lists counts for
    less.
    """
    vader_fields = [line.split("\t") for line in vader if "\t" in line]  # A word, its mean grade, and more.
    graded = {word: float(mean) / _VADER_PLAIN_PRAISE for word, mean, *_ in vader_fields}
    signs = dict.fromkeys(positive, 1.0) | dict.fromkeys(negative, -1.0)
    rows = []
    for word in sorted(graded.keys() | signs.keys()):
        valences = [source[word] for source in (graded, signs) if word in source]
        is_one_word = words(word) == [word] and not word.isdecimal()  # As Palate's tokeniser would give it.
        if is_one_word and sum(valences) != 0:
            divisor = len(valences) if len(valences) > 1 else _ONE_SOURCE_DIVISOR
            rows.append({"word": word, "valence": round(sum(valences) / divisor, 2)})
    return pa.Table.from_pylist(rows)


if __name__ == "__main__":
    vader, positive, negative = (Path(name).read_text("latin-1").splitlines() for name in sys.argv[1:])
    table = derive_valences(vader, positive, negative)
    pq.write_table(table, Path(__file__).parent / "valences" / "valences.parquet", compression="zstd")
