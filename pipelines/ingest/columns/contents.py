"""What a sample of a column's cells says of it."""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean

from pipelines.ingest.cells import BLANKS
from pipelines.ingest.dates import is_date
from pipelines.ingest.names import plain, rank
from pipelines.ingest.ratings import (
    MOST_ANSWERS,
    READABLE_SHARE,
    is_for_or_against,
    is_rating,
    is_verdict,
    parse_rating,
    word_set,
)
from pipelines.ingest.wording import VERDICT_WORDS, WORD, is_question, mentions

_TESTED = 200  # Cells, spread over the sample.
_NO_WORDS = re.compile(r"""https?://\S*$|www\.\S*$|\S+@\S+$|\[?\{["']|\[["'\]]|[\w-]*\d[\w-]*$|[\W\d]*$""", re.ASCII)
_NO_PERSON = re.compile(r"(?i)\b(?:the|of|and|in|for)\b|[:&]")
_EXCERPT_MARK = re.compile(r"<(b|em|mark|strong)\b[^<>]*>[^<>]{1,40}</\1>|^(?:\.\.\.|…)|(?:\.\.\.|…)$")
_LIST_SEPARATOR = re.compile(r"[;,|\n]")


@dataclass(eq=False)
class Column:
    name: str
    key: str  # As `column_keys` gives it.
    cells: Sequence[str] = ()  # Trimmed. There are none where only names may count.
    in_path: bool = False  # It is a file's name, or a folder such as `split=train`.
    goes_on: bool = False  # The table has more rows than these.
    wording: str = ""  # What it asks, with any second row of the header. By default, its name.

    def __post_init__(self) -> None:
        self.wording = self.wording or self.name

    @property
    def is_question(self) -> bool:
        return is_question(self.wording)

    @cached_property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if len(cell) > 4 or cell.lower() not in BLANKS]

    @cached_property
    def values(self) -> list[str]:
        return [cell[:300] for cell in self.filled[:: len(self.filled) // _TESTED + 1]]

    def share(self, test: Callable[[str], object]) -> float:
        return fmean(bool(test(value)) for value in self.values) if self.values else 0

    @cached_property
    def variety(self) -> float:
        """The share of its values that are distinct."""
        return len(set(self.filled)) / max(len(self.filled), 1)

    @property
    def is_varied(self) -> bool:
        return self.variety >= 0.5 or len(set(self.filled)) >= 6

    @cached_property
    def length(self) -> float:
        """In words, on average."""
        return fmean(len(WORD.findall(value)) for value in self.values) if self.values else 0

    @cached_property
    def has_words(self) -> bool:
        def is_words(value: str) -> bool:
            return not ((value.isascii() and _NO_WORDS.match(value)) or is_rating(value))

        return self.share(is_words) >= 0.5 and not self.has_dates

    @cached_property
    def has_names(self) -> bool:
        """Whether most of its words, the first aside, start with a capital."""
        words = [word for value in self.values for word in WORD.findall(value)[1:]]
        return 2 * sum(word[0].isupper() for word in words) >= len(words)

    @cached_property
    def is_prose(self) -> bool:
        return self.length >= 3 and self.is_varied and self.has_words and not self.has_names

    @cached_property
    def written_share(self) -> float:
        """The share of its words that people wrote. What they pick from a list, one option or several, recurs."""
        counts = Counter(option for options in self._options for option in set(options))
        often = 2 if len(self.values) < 40 else 3
        written = total = 0
        for options in self._options:
            lengths = [len(WORD.findall(option)) for option in options]
            picked = sum(length for option, length in zip(options, lengths, strict=True) if counts[option] >= often)
            total += sum(lengths)
            written += sum(lengths) if 2 * picked < sum(lengths) else 0
        return written / max(total, 1)

    @property
    def has_sentences(self) -> bool:
        return self.length >= 5 and self.share(lambda cell: cell.endswith(tuple(".!?。！"))) >= 0.5

    @property
    def has_excerpts(self) -> bool:
        """As a search or a preview shows a text: cut short, or with the words that were sought in bold."""
        return 2 * sum(bool(_EXCERPT_MARK.search(cell[:2000])) for cell in self.filled) > len(self.filled)

    @property
    def is_masked(self) -> bool:
        """Whether signs such as **** stand in every row."""
        return bool(self.filled) and all(set(cell) <= set("*•#█ ") for cell in self.filled)

    @property
    def has_ticked_lists(self) -> bool:
        """Whether a few options make many different cells."""
        return len({option for options in self._options for option in options}) < len(set(self.values))

    @cached_property
    def _options(self) -> list[list[str]]:
        cells = self.filled[:: len(self.filled) // _TESTED + 1]
        return [[option.strip() for option in _LIST_SEPARATOR.split(cell[:2000]) if option.strip()] for cell in cells]

    @property
    def is_closed(self) -> bool:
        """Whether it has only a few answers, or only the words of a scale."""
        return bool(self.filled) and (not self.is_varied or (self.written_share < 0.5 and bool(self.rating_words)))

    @property
    def is_tick_box(self) -> bool:
        """Whether all that it holds is its own label."""
        return len(set(self.filled)) == 1 and plain(self.wording).endswith(plain(self.filled[0]))

    def without_yes_and_no(self) -> "Column":
        """What is left where most answer "Did you have any problems?" with a bare "No"."""
        return replace(self, cells=["" if is_for_or_against(cell.rstrip(".!")) else cell for cell in self.cells])

    @property
    def has_ids(self) -> bool:
        """Names or codes, unlike sentences and unlike a score for one aspect."""
        is_score = self.has_ratings and max(self.ratings) <= 10 and not plain(self.name).endswith("id")
        return not (is_score or (self.is_prose and self.length >= 6 and self.variety > 0.8))

    @cached_property
    def has_dates(self) -> bool:
        return self.share(is_date) >= 0.5

    @cached_property
    def rating_words(self) -> dict[str, float | None]:
        return word_set(self.filled) if len(set(self.values)) <= MOST_ANSWERS else {}

    @cached_property
    def ratings(self) -> list[float]:
        """Empty unless most of its values can be read as ratings."""
        words = self.rating_words
        is_named = rank("rating", self.name) is not None or mentions(self.wording, *VERDICT_WORDS)
        may_be_labelled = words or is_named
        read = [parse_rating(cell, words) if may_be_labelled or is_rating(cell) else None for cell in self.values]
        read = [rating for rating in read if rating is not None or not may_be_labelled]
        numbers = [rating for rating in read if rating is not None and not math.isnan(rating)]
        return numbers if 2 * len(numbers) > len(read) else []

    @property
    def steps(self) -> int:
        return len(set(self.ratings))

    @cached_property
    def is_readable(self) -> bool:
        """Whether nearly all of its values are ratings, or say that there is none."""
        unreadable = self.share(lambda cell: math.isnan(parse_rating(cell, self.rating_words) or 0))
        return self.has_ratings and 1 - unreadable >= READABLE_SHARE

    @property
    def has_quiz_marks(self) -> bool:
        """As Google Forms writes them: "7 / 10"."""
        return self.share(lambda cell: " / " in cell) > 0.9

    @cached_property
    def has_ratings(self) -> bool:
        """Numbers as people give them: not a count of votes, and not a model's score between -1 and 1."""
        if not (ratings := sorted(self.ratings)):
            return False
        strays = len(ratings) // 30 or int(len(ratings) > 5)  # A row of totals is one.
        low, middle, high = ratings[strays], ratings[len(ratings) // 2], ratings[-1 - strays]
        if high <= 1 and any(round(rating * 20, 3) % 1 for rating in ratings):
            return False
        return low >= -5 and (high <= 10 or (high <= 100 and 3 * middle >= high and low >= 0))

    @cached_property
    def can_only_be_ratings(self) -> bool:
        """A few small steps, unlike a flag, a count or the rows' numbers."""
        ratings, counts = self.ratings, Counter(self.ratings)
        if self.share(is_verdict) > 0.9:
            return True
        if not self.has_ratings or not 0 <= min(counts) < max(counts) or not 3 <= max(counts) <= 10:
            return False
        is_count = counts[0] == max(counts.values()) and 3 * counts[0] > len(ratings)
        return not (is_count or self.is_numbering or any(rating % 0.5 for rating in counts))

    @property
    def is_numbering(self) -> bool:
        return len(self.ratings) > 5 and self.ratings == sorted(set(self.ratings))

    def could_be_people(self, longest: float) -> bool:
        """Unlike the names of films and firms, which have articles, colons and more words."""
        return self.share(_NO_PERSON.search) < 0.15 and self.length < longest

    @property
    def has_means(self) -> bool:
        return sum(rating % 1 > 0 for rating in self.ratings) > 0.6 * len(self.ratings)

    @property
    def comes_in_runs(self) -> bool:
        """As an item's name does, in a file that has one item after another."""
        changes = sum(a != b for a, b in zip(self.filled, self.filled[1:], strict=False))
        return len(self.filled) > 2 and 2 * changes < len(self.filled) - 1

    def determines(self, other: "Column") -> bool:
        """Whether rows that agree here, as some must, agree in the other column too."""
        first: dict[str, str] = {}
        agreements = []
        for own, theirs in zip(self.cells, other.cells, strict=True):
            if own and theirs:
                agreements += [first[own] == theirs] if own in first else []
                first.setdefault(own, theirs)
        return len(agreements) > 1 and fmean(agreements) >= 0.9

    def complements(self, other: "Column") -> bool:
        """Whether it is filled only where the other is not, as in two sites' exports put together."""
        overlaps = any(own and theirs for own, theirs in zip(self.cells, other.cells, strict=False))
        return bool(self.filled or self.goes_on) and not overlaps

    def repeats(self, other: "Column") -> bool:
        """Whether its words are those of the other column in the same row, as a cleaned or shortened copy's are."""
        pairs = [pair for pair in zip(self.cells, other.cells, strict=True) if all(pair)][:_TESTED]
        shared = total = 0
        for cell, other_cell in pairs:
            words = WORD.findall(cell[:300].casefold())
            shared += sum(word in other_cell.casefold() for word in words)
            total += len(words)
        return 2 * len(pairs) >= len(self.values) and shared > 0.8 * total

    def mirrors(self, other: "Column") -> bool:
        """Whether the two say the same, as an id and a name do."""
        pairs = set(zip(self.cells, other.cells, strict=True))
        return bool(self.filled) and len(pairs) == len(set(self.cells)) == len(set(other.cells))
