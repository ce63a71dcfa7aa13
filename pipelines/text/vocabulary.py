"""The vocabulary: fitted from summed word counts, and applied to tokens.

It has a row for each stem. A stem's forms are the words that reduce to it. A type is a distinct spelling.
"""

from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.core.grouping import sum_rows
from pipelines.text.analysis import NO_WORD, Tokens
from schemas import tables
from schemas.arrays import IntArray
from schemas.languages import Language, language

_FORMS_KEPT = 8


def count_words(tokens: Tokens, copies: Tokens | None = None) -> pa.Table:
    """Return a row of (stem, word, language, count, inner, capitalised) for each type that is used.

    `inner` counts the tokens that do not open a sentence, and `capitalised` those of them that have a capital, as a
    name does. Both leave out `copies`, which are the reviews among these that repeat another: a text pasted in capitals
    must not turn words into names.
    """
    counts, inner = _uses(tokens)
    if copies:
        _, inner_in_copies = _uses(copies)
        inner -= inner_in_copies
    columns = {
        **{name: tokens.types[name] for name in ("stem", "word", "language")},
        "count": counts,
        "inner": inner,
        "capitalised": inner * tokens.types["capitalised"].to_numpy(),
    }
    return pa.table(columns).filter(counts > 0)


def _uses(tokens: Tokens) -> tuple[IntArray, IntArray]:
    """Count each type's uses: all of them, and those that do not open a sentence."""
    counts = np.bincount(tokens.ids, minlength=len(tokens.types))
    opening_ids = tokens.ids[tokens.sentence_offsets[:-1]]
    return counts, counts - np.bincount(opening_ids, minlength=len(counts))


def add_word_counts(parts: list[pa.Table]) -> pa.Table:
    return sum_rows(parts, ["stem", "word", "language"])


def group_stems(word_counts: pa.Table, min_count: int) -> pa.Table:
    """Return a VOCABULARY row for each stem with at least `min_count` uses, from the summed rows of `count_words`.

    A stem gets its commonest form as its `word`, and the language that uses it most.
    """
    counts = word_counts.filter(pc.field("word") != NO_WORD)
    words = _ranked(counts.drop_columns("language"), "word")
    languages = _ranked(counts.drop_columns("word"), "language")
    sums = [("word", "list"), ("count", "sum"), ("inner", "sum"), ("capitalised", "sum")]
    # On one thread, each list of forms keeps the ranked order.
    stems = words.group_by("stem", use_threads=False).aggregate(sums).filter(pc.field("count_sum") >= min_count)
    columns = {
        "stem": stems["stem"],
        "word": pc.list_element(stems["word_list"], 0),
        "forms": pc.list_slice(stems["word_list"], 0, _FORMS_KEPT),
        "count": stems["count_sum"],
        "capitalised": stems["capitalised_sum"].to_numpy() / np.maximum(stems["inner_sum"].to_numpy(), 1),
        "language": languages["language"].take(pc.index_in(stems["stem"], languages["stem"])),  # The first match.
    }
    return pa.table(columns, schema=tables.VOCABULARY)


def _ranked(counts: pa.Table, key: str) -> pa.Table:
    """Sum the counts by stem and `key`, and sort them with the commonest first."""
    return sum_rows([counts], ["stem", key]).sort_by([("count", "descending"), (key, "ascending")])


def commonest(stems: list[pa.Table], size: int) -> pa.Table:
    """Return the `size` commonest stems of these tables. Equal counts break alphabetically."""
    ranked = pa.concat_tables([tables.VOCABULARY.empty_table(), *stems])
    order = pc.sort_indices(ranked, [("count", "descending"), ("stem", "ascending")])
    return ranked.take(order[:size])


def with_special_tokens(stems: pa.Table, main_language: str = "en") -> pa.Table:
    """Put rows for padding and for unknown words first. Their `language` records the dataset's main one."""
    names = ["<pad>", "<unk>"]
    special = {"stem": names, "word": names, "forms": [[], []], "count": [0, 0], "capitalised": [0, 0]}
    return pa.concat_tables([pa.table(special | {"language": [main_language] * 2}, schema=tables.VOCABULARY), stems])


class Vocabulary:
    def __init__(self, table: pa.Table) -> None:
        self.table = table
        self.rows: dict[str, int] = {stem: row for row, stem in enumerate(table["stem"].to_pylist())}

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def language(self) -> Language:
        """The dataset's main language."""
        return language(self.table["language"][tables.UNKNOWN_TOKEN].as_py())

    @cached_property
    def token_languages(self) -> list[Language]:
        return list(map(language, self.table["language"].to_pylist()))

    @cached_property
    def shares(self) -> dict[str, float]:
        """Each language's share of the tokens, the greatest first."""
        sums = sum_rows([self.table.select(["language", "count"])], ["language"])
        ranked = sums.sort_by([("count", "descending"), ("language", "ascending")]).to_pylist()
        total = max(sum(row["count"] for row in ranked), 1)
        return {row["language"]: row["count"] / total for row in ranked}

    def encode(self, tokens: Tokens) -> IntArray:
        """Return each token's row in the vocabulary, or UNKNOWN_TOKEN."""
        rows = [self.rows.get(stem, tables.UNKNOWN_TOKEN) for stem in tokens.types["stem"].to_pylist()]
        return np.array(rows, np.int32).take(tokens.ids)
