"""The flags that choose which reviews are kept, and in which split."""

import argparse
import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, fields
from datetime import date

from pipelines.ingest.forgotten import add_forget_flags
from schemas.cli import positive_int
from schemas.errors import UserError


@dataclass(frozen=True)
class SelectionSettings:
    split: str = "random"  # Or "time", or "column".
    split_shares: tuple[float, float, float] = (8, 1, 1)
    split_dates: tuple[date, date] | None = None
    first_date: date | None = None
    last_date: date | None = None
    min_user_reviews: int | None = None
    max_user_reviews: int | None = None
    only_train_users: bool = False
    sample_users: int | None = None
    sample_seed: int = 0

    @property
    def needs_dates(self) -> bool:
        return self.split == "time" or bool(self.first_date or self.last_date)

    @property
    def cuts_by_share(self) -> bool:
        """Whether the times at which the splits end must be found from their shares of the reviews."""
        return self.split == "time" and not self.split_dates

    @property
    def filters_users(self) -> bool:
        return bool(self.min_user_reviews or self.max_user_reviews or self.only_train_users or self.sample_users)

    @classmethod
    def from_flags(
        cls, flags: argparse.Namespace, input_fields: Collection[str], how_to_name: Callable[[str], str]
    ) -> "SelectionSettings":
        """Return the flags' settings. Raise if they contradict each other, or need a field that the input lacks.

        `input_fields` are the fields that it has. `how_to_name` gives advice on naming a missing one's column.
        """
        given = {field.name: value for field in fields(cls) if (value := getattr(flags, field.name)) is not None}
        if flags.split_dates:
            given.setdefault("split", "time")
        elif "split" in input_fields:
            given.setdefault("split", "column")
        settings = cls(**given)
        if flags.split_dates and (settings.split != "time" or flags.split_shares):
            raise UserError("--split_dates goes with neither --split random nor --split_shares. Leave one out.")
        if flags.split_shares and settings.split == "column":
            raise UserError("The input has a split column. To use --split_shares, add --split random or --split time.")
        if settings.needs_dates and "date" not in input_fields:
            raise UserError(f"Splitting or filtering by date needs a date column. {how_to_name('date')}")
        if (settings.filters_users or flags.forget) and "user_id" not in input_fields:
            raise UserError(f"Filtering users needs a user column. {how_to_name('user_id')}")
        if (settings.first_date or date.min) > (settings.last_date or date.max):
            raise UserError("--first_date is after --last_date.")
        if (settings.min_user_reviews or 1) > (settings.max_user_reviews or math.inf):
            raise UserError("--min_user_reviews is above --max_user_reviews.")
        return settings


def add_selection_flags(parser: argparse.ArgumentParser) -> None:
    add_forget_flags(parser)
    add = parser.add_argument_group("splits and filters").add_argument
    add("--split", choices=["random", "time"], help="default: the input's split column, else random")
    add("--split_shares", type=_shares, metavar="8:1:1", help="the shares of train, dev and test")
    add("--split_dates", type=_two_days, metavar="DAY,DAY", help="split by time: the first days of dev and of test")
    add("--first_date", type=_day, metavar="DAY", help="leave out earlier reviews")
    add("--last_date", type=_day, metavar="DAY", help="leave out later reviews")
    add("--min_user_reviews", type=positive_int, metavar="N", help="leave out users with fewer reviews")
    add("--max_user_reviews", type=positive_int, metavar="N", help="leave out users with more reviews")
    add("--only_train_users", action="store_true", help="leave out users with no review in train")
    add("--sample_users", type=positive_int, metavar="N", help="keep N of the users that pass the other filters")
    add("--sample_seed", type=int, metavar="N", help="chooses that sample (default: 0)")


def _day(text: str) -> date:
    try:
        return date.fromisoformat(text.strip())
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a day such as 2016-01-31") from None


def _two_days(text: str) -> tuple[date, date]:
    days = [_day(part) for part in text.split(",")]
    if len(days) != 2 or days[0] >= days[1]:
        raise argparse.ArgumentTypeError("give two days, the earlier first, such as 2016-01-01,2017-01-01")
    return days[0], days[1]


def _shares(text: str) -> tuple[float, float, float]:
    try:
        train, dev, test = map(float, text.split(":"))
        if train > 0 and dev >= 0 and test >= 0 and math.isfinite(train + dev + test):
            return train, dev, test
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not three shares such as 8:1:1")
