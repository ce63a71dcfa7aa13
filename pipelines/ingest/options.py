"""The flags that say how to read the input."""

import argparse
import codecs
import io
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields

from pipelines.ingest.anonymous import PLACEHOLDERS, parse_names
from pipelines.ingest.columns import FIELDS
from pipelines.ingest.dates import DATE_ORDERS
from pipelines.ingest.limits import MAX_CLASSES
from schemas.scale import RatingScale

QUOTE_STYLES = ("doubled", "backslash", "none")


@dataclass(frozen=True)
class InputOptions:
    columns: Mapping[str, str] = field(default_factory=dict)  # By field. "" leaves a field out.
    rating_scale: RatingScale | None = None
    max_rejects: float = 0.05
    date_order: str | None = None
    encoding: str | None = None
    quotes: str | None = None
    anonymous_users: tuple[str, ...] = PLACEHOLDERS

    @classmethod
    def from_flags(cls, flags: argparse.Namespace) -> "InputOptions":
        given = {option.name: getattr(flags, option.name, None) for option in fields(cls)}
        return cls(**{name: value for name, value in given.items() if value is not None})


def add_input_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("input").add_argument
    add("--input", required=True, metavar="GLOB", help="a file, a folder or a quoted glob, local or gs://")
    add(
        "--columns",
        type=parse_columns,
        metavar="FIELD=COLUMN,...",
        help=f"the columns of {', '.join(FIELDS)}; also @3 (the third), @filename, or nothing to leave a field out",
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
        help="authors that stand for no one person, or none; the name `default` is Anonymous, Guest and the like",
    )


def parse_columns(text: str) -> dict[str, str]:
    columns = {}
    for pair in re.split(r",(?=\s*\w+\s*=)", text.strip(", ")):  # A column's name may hold a comma.
        name, equals, column = (part.strip() for part in pair.partition("="))
        if not equals or name.lower() not in FIELDS:
            raise argparse.ArgumentTypeError(f"{pair!r} is not FIELD=COLUMN with a field of {', '.join(FIELDS)}")
        if name.lower() in columns:
            raise argparse.ArgumentTypeError(f"{name} is given twice")
        columns[name.lower()] = column
    if columns.get("text") == "":
        raise argparse.ArgumentTypeError("text needs a column")
    return columns


def parse_scale(text: str) -> RatingScale:
    try:
        low, high, *rest = map(float, text.split(":"))
        (step,) = rest or [0.5 if 0.5 in (low % 1, high % 1) else 1.0]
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
