"""Synthetic hotel reviews in few words, on whose exact output many tests depend.

Each hotel has a true quality for each aspect, and each guest a leniency and a favourite aspect. Breakfast gets better
in July 2022, and the wifi starts to fail in September 2023. So the models and the report have something to find.
"""

from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa

# For each aspect: what is talked about, then five verdicts from worst to best.
_ASPECTS = {
    "room": (["room", "bed", "bathroom", "shower"], ["filthy", "worn", "adequate", "comfortable", "immaculate"]),
    "service": (["staff", "service", "front desk", "concierge"], ["rude", "slow", "polite", "helpful", "wonderful"]),
    "location": (["location", "neighborhood", "walk downtown"], ["dreadful", "awkward", "fine", "handy", "perfect"]),
    "food": (["breakfast", "buffet", "coffee", "dinner"], ["inedible", "bland", "decent", "tasty", "delicious"]),
    "facility": (["pool", "gym", "lobby", "wifi"], ["useless", "tired", "okay", "pleasant", "superb"]),
    "value": (["price", "rate", "cost"], ["outrageous", "steep", "fair", "reasonable", "unbeatable"]),
}
# For each aspect: particular complaints, then particular praise.
_DETAILS = {
    "room": (
        [
            "the bathroom had dirty towels",
            "thin walls made our room terribly noisy",
            "the bed had an awful lumpy mattress",
        ],
        ["we slept well in a very comfortable bed", "our room had a lovely view", "the bathroom was spotlessly clean"],
    ),
    "service": (
        ["the staff ignored our complaint", "we had a horrible long wait at reception", "the manager refused to help"],
        ["the friendly staff remembered our names", "reception gave us a warm welcome", "the concierge had great tips"],
    ),
    "location": (
        ["the location felt unsafe at night", "it is a miserable long walk to the station"],
        ["it is an easy walk to the beautiful old town", "the location is ideal for sightseeing"],
    ),
    "food": (
        ["breakfast was stale bread and nasty cold eggs", "the buffet was a disappointing mess by nine"],
        ["we loved the fresh fruit at breakfast", "the buffet had a wonderful choice"],
    ),
    "facility": (
        ["the pool was closed for no good reason", "the gym was full of broken machines"],
        ["the children loved the heated pool", "we enjoyed the peaceful garden"],
    ),
    "value": (
        ["we were annoyed by a hidden fee", "it is a shameful waste of money"],
        ["it is excellent value for money", "we were delighted with the low price"],
    ),
}
_OUTAGE = ["the awful wifi kept dropping", "the wifi was painfully slow", "the useless wifi kept dropping all evening"]
_IMPORTANCE = np.array([3.0, 2.2, 0.7, 1.2, 1.0, 1.0])  # Of each aspect, to the rating.
_ANY_ASPECT = [
    ["awful", "terrible"],
    ["poor", "not good"],
    ["average", "not bad"],
    ["good", "nice"],
    ["great", "excellent"],
]
_FRAMES = ["the {} was {}", "we found the {} {}", "honestly, the {} was {}", "I thought the {} was {}"]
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
_TRIPS = ["business", "couple", "family"]
_DAYS, _BETTER_FOOD, _WORSE_WIFI = 3 * 365, datetime(2022, 7, 1), datetime(2023, 9, 1)
_SLIPS = 0.01  # The share of guests who read the scale upside down.


def synthetic_reviews(count: int, seed: int = 0, *, trips: bool = False) -> pa.Table:
    """With `trips`, a further column gives each stay's kind, for --keep. Families like the rooms less."""
    rng = np.random.default_rng(seed)
    hotels = [f"{first} {second}" for second in _NAMES[1] for first in _NAMES[0]][: max(3, count // 60)]
    quality = rng.normal(3.5, 0.3, (len(hotels), 1)) + rng.normal(0, 0.5, (len(hotels), len(_ASPECTS)))
    guests = max(2, count // 15)
    leniency, favourite = rng.normal(0, 0.6, guests), rng.integers(len(_ASPECTS), size=guests)
    names, rows = list(_ASPECTS), []
    for number in range(count):
        guest, hotel, trip = rng.integers(guests), rng.integers(len(hotels)), str(rng.choice(_TRIPS))
        date = datetime(2021, 1, 1) + timedelta(days=int(rng.integers(_DAYS)))
        shifts = {"food": 0.4 if date >= _BETTER_FOOD else -0.6, "room": -0.7 if trip == "family" else 0}
        felt = (
            quality[hotel]
            + [shifts.get(name, 0) for name in names]
            + rng.normal(0, 0.5)
            + rng.normal(0, 0.6, len(names))
        )
        aspects = np.union1d(rng.choice(len(names), rng.integers(1, 4), replace=False), favourite[guest])
        levels = {names[at]: int(np.clip(round(felt[at]), 1, 5)) for at in rng.permutation(aspects)}
        remarks = {name: _remark(name, level, rng) for name, level in levels.items()}
        if date >= _WORSE_WIFI and rng.random() < 0.25:
            levels["facility"], remarks["facility"] = 1, str(rng.choice(_OUTAGE))
        weights = [_IMPORTANCE[names.index(name)] * (1 + (name == names[favourite[guest]])) for name in levels]
        overall = np.average(list(levels.values()), weights=weights) + leniency[guest]
        rating = int(np.clip(round(overall + rng.normal(0, 0.2)), 1, 5))
        rows.append(
            {
                "review_id": f"synthetic-{number:06d}",
                "user_id": f"guest-{guest:03d}",
                "item_id": hotels[hotel],
                "rating": 6 - rating if rng.random() < _SLIPS else rating,
                "date": date,
                "text": f"{rng.choice(_OPENINGS)} {_prose(list(remarks.values()), list(levels.values()))}",
                "trip": trip,
            }
        )
    return pa.Table.from_pylist(rows).drop_columns([] if trips else ["trip"])


def _remark(aspect: str, level: int, rng: np.random.Generator) -> str:
    if level != 3 and rng.random() < 0.5:
        return str(rng.choice(_DETAILS[aspect][level > 3]))
    subjects, verdicts = _ASPECTS[aspect]
    verdict = rng.choice([verdicts[level - 1], *_ANY_ASPECT[level - 1]])
    return str(rng.choice(_FRAMES)).format(rng.choice(subjects), verdict)


def _prose(remarks: list[str], levels: list[int]) -> str:
    """A complaint that follows praise shares its sentence."""
    text = ""
    for remark, level, before in zip(remarks, levels, [3, *levels], strict=False):
        text = f"{text[:-1]}, but {remark}." if level < 3 < before else f"{text} {remark[0].upper()}{remark[1:]}."
    return text.lstrip()
