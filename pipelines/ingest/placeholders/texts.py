"""Finds a *placeholder*, a site's words for "no text". "Great!" is as frequent, and two things tell them apart.

People who write a phrase alone also write it in other spellings and inside longer reviews, and a site never does.
And an opinion goes with high ratings or with low ones, where a placeholder goes with both.

A *use* of a phrase is a line that is just that phrase. An *echo* is any other row whose text holds its words.
"""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc

from pipelines.ingest.placeholders.frequent import Frequent, count_values, outstanding
from pipelines.ingest.scale import fit_scale
from schemas.errors import UserError

_LONGEST_BYTES = 180
_MOST_WORDS = 9  # A longer text is marked as a copy, and so counted once, whatever it means.
_LEAST_SHARE, _LEAST_ROWS = 0.02, 10
_MOST_SHARE = 0.9  # Of the lines. With next to no other text, nothing shows how people write.
_MOST_ECHOES = 0.02  # For each use of the phrase alone.
_END_OF_SCALE = 0.4  # One and two of five stars are low, and four and five are high.
_LEAST_AT_EACH_END, _LEAST_ROWS_AT_EACH_END = 0.02, 2
_TIMES_THE_NEXT = 3  # Many such phrases are the choices of a list.
_WORD, _BETWEEN_WORDS = re.compile(r"[^\W_]+"), "[^a-z0-9]{1,8}"
_IS_PLAIN = re.compile(r"[^!！]*[^\W\d_][^!！]*")  # It has a letter, and exclaims nothing.


def frequent_lines(records: pa.Table) -> Frequent:
    """Count the frequent short lines of a chunk's texts. A title, and each text column, is a line."""
    lines, _ = _short_lines(records)
    return Frequent.of(lines, _LEAST_SHARE, len(records))


def suspect_lines(frequent: Frequent) -> list[str]:
    """Return the frequent lines that could be placeholders: a few words, with no exclamation mark."""
    return [line for line in frequent.candidates() if len(line.split()) <= _MOST_WORDS and _IS_PLAIN.fullmatch(line)]


@dataclass(frozen=True)
class TextEvidence:
    """Exact counts for the suspected lines. Those of two chunks can be added."""

    rows: int
    lines: int  # Of all texts.
    ratings: Counter[float]  # Of all rows.
    uses: Counter[str]  # By suspect, as are the echoes.
    echoes: Counter[str]
    rated_uses: Counter[tuple[str, float]]  # By (suspect, the row's rating).

    @classmethod
    def of(cls, records: pa.Table, suspects: Collection[str]) -> Self:
        """Count the uses and the echoes of each suspected line in one chunk of records."""
        if not suspects:
            return cls(len(records), lines=0, ratings=Counter(), uses=Counter(), echoes=Counter(), rated_uses=Counter())
        lines, row_of_line = _short_lines(records)
        uses, echoes, rated_uses = Counter[str](), Counter[str](), Counter[tuple[str, float]]()
        for line in suspects:
            rows = row_of_line.filter(pc.equal(lines, line))
            uses[line] = len(rows)
            echoes[line] = _count_holding(records["text"], line) - len(rows.unique())
            rated_uses.update((line, rating) for rating in records["rating"].take(rows).drop_null().to_pylist())
        lines_by_row = pc.add(pc.count_substring(records["text"], "\n"), 1)
        all_lines = pc.sum(lines_by_row, min_count=0).as_py()
        ratings = count_values(records["rating"])
        return cls(len(records), all_lines, ratings, uses, echoes, rated_uses)

    def __add__(self, other: "TextEvidence") -> "TextEvidence":
        return TextEvidence(**{name: getattr(self, name) + getattr(other, name) for name in vars(self)})

    def placeholders(self) -> list[str]:
        """Return the one or two frequent lines that people do not write, and that fit any rating.

        There are none if those are nearly all the text, since nothing then shows how people write.
        """
        least_uses = max(_LEAST_ROWS, _LEAST_SHARE * self.rows)
        passing = {
            line: uses
            for line, uses in self.uses.items()
            if uses >= least_uses and not self._is_echoed(line) and self._goes_with_any_rating(line)
        }
        found = outstanding(Counter(passing), _TIMES_THE_NEXT)  # The one or two that far outnumber the rest, if any.
        return sorted(found) if sum(self.uses[line] for line in found) <= _MOST_SHARE * self.lines else []

    def _is_echoed(self, line: str) -> bool:
        """Whether its words also stand in other reviews. A single one may be a damaged cell."""
        return self.echoes[line] > max(1, _MOST_ECHOES * self.uses[line])

    def _goes_with_any_rating(self, line: str) -> bool:
        """Whether the line comes with both low and high ratings, as no opinion does."""
        try:
            lowest, *_, highest = fit_scale(self.ratings).values
        except UserError:  # There are no ratings, or the run will refuse them.
            return False
        reach = _END_OF_SCALE * (highest - lowest)
        counts = {rating: count for (used, rating), count in self.rated_uses.items() if used == line}
        low = sum(count for rating, count in counts.items() if lowest <= rating <= lowest + reach)
        high = sum(count for rating, count in counts.items() if highest - reach <= rating <= highest)
        return min(low, high) >= max(_LEAST_ROWS_AT_EACH_END, _LEAST_AT_EACH_END * sum(counts.values()))


def _short_lines(records: pa.Table) -> tuple[pa.ChunkedArray, pa.ChunkedArray]:
    """Return the texts' short lines, trimmed, and the row of each."""
    split = pc.split_pattern(records["text"], "\n")
    lines, row_of_line = pc.list_flatten(split), pc.list_parent_indices(split)
    is_short = pc.less_equal(pc.binary_length(lines), _LONGEST_BYTES)
    return pc.utf8_trim_whitespace(lines.filter(is_short)), row_of_line.filter(is_short)


def _count_holding(texts: pa.ChunkedArray, line: str) -> int:
    """Count the texts that hold the line's words, in any letter case and with any punctuation.

    A part of a longer word in Latin letters does not count.
    """
    words = (re.escape(word) for word in _WORD.findall(line))
    pattern = rf"(?:^|[^a-z]){_BETWEEN_WORDS.join(words)}(?:[^a-z]|$)"
    return int(pc.sum(pc.match_substring_regex(texts, pattern, ignore_case=True), min_count=0).as_py())
