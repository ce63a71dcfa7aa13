"""Synthetic hotel reviews, for the demo and the tests. Nobody wrote them, and no hotel is real.

Each hotel has a true quality for each aspect, and each guest a leniency and a favourite aspect, so that
there is something for the models and the report to find.
"""

import sys
from collections.abc import Sequence
from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
from pyarrow import csv

from schemas import storage
from schemas.cli import Parser, exit_status, positive_int
from schemas.output import require_writable

# For each aspect: what is talked about, then five verdicts from worst to best.
_ASPECTS = {
    "room": (["room", "bed", "bathroom", "shower"], ["filthy", "worn", "adequate", "comfortable", "immaculate"]),
    "service": (["staff", "service", "front desk", "concierge"], ["rude", "slow", "polite", "helpful", "wonderful"]),
    "location": (["location", "neighborhood", "walk downtown"], ["dreadful", "awkward", "fine", "handy", "perfect"]),
    "food": (["breakfast", "buffet", "coffee", "dinner"], ["inedible", "bland", "decent", "tasty", "delicious"]),
    "facility": (["pool", "gym", "lobby", "wifi"], ["useless", "tired", "okay", "pleasant", "superb"]),
    "value": (["price", "rate", "cost"], ["outrageous", "steep", "fair", "reasonable", "unbeatable"]),
}
_ANY_ASPECT = [
    ["awful", "terrible"],
    ["poor", "not good"],
    ["average", "not bad"],
    ["good", "nice"],
    ["great", "excellent"],
]
_FRAMES = ["The {} was {}.", "We found the {} {}.", "Honestly, the {} was {}.", "I thought the {} was {}!"]
_OPENINGS = [
    "We stayed two nights.",
    "A short stay for work.",
    "We came to this hotel for a wedding.",
    "My second visit.",
]
_NAMES = (
    ["Amber", "Birch", "Cedar", "Dune", "Elm", "Fern", "Heron", "Ivy"],
    ["Court", "House", "Lodge", "Inn", "Quay"],
)
_DAYS = 3 * 365


def synthetic_reviews(count: int, seed: int = 0) -> pa.Table:
    rng = np.random.default_rng(seed)
    hotels = [f"{first} {second}" for second in _NAMES[1] for first in _NAMES[0]][: max(3, count // 60)]
    quality = rng.normal(3.4, 0.4, (len(hotels), 1)) + rng.normal(0, 0.7, (len(hotels), len(_ASPECTS)))
    guests = max(2, count // 15)
    leniency, favourite = rng.normal(0, 0.6, guests), rng.integers(len(_ASPECTS), size=guests)
    rows = []
    for number in range(count):
        guest, hotel = rng.integers(guests), rng.integers(len(hotels))
        aspects = np.union1d(rng.choice(len(_ASPECTS), rng.integers(1, 4), replace=False), favourite[guest])
        felt = np.clip(np.round(quality[hotel, aspects] + rng.normal(0, 0.5) + rng.normal(0, 0.5, len(aspects))), 1, 5)
        overall = np.average(felt, weights=1 + 2 * (aspects == favourite[guest])) + leniency[guest]
        sentences = [_sentence(aspect, int(level) - 1, rng) for aspect, level in zip(aspects, felt, strict=True)]
        rows.append(
            {
                "review_id": f"synthetic-{number:06d}",
                "user_id": f"guest-{guest:03d}",
                "item_id": hotels[hotel],
                "rating": int(np.clip(round(overall + rng.normal(0, 0.2)), 1, 5)),
                "date": datetime(2021, 1, 1) + timedelta(days=int(rng.integers(_DAYS))),
                "text": " ".join([rng.choice(_OPENINGS), *rng.permutation(sentences)]),
            }
        )
    return pa.Table.from_pylist(rows)


def _sentence(aspect: int, level: int, rng: np.random.Generator) -> str:
    subjects, verdicts = list(_ASPECTS.values())[aspect]
    return str(rng.choice(_FRAMES)).format(rng.choice(subjects), rng.choice([verdicts[level], *_ANY_ASPECT[level]]))


def main(argv: Sequence[str]) -> None:
    parser = Parser("pipelines.sample", "Write synthetic hotel reviews as CSV.")
    parser.add_argument("--output", required=True, metavar="FILE.csv")
    parser.add_argument("--reviews", type=positive_int, default=4_000, metavar="N")
    flags = parser.parse_args(argv)
    path, sink = storage.absolute(flags.output), pa.BufferOutputStream()
    require_writable(path.rpartition("/")[0] or "/")
    csv.write_csv(synthetic_reviews(flags.reviews), sink)
    storage.write_bytes(path, sink.getvalue().to_pybytes())
    print(f"Wrote {flags.reviews:,} synthetic reviews to {flags.output}.")


if __name__ == "__main__":
    sys.exit(exit_status(main))
