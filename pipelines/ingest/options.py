"""The flags that say how to read the input.

A *field* is something that Palate needs of a review, such as its text or rating. A *layout* says which column is which
field. A *leaning* is what a survey's question asks for: complaints, praise, or neither.
"""

import argparse
import codecs
import io
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Self

from pipelines.ingest.anonymous import PLACEHOLDERS, parse_names
from pipelines.ingest.dates import DATE_ORDERS
from pipelines.ingest.empty_texts import DEFAULT, parse_texts
from pipelines.ingest.limits import MAX_CLASSES
from pipelines.ingest.names import FIELDS, normalise_name
from pipelines.ingest.part import FilePart, Layout, Purpose
from pipelines.ingest.questions import questions_of
from pipelines.ingest.ratings import tidy_rating
from schemas.scale import RatingScale
from schemas.tables import LEANINGS, RESERVED_COLUMNS, kept_name

QUOTE_STYLES = ("doubled", "backslash", "none")


@dataclass(frozen=True)
class InputFlags:
    """The flags that decide what a dataset holds. Its manifest keeps them."""

    columns: Mapping[str, str] = field(default_factory=dict)  # By field. "" leaves a field out.
    keep: tuple[str, ...] = ()
    rating_scale: RatingScale | None = None
    trained_scale: RatingScale | None = None  # A model's. Unlike the flag, it does not promise that there are ratings.
    rating_words: Mapping[str, float | None] = field(default_factory=dict)
    max_rejects: float = 0.05
    date_order: str | None = None
    encoding: str | None = None
    quotes: str | None = None
    anonymous_users: tuple[str, ...] = PLACEHOLDERS
    empty_texts: tuple[str, ...] = (DEFAULT,)

    @classmethod
    def from_flags(cls, flags: argparse.Namespace) -> Self:
        """Take each attribute from the flag of its name. One that was not given keeps its default."""
        given = {option.name: getattr(flags, option.name, None) for option in fields(cls)}
        return cls(**{name: value for name, value in given.items() if value is not None})


@dataclass(frozen=True)
class InputOptions(InputFlags):
    """The flags, plus what has no bearing on a dataset: who pays, and what a model remembers of training."""

    billing_project: str | None = None
    purpose: Purpose = "training"
    trained_layouts: tuple[Layout, ...] = ()
    trained_questions: tuple[str, ...] = ()
    trained_keep: tuple[str, ...] = ()
    usual_date_order: str | None = None  # Training's, for dates that nothing else settles.
    far_years: tuple[int, ...] = ()  # Placeholders, such as 2099, whose dates count as unreadable.
    need_date: bool = True  # Else a date whose order stays unknown does not stop the run.
    may_guess: bool = True  # Else only listed names count.
    reads_surveys: bool = True  # Else no question joins a named text and no id is guessed.
    leanings: Mapping[str, str] = field(default_factory=dict)  # The part of --columns that names no field.

    @classmethod
    def from_flags(cls, flags: argparse.Namespace) -> Self:
        """Read the flags, and divide --columns into its fields and its leanings."""
        options = super().from_flags(flags)
        leanings = {name: given for name, given in options.columns.items() if name in LEANINGS}
        columns = {name: given for name, given in options.columns.items() if name not in LEANINGS}
        return replace(options, columns=columns, leanings=leanings)

    def __hash__(self) -> int:
        return hash(self.purpose)  # It is a key of a cache, and most attributes have no hash.

    @property
    def named_columns(self) -> dict[str, str]:
        """The field of each column that --columns gives by name, by the normalised name. `@3` and the like are none."""
        field_of_name = {}
        for field_name, given in self.columns.items():
            for name in (given, *given.split("+")):  # "a+b" may be one column or two.
                if normalise_name(name) and not name.startswith("@"):
                    field_of_name[normalise_name(name)] = field_name
        return field_of_name

    def applied_to(self, part: FilePart, layout: Layout) -> FilePart:
        """Return the part with its layout, and with those options that a worker needs to read it."""
        return replace(
            part,
            layout=layout,
            purpose=self.purpose,
            date_order=self.date_order,
            usual_date_order=self.usual_date_order or layout.date_order,
            need_date=self.need_date and not layout.is_date_guessed,
            anonymous_users=list(self.anonymous_users),
            empty_texts=list(self.empty_texts),
            far_years=list(self.far_years),
            questions=questions_of(layout, self.leanings, self.trained_questions, part.where or "the rows"),
        )


def add_input_flags(parser: argparse.ArgumentParser, *, with_input: bool = True) -> None:
    add = parser.add_argument_group("input").add_argument
    if with_input:
        add("--input", required=True, metavar="GLOB", help="a file, a folder or a quoted glob, local or gs://")
    add(
        "--columns",
        type=parse_columns,
        metavar="FIELD=COLUMN,...",
        help=f"the columns of {', '.join(FIELDS)}; also text=pros+cons, @3 (the third), @filename, or nothing. "
        f"{', '.join(LEANINGS)} name the text columns that ask for that, as in complaints=Q5+Q6",
    )
    add("--keep", type=parse_keep, metavar="COLUMN,...", help="further columns to carry into every output")
    add(
        "--rating_words",
        type=parse_words,
        metavar="WORD=N,...",
        help="for ratings in words, as in poor=1,fine=2; 99= is unrated",
    )
    add(
        "--rating_scale",
        type=parse_scale,
        metavar="LOW:HIGH[:STEP]",
        help="as in 1:5 or 0.5:5:0.5 (default: fitted on train)",
    )
    add(
        "--max_rejects",
        type=parse_share,
        metavar="SHARE",
        help="fail if more than this share of the rows is rejected, as 0.05 or 5%% (the default)",
    )
    add("--date_order", choices=DATE_ORDERS, help="how to read 01/02/2024, where the dates themselves do not tell")
    add("--encoding", type=parse_encoding, help="of text files, as in cp1251 (default: detected)")
    add("--quotes", choices=QUOTE_STYLES, help="how CSV and TSV write a quote inside quotes (default: detected)")
    add(
        "--anonymous_users",
        type=parse_names,
        metavar="NAME,...",
        help="authors that stand for no one person, or none; `default` is Anonymous, Guest and those that are found",
    )
    add(
        "--empty_texts",
        type=parse_texts,
        metavar="TEXT,...",
        help="what a site writes for no text, or none; `default` is No Negative, N/A and those that are found",
    )
    add("--billing_project", metavar="PROJECT", help="pays for reading the input from a requester-pays bucket")


def parse_keep(text: str) -> tuple[str, ...]:
    """Parse --keep: names between commas. Refuse the name of a column that Palate writes itself."""
    names = tuple(dict.fromkeys(name for part in text.split(",") if (name := part.strip())))
    if taken := [name for name in names if name.lower() in RESERVED_COLUMNS]:
        raise argparse.ArgumentTypeError(
            f"Palate writes a column {taken[0]!r} itself. To keep yours, give it as {kept_name(taken[0])}"
        )
    return names


def parse_words(text: str) -> dict[str, float | None]:
    """Parse --rating_words: "poor=1,fine=2". A word with no number means "not rated"."""
    pair = r"([^=]+)=\s*(-?\d+(?:\.\d+)?)?\s*(?:,|$)"
    if not re.fullmatch(f"(?:{pair})+", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a list of WORD=NUMBER, as in poor=1,fine=2")
    return {tidy_rating(word): float(number) if number else None for word, number in re.findall(pair, text)}


def parse_columns(text: str) -> dict[str, str]:
    """Parse --columns: "text=Body,rating=Stars". A field with no column is left out."""
    columns = {}
    for pair in re.split(r",(?=\s*\w+\s*=)", text.strip(", ")):  # A column's name may hold a comma.
        name, equals, column = (part.strip() for part in pair.partition("="))
        if not equals or name.lower() not in (*FIELDS, *LEANINGS):
            known = f"a field of {', '.join(FIELDS)}, or a leaning of {', '.join(LEANINGS)}"
            raise argparse.ArgumentTypeError(f"{pair!r} is not FIELD=COLUMN with {known}")
        if name.lower() in columns:
            raise argparse.ArgumentTypeError(f"{name} is given twice")
        columns[name.lower()] = column
    if columns.get("text") == "":
        raise argparse.ArgumentTypeError("text needs a column")
    return columns


def parse_scale(text: str) -> RatingScale:
    """Parse --rating_scale: LOW:HIGH or LOW:HIGH:STEP. The step is 1, or 0.5 if an end is a half."""
    try:
        low, high, *given_step = map(float, text.split(":"))
        usual_step = 0.5 if 0.5 in (low % 1, high % 1) else 1.0
        (step,) = given_step or [usual_step]  # A fourth number raises ValueError.
        steps = round((high - low) / step)
    except (ValueError, ArithmeticError):
        raise argparse.ArgumentTypeError(f"{text!r} is not LOW:HIGH or LOW:HIGH:STEP, as in 1:5 or 1:5:0.5") from None
    if step < 0.001 or steps < 1 or not math.isclose(low + steps * step, high, abs_tol=1e-9):
        raise argparse.ArgumentTypeError(f"steps of {step:g} do not lead up from {low:g} to {high:g}")
    if steps >= MAX_CLASSES:
        raise argparse.ArgumentTypeError(f"{text} has {steps + 1:,} ratings, and the limit is {MAX_CLASSES}")
    return RatingScale(tuple(round(low + index * step, 5) for index in range(steps + 1)))


def parse_share(text: str) -> float:
    try:
        share = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        share = math.nan
    if not 0 <= share <= 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a share of the rows, such as 0.1 or 10%")
    return share


def parse_encoding(text: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding=text)  # This refuses codecs such as base64.
    except LookupError:
        raise argparse.ArgumentTypeError(f"{text!r} is no encoding that Python knows, such as cp1252") from None
    return codecs.lookup(text).name
