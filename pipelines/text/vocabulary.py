"""The vocabulary: fitted from summed word counts, and applied to tokens."""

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
    """Rows of (stem, word, language, count, inner, capitalised).

    The last two count the tokens that do not open a sentence, and those of them that have a capital.
    They leave out `copies`, which are some of these reviews: a text pasted in capitals must not turn words into names.
    """
    counts, inner = _uses(tokens)
    if copies:
        inner -= _uses(copies)[1]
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
    return counts, counts - np.bincount(tokens.ids[tokens.sentence_offsets[:-1]], minlength=len(counts))


def add_word_counts(parts: list[pa.Table]) -> pa.Table:
    return sum_rows(parts, ["stem", "word", "language"])


def group_stems(word_counts: pa.Table, min_count: int) -> pa.Table:
    """One row for each stem that is common enough, from the finished counts of all its forms."""
    counts = word_counts.filter(pc.field("word") != NO_WORD)
    words, languages = (
        _ranked(counts.drop_columns("language"), "word"),
        _ranked(counts.drop_columns("word"), "language"),
    )
    sums = [("word", "list"), ("count", "sum"), ("inner", "sum"), ("capitalised", "sum")]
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
        return np.array(rows, np.int32)[tokens.ids]
