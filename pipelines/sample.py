"""Synthetic hotel reviews, for the demo. Nobody wrote them, and no hotel is real. Their wording is in sample.toml.

Each hotel has a quality for each aspect and its typical problems, and each guest a leniency and a favourite aspect.
Families like the rooms less. Breakfast gets better in July 2022, the wifi fails far more from September 2023, and phone
keys arrive in the last eight weeks, and fail. So the models and the report have something to find.
"""

import re
import sys
import tomllib
from collections.abc import Sequence
from datetime import datetime, timedelta
from importlib import resources
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
from pyarrow import csv

from schemas import storage
from schemas.cli import Parser, exit_status, positive_int
from schemas.path_checks import require_writable

_Option = TypeVar("_Option")
_WORDING = tomllib.loads(resources.files("pipelines").joinpath("sample.toml").read_text("utf-8"))
_ASPECTS = _WORDING["aspects"]
_CHOICE = re.compile(r"\{([^{}]*)\}")
_HOTELS = [
    f"{first} {second}"
    for second in ("Court", "House", "Lodge", "Inn", "Quay")
    for first in ("Amber", "Birch", "Cedar", "Dune", "Elm", "Fern", "Heron", "Ivy")
]
_TRIPS = ["business", "couple", "family"]
_FIRST_DAY, _DAYS, _FOOD_IMPROVES_ON = datetime(2021, 1, 1), 3 * 365, datetime(2022, 7, 1)
_RISING_PROBLEM, _NEW_PROBLEM = "wifi drops", "phone key fails"
# By problem: the day that it breaks out, and the share of later reviews that have it.
_OUTBREAKS = {_RISING_PROBLEM: (datetime(2023, 9, 1), 0.2), _NEW_PROBLEM: (datetime(2023, 11, 6), 0.25)}
# The shares of guests who read the scale upside down. The report can be sure of those whose remarks are all at one end.
_REVERSED_SHARE, _REVERSED_SHARE_IF_EXTREME = 0.01, 0.1


class _Remark(NamedTuple):
    aspect: str
    level: int  # From 1 to 5.
    text: str
    problem: str | None = None


class _Hotel(NamedTuple):
    name: str
    quality: dict[str, float]  # By aspect.
    proneness: dict[str, float]  # By problem: its weight when a complaint is drawn.


class _Guest(NamedTuple):
    name: str
    leniency: float  # Added to each rating.
    favourite: str  # An aspect that they always mention, and that counts double.


def synthetic_reviews(count: int, seed: int = 0) -> pa.Table:
    """Make up hotel reviews. `trip` is a column for --keep, and `problems` is the truth about each."""
    rng = np.random.default_rng(seed)
    hotels = [_hotel(name, rng) for name in _HOTELS[: max(3, count // 60)]]
    guests = [
        _Guest(f"guest-{number:03d}", rng.normal(0, 0.6), _pick(list(_ASPECTS), rng))
        for number in range(max(2, count // 15))
    ]
    rows = [_review(number, _pick(hotels, rng), _pick(guests, rng), rng) for number in range(count)]
    return pa.Table.from_pylist(rows)


def _hotel(name: str, rng: np.random.Generator) -> _Hotel:
    """Draw a hotel's quality in each aspect, and how prone it is to each problem. The new one comes only later."""
    standard = rng.normal(3.5, 0.3)
    quality = {aspect: rng.normal(standard, 0.5) for aspect in _ASPECTS}
    proneness = {problem: rng.gamma(2) for wording in _ASPECTS.values() for problem in wording["problems"]}
    return _Hotel(name, quality, proneness | {_NEW_PROBLEM: 0.0})


def _review(number: int, hotel: _Hotel, guest: _Guest, rng: np.random.Generator) -> dict[str, Any]:
    """Make up one guest's review of one hotel: remarks on a few aspects, and the rating that follows from them."""
    date = _FIRST_DAY + timedelta(days=int(rng.integers(_DAYS)))
    trip = _pick(_TRIPS, rng)
    shifts = {"food": 0.4 if date >= _FOOD_IMPROVES_ON else -0.6, "room": -0.7 if trip == "family" else 0}
    mood = rng.normal(0, 0.5)
    named = {guest.favourite, *rng.choice(list(_ASPECTS), rng.integers(2, 4), replace=False).tolist()}
    remarks = []
    for aspect in rng.permutation(sorted(named)).tolist():
        felt = hotel.quality[aspect] + shifts.get(aspect, 0) + mood + rng.normal(0, 0.7)
        remarks.append(_remark(aspect, _on_scale(felt), hotel, rng))
    outbreaks = [problem for problem, (start, share) in _OUTBREAKS.items() if date >= start and rng.random() < share]
    if outbreaks:  # They replace what the guest would have said of the facilities.
        remarks = [remark for remark in remarks if remark.aspect != "facility"]
        remarks += [_complaint("facility", 1, problem, rng) for problem in outbreaks]
    return {
        "review_id": f"synthetic-{number:06d}",
        "user_id": guest.name,
        "item_id": hotel.name,
        "rating": _rating(remarks, guest, rng),
        "date": date,
        "text": _prose(remarks, rng),
        "trip": trip,
        "problems": [remark.problem for remark in remarks if remark.problem],
    }


def _remark(aspect: str, level: int, hotel: _Hotel, rng: np.random.Generator) -> _Remark:
    """Word a remark at a level from 1 to 5. A low one names a problem that the hotel is prone to."""
    wording = _ASPECTS[aspect]
    if level >= 3:
        return _Remark(aspect, level, _worded(wording["praise" if level > 3 else "neutral"], rng))
    problems = list(wording["problems"])
    weights = np.array([hotel.proneness[problem] for problem in problems])
    return _complaint(aspect, level, problems[rng.choice(len(problems), p=weights / weights.sum())], rng)


def _complaint(aspect: str, level: int, problem: str, rng: np.random.Generator) -> _Remark:
    return _Remark(aspect, level, _worded(_ASPECTS[aspect]["problems"][problem], rng), problem)


def _rating(remarks: list[_Remark], guest: _Guest, rng: np.random.Generator) -> int:
    """Return the remarks' weighted mean, plus the guest's leniency. A few guests turn the scale upside down."""
    levels = [remark.level for remark in remarks]
    weights = [
        _ASPECTS[remark.aspect]["importance"] * (2 if remark.aspect == guest.favourite else 1) for remark in remarks
    ]
    rating = _on_scale(np.average(levels, weights=weights) + guest.leniency + rng.normal(0, 0.2))
    is_all_at_one_end = {*levels, rating} in ({1}, {5})
    reversed_share = _REVERSED_SHARE_IF_EXTREME if is_all_at_one_end else _REVERSED_SHARE
    return 6 - rating if rng.random() < reversed_share else rating


def _prose(remarks: list[_Remark], rng: np.random.Generator) -> str:
    """Write the review: a neutral fact, then the remarks. A complaint that follows praise joins its sentence."""
    sentences, level_before = [_worded(_WORDING["facts"], rng)], 3
    for remark in remarks:
        if remark.level < 3 < level_before:
            sentences[-1] += f", but {remark.text}"
        else:
            sentences.append(remark.text)
        level_before = remark.level
    return " ".join(f"{sentence[0].upper()}{sentence[1:]}." for sentence in sentences)


def _worded(patterns: list[str], rng: np.random.Generator) -> str:
    """Pick a pattern, and one choice from each of its "{a|b}"."""
    return _CHOICE.sub(lambda choice: _pick(choice[1].split("|"), rng), _pick(patterns, rng))


def _pick(options: Sequence[_Option], rng: np.random.Generator) -> _Option:
    return options[int(rng.integers(len(options)))]


def _on_scale(value: float) -> int:
    return min(max(round(value), 1), 5)


def main(argv: Sequence[str]) -> None:
    parser = Parser("pipelines.sample", "Write synthetic hotel reviews as CSV.")
    parser.add_argument("--output", required=True, metavar="FILE.csv")
    parser.add_argument("--reviews", type=positive_int, default=4_000, metavar="N")
    flags = parser.parse_args(argv)
    path, sink = storage.absolute(flags.output), pa.BufferOutputStream()
    require_writable(path.rpartition("/")[0] or "/")
    csv.write_csv(synthetic_reviews(flags.reviews).drop_columns("problems"), sink)
    storage.write_bytes(path, sink.getvalue().to_pybytes())
    print(f"Wrote {flags.reviews:,} synthetic reviews to {flags.output}.")


if __name__ == "__main__":
    sys.exit(exit_status(main))
