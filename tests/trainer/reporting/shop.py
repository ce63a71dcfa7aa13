"""A whole run on a synthetic shop's reviews, with planted problems, and with markup wherever a user's text can go."""

import datetime
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipelines import command
from schemas.cli import exit_status
from schemas.dataset import Dataset
from tests.trainer.labelling.planted_input import planted_reviews, write_planted_encoder
from tests.trainer.opinions.planted import StandInEncoder
from tests.trainer.reporting.reports import MARKUP, ODD_ITEMS, UNSTRIPPED_MARKUP, Report
from trainer.opinions.encoder import Encoder

ITEMS = [*ODD_ITEMS, *(f"Model {number}" for number in range(12))]
LONE_ITEM = "Seldom Seen"
CONTACTS = ("ann.lee@example.com", "+44 20 7946 0958")
ODD_SENTENCE = f'=SUM(1) Zoë 😀 wrote "{UNSTRIPPED_MARKUP}" to {CONTACTS[0]} or {CONTACTS[1]} on a \\ tuesday.'
RATINGS_ALONE = 10
_SEEDS = '[aspects]\ndelivery = ["parcel", "delivery", "courier"]\npower = ["battery", "charge", "power"]\n'


def shop_reviews():
    draw, rows = random.Random(0), planted_reviews(600).to_pylist()
    for number, row in enumerate(rows):
        row["item_id"] = draw.choice(ITEMS)
        row["date"] = datetime.datetime(2024, 1, 1) + datetime.timedelta(days=draw.randrange(240))
        row["channel"] = draw.choice(["app", f"=web{MARKUP}", None])
        row["order"] = f"order-{number}"
        row["text"] = f"{ODD_SENTENCE.replace('1', str(number), 1)} {row['text']}" if number % 50 == 7 else row["text"]
    rows[0] |= {"item_id": LONE_ITEM, "rating": 1, "date": None}
    rows[1]["order"] = rows[1]["user_id"]
    rows[2]["text"] = " ".join([*(f"Tuesday {day} ordered yesterday." for day in range(60)), rows[2]["text"]])
    for row in rows[-RATINGS_ALONE:]:
        row["text"] = None
    return rows


def run_shop(folder, *flags):
    """Another call with the same folder reruns it."""
    if not (folder / "encoder").exists():
        write_planted_encoder(folder / "encoder")
        pq.write_table(pa.Table.from_pylist(shop_reviews()), folder / "shop.parquet")
        (folder / "seeds.toml").write_text(_SEEDS)
    words = ["run", "--input", folder / "shop.parquet", "--output", folder / "out", "--embedding", folder / "encoder"]
    words += ["--model", "majority", "--aspects", folder / "seeds.toml", "--expansion", "none", "--language", "en"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Encoder, "fit_kind_head", lambda *_: StandInEncoder().kinds)
        assert exit_status(command.main, [*map(str, words), "--keep", "channel,order", *map(str, flags)]) == 0
    return Report(Dataset(str(folder / "out/dataset")), str(folder / "out/model"), folder / "out/report.html", [])
