"""The vocabulary: fitted from summed word counts, and applied to tokens."""

from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.core.arrays import Ints
from pipelines.core.grouping import sum_rows
from pipelines.text.analysis import NO_WORD, Tokens
from pipelines.text.stemming import stem
from schemas import tables

_FORMS_KEPT = 8


def count_words(tokens: Tokens) -> pa.Table:
    """Rows of (stem, word, count, inner, capitalised).

    The last two count the tokens that do not open a sentence, and those of them that have a capital.
    """
    counts = np.bincount(tokens.ids, minlength=len(tokens.types))
    inner = counts - np.bincount(tokens.ids[tokens.sentence_offsets[:-1]], minlength=len(counts))
    columns = {
        "stem": tokens.types["stem"],
        "word": tokens.types["word"],
        "count": counts,
        "inner": inner,
        "capitalised": inner * tokens.types["capitalised"].to_numpy(),
    }
    return pa.table(columns).filter(counts > 0)


def add_word_counts(parts: list[pa.Table]) -> pa.Table:
    return sum_rows(parts, ["stem", "word"])


def group_stems(word_counts: pa.Table, min_count: int) -> pa.Table:
    """One row for each stem that is common enough, from the finished counts of all its forms."""
    words = word_counts.filter(pc.field("word") != NO_WORD).sort_by([("count", "descending"), ("word", "ascending")])
    sums = [("word", "list"), ("count", "sum"), ("inner", "sum"), ("capitalised", "sum")]
    stems = words.group_by("stem", use_threads=False).aggregate(sums).filter(pc.field("count_sum") >= min_count)
    columns = {
        "stem": stems["stem"],
        "word": pc.list_element(stems["word_list"], 0),
        "forms": pc.list_slice(stems["word_list"], 0, _FORMS_KEPT),
        "count": stems["count_sum"],
        "capitalised": stems["capitalised_sum"].to_numpy() / np.maximum(stems["inner_sum"].to_numpy(), 1),
    }
    return pa.table(columns, schema=tables.VOCABULARY)


def commonest(stems: list[pa.Table], size: int) -> pa.Table:
    """Equal counts break alphabetically."""
    ranked = pa.concat_tables([tables.VOCABULARY.empty_table(), *stems])
    order = pc.sort_indices(ranked, [("count", "descending"), ("stem", "ascending")])
    return ranked.take(order[:size])


def with_special_tokens(stems: pa.Table) -> pa.Table:
    names = ["<pad>", "<unk>"]
    special = {"stem": names, "word": names, "forms": [[], []], "count": [0, 0], "capitalised": [0, 0]}
    return pa.concat_tables([pa.table(special, schema=tables.VOCABULARY), stems])


class Vocabulary:
    def __init__(self, table: pa.Table) -> None:
        self.table = table
        self.rows: dict[str, int] = {stem: row for row, stem in enumerate(table["stem"].to_pylist())}

    def __len__(self) -> int:
        return len(self.rows)

    def stem(self, word: str) -> str:
        """As the stemmer would say, which takes a hundred times as long as looking up a known form."""
        return self._stems.get(word) or stem(word)

    @cached_property
    def _stems(self) -> dict[str, str]:
        forms = self.table["forms"].combine_chunks()
        stems = self.table["stem"].take(forms.value_parent_indices())
        return dict(zip(forms.flatten().to_pylist(), stems.to_pylist(), strict=True))

    def encode(self, tokens: Tokens) -> Ints:
        rows = [self.rows.get(stem, tables.UNKNOWN_TOKEN) for stem in tokens.types["stem"].to_pylist()]
        return np.array(rows, np.int32)[tokens.ids]
