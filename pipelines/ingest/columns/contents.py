"""What a sample of a column's cells says of it. The rules that choose a table's columns ask these questions.

The thresholds are rules of thumb, and were not fitted.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean

from pipelines.ingest.cells import BLANKS
from pipelines.ingest.dates import is_date
from pipelines.ingest.names import normalise_name, rank_of_name
from pipelines.ingest.ratings import (
    MOST_ANSWERS,
    READABLE_SHARE,
    is_clear_verdict,
    is_for_or_against,
    is_rating,
    is_unreadable_rating,
    parse_rating,
    rating_words_of,
)
from pipelines.ingest.wording import RATING_QUESTION_WORDS, WORD, is_question, mentions

_TESTED = 200  # Cells, spread over the sample.
_LONGEST_BLANK = max(map(len, BLANKS))
# A link, an email address, JSON, a code, or only digits and signs.
_NO_WORDS = re.compile(r"""https?://\S*$|www\.\S*$|\S+@\S+$|\[?\{["']|\[["'\]]|[\w-]*\d[\w-]*$|[\W\d]*$""", re.ASCII)
_NO_PERSON = re.compile(r"(?i)\b(?:the|of|and|in|for)\b|[:&]")
_EXCERPT_MARK = re.compile(r"<(b|em|mark|strong)\b[^<>]*>[^<>]{1,40}</\1>|^(?:\.\.\.|…)|(?:\.\.\.|…)$")
_LIST_SEPARATOR = re.compile(r"[;,|\n]")


@dataclass(eq=False)
class Column:
    """One column of a table, with a sample of its cells."""

    name: str
    key: str  # Its name, or `@` and its number where the name is blank or shared.
    cells: Sequence[str] = ()  # Trimmed. There are none where only names may count.
    in_path: bool = False  # It is a file's name, or a folder such as `split=train`.
    has_more_rows: bool = False  # The table has more rows than these.
    wording: str = ""  # What it asks, with any second row of the header. By default, its name.

    def __post_init__(self) -> None:
        self.wording = self.wording or self.name

    @property
    def is_question(self) -> bool:
        return is_question(self.wording)

    @cached_property
    def filled(self) -> list[str]:
        """The cells that are not blank."""
        return [cell for cell in self.cells if len(cell) > _LONGEST_BLANK or cell.lower() not in BLANKS]

    @cached_property
    def values(self) -> list[str]:
        """The starts of up to 200 filled cells, for the tests that are slow."""
        return [cell[:300] for cell in self.filled[:: len(self.filled) // _TESTED + 1]]

    def share(self, test: Callable[[str], object]) -> float:
        """Return the share of its values that pass `test`."""
        return fmean(bool(test(value)) for value in self.values) if self.values else 0

    @cached_property
    def distinct_share(self) -> float:
        """The share of its values that are distinct."""
        return len(set(self.filled)) / max(len(self.filled), 1)

    @property
    def is_varied(self) -> bool:
        """Whether it has more than a few different values, for its number of rows."""
        return self.distinct_share >= 0.5 or len(set(self.filled)) >= 6

    @cached_property
    def mean_words(self) -> float:
        """The mean number of words in a value."""
        return fmean(len(WORD.findall(value)) for value in self.values) if self.values else 0

    @cached_property
    def has_words(self) -> bool:
        """Whether most values are words, and not links, codes, ratings or dates."""

        def is_words(value: str) -> bool:
            return not ((value.isascii() and _NO_WORDS.match(value)) or is_rating(value))

        return self.share(is_words) >= 0.5 and not self.has_dates

    @cached_property
    def has_names(self) -> bool:
        """Whether it holds proper names: most of the words after each cell's first start with a capital."""
        words = [word for value in self.values for word in WORD.findall(value)[1:]]
        return 2 * sum(word[0].isupper() for word in words) >= len(words)

    @cached_property
    def is_prose(self) -> bool:
        """Whether it holds varied phrases or sentences, and not names."""
        return self.mean_words >= 3 and self.is_varied and self.has_words and not self.has_names

    @cached_property
    def written_share(self) -> float:
        """The share of its words that people wrote, and did not pick from a list.

        Each cell is split at commas and the like. A piece that recurs in several cells is taken for a picked option,
        and a cell counts as written if under half of its words are in such pieces.
        """
        counts = Counter(option for options in self._options for option in set(options))
        least_recurrences = 2 if len(self.values) < 40 else 3
        written_words = all_words = 0
        for options in self._options:
            words = sum(len(WORD.findall(option)) for option in options)
            picked_words = sum(len(WORD.findall(option)) for option in options if counts[option] >= least_recurrences)
            all_words += words
            if picked_words < words / 2:
                written_words += words
        return written_words / max(all_words, 1)

    @property
    def has_sentences(self) -> bool:
        return self.mean_words >= 5 and self.share(lambda cell: cell.endswith(tuple(".!?。！"))) >= 0.5

    @property
    def has_excerpts(self) -> bool:
        """Whether most cells are as a search shows a text: cut short, or with the sought words in bold."""
        return 2 * sum(bool(_EXCERPT_MARK.search(cell[:2000])) for cell in self.filled) > len(self.filled)

    @property
    def is_masked(self) -> bool:
        """Whether signs such as **** stand in every row."""
        return bool(self.filled) and all(set(cell) <= set("*•#█ ") for cell in self.filled)

    @property
    def has_ticked_lists(self) -> bool:
        """Whether its cells are lists of ticked options: there are fewer different options than different cells."""
        return len({option for options in self._options for option in options}) < len(set(self.values))

    @cached_property
    def _options(self) -> list[list[str]]:
        """Some cells, each split at commas and the like, as if it were a list of ticked options."""
        cells = self.filled[:: len(self.filled) // _TESTED + 1]
        return [[option.strip() for option in _LIST_SEPARATOR.split(cell[:2000]) if option.strip()] for cell in cells]

    @property
    def is_closed(self) -> bool:
        """Whether it answers a closed question: it has only a few answers, or only the words of a scale."""
        return bool(self.filled) and (not self.is_varied or (self.written_share < 0.5 and bool(self.rating_words)))

    @property
    def is_tick_box(self) -> bool:
        """Whether its only value is the end of its own header, as a form writes a ticked box."""
        return len(set(self.filled)) == 1 and normalise_name(self.wording).endswith(normalise_name(self.filled[0]))

    def without_yes_and_no(self) -> "Column":
        """Return the column with each bare "Yes" or "No" blanked. Many answer an open question so."""
        return replace(self, cells=["" if is_for_or_against(cell.rstrip(".!")) else cell for cell in self.cells])

    @property
    def has_ids(self) -> bool:
        """Whether it could hold names or codes: neither sentences nor scores for one aspect."""
        holds_scores = self.has_ratings and max(self.ratings) <= 10
        if holds_scores and not normalise_name(self.name).endswith("id"):
            return False
        holds_sentences = self.is_prose and self.mean_words >= 6 and self.distinct_share > 0.8
        return not holds_sentences

    @cached_property
    def has_dates(self) -> bool:
        return self.share(is_date) >= 0.5

    @cached_property
    def rating_words(self) -> dict[str, float | None]:
        """The rating that each answer stands for, if the answers are the words of one scale."""
        return rating_words_of(self.filled) if len(set(self.values)) <= MOST_ANSWERS else {}

    @cached_property
    def ratings(self) -> list[float]:
        """Its values as numbers, less those that cannot be read. Empty unless over half of its answers can.

        Where the header or the words say that it is a rating, cells are read leniently: words may label a number, and
        "not rated" is no answer. Elsewhere a cell must be a rating by itself.
        """
        is_named = rank_of_name("rating", self.name) is not None or mentions(self.wording, *RATING_QUESTION_WORDS)
        if is_named or self.rating_words:
            parsed = [parse_rating(cell, self.rating_words) for cell in self.values]
            answers = sum(rating is not None for rating in parsed)
        else:
            parsed = [parse_rating(cell) for cell in self.values if is_rating(cell)]
            answers = len(self.values)
        numbers = [rating for rating in parsed if rating is not None and not math.isnan(rating)]
        return numbers if len(numbers) > answers / 2 else []

    @property
    def distinct_ratings(self) -> int:
        return len(set(self.ratings))

    @cached_property
    def is_readable(self) -> bool:
        """Whether nearly all of its values are ratings, or say that there is none."""
        unreadable = self.share(lambda cell: is_unreadable_rating(cell, self.rating_words))
        return self.has_ratings and 1 - unreadable >= READABLE_SHARE

    @property
    def has_quiz_scores(self) -> bool:
        """Whether it holds a quiz's scores as Google Forms writes them: "7 / 10"."""
        return self.share(lambda cell: " / " in cell) > 0.9

    @cached_property
    def has_ratings(self) -> bool:
        """Whether it holds numbers as people rate: not a count of votes, nor a model's score between -1 and 1."""
        if not (ratings := sorted(self.ratings)):
            return False
        outliers = max(len(ratings) // 30, 1) if len(ratings) > 5 else 0  # At each end. A row of totals is one.
        low, median, high = ratings[outliers], ratings[len(ratings) // 2], ratings[-1 - outliers]
        if high <= 1 and not all(map(_is_in_twentieths, ratings)):  # People use no finer step.
            return False
        is_percentage = low >= 0 and high <= 100 and 3 * median >= high  # Counts are mostly far below their highest.
        is_small_scale = low >= -5 and high <= 10
        return is_percentage or is_small_scale

    @cached_property
    def can_only_be_ratings(self) -> bool:
        """Whether its values are unlike anything but ratings.

        They are clear verdicts, such as "Positive", or else a scale in whole or half steps that ends between 3 and 10.
        So a flag of 0 and 1, a count and the rows' numbers all fail.
        """
        if self.share(is_clear_verdict) > 0.9:
            return True
        if not self.has_ratings:
            return False
        counts = Counter(self.ratings)
        lowest, highest = min(counts), max(counts)
        is_small_scale = 0 <= lowest < highest and 3 <= highest <= 10
        is_in_halves = all(rating % 0.5 == 0 for rating in counts)
        zeros = counts[0]
        is_mostly_zero = zeros == max(counts.values()) and zeros > len(self.ratings) / 3  # As a count of votes is.
        return is_small_scale and is_in_halves and not is_mostly_zero and not self.is_numbering

    @property
    def is_numbering(self) -> bool:
        """Whether its numbers only ever rise, as those that number the rows do."""
        return len(self.ratings) > 5 and self.ratings == sorted(set(self.ratings))

    def could_be_people(self, longest: float) -> bool:
        """Whether it could hold people's names, of under `longest` words on average.

        The names of films and firms have articles, colons and more words.
        """
        return self.share(_NO_PERSON.search) < 0.15 and self.mean_words < longest

    @property
    def has_means(self) -> bool:
        """Whether most of its ratings have a fraction, as means do."""
        return sum(rating % 1 > 0 for rating in self.ratings) > 0.6 * len(self.ratings)

    @property
    def comes_in_runs(self) -> bool:
        """Whether most rows repeat the one above, as in a file that has one item after another."""
        changes = sum(a != b for a, b in zip(self.filled, self.filled[1:], strict=False))
        return len(self.filled) > 2 and 2 * changes < len(self.filled) - 1

    def determines(self, other: "Column") -> bool:
        """Whether a value here all but fixes the other column's, as a product's id fixes its name.

        Some rows must repeat a value here, and nearly all of those must repeat the other column's value too.
        """
        first_partner: dict[str, str] = {}  # By value here: the other column's, in the first row that has it.
        agreements = []
        for cell, other_cell in zip(self.cells, other.cells, strict=True):
            if not cell or not other_cell:
                continue
            if cell in first_partner:
                agreements.append(first_partner[cell] == other_cell)
            else:
                first_partner[cell] = other_cell
        return len(agreements) > 1 and fmean(agreements) >= 0.9

    def complements(self, other: "Column") -> bool:
        """Whether it is filled only where the other is not, as in two sites' exports put together."""
        overlaps = any(cell and other_cell for cell, other_cell in zip(self.cells, other.cells, strict=False))
        may_have_values = bool(self.filled) or self.has_more_rows  # They may lie beyond the sample.
        return may_have_values and not overlaps

    def repeats(self, other: "Column") -> bool:
        """Whether its words are those of the other column in the same row, as a cleaned or shortened copy's are."""
        pairs = [pair for pair in zip(self.cells, other.cells, strict=True) if all(pair)][:_TESTED]
        shared = total = 0
        for cell, other_cell in pairs:
            words = WORD.findall(cell[:300].casefold())
            shared += sum(word in other_cell.casefold() for word in words)
            total += len(words)
        are_mostly_both_filled = 2 * len(pairs) >= len(self.values)
        return are_mostly_both_filled and shared > 0.8 * total

    def mirrors(self, other: "Column") -> bool:
        """Whether the two columns' values pair off one to one, as ids and names do."""
        pairs = set(zip(self.cells, other.cells, strict=True))
        return bool(self.filled) and len(pairs) == len(set(self.cells)) == len(set(other.cells))


def _is_in_twentieths(number: float) -> bool:
    return round(number * 20, 3) % 1 == 0
