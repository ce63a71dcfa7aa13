"""Small synthetic datasets, written straight in the dataset format, so that the trainer is tested without Beam."""

import datetime
import zlib
from collections import Counter, defaultdict

import numpy as np
import pyarrow as pa
import torch

from schemas import tables
from schemas.dataset import Dataset
from schemas.folder import DATASET
from schemas.output import claim
from schemas.tokens import TEXT_FORMAT
from trainer.models import registry
from trainer.settings import Settings
from trainer.training.accelerator import Accelerator
from trainer.training.job import Job

WORDS = 60
LEXICON = range(2, 22)  # Tokens 2-5 go with a rating of 1, 6-9 with 2, and so on.
ASPECTS = ["food", "service"]


def review(number, tokens, rating=3.0, user="user-0", item="item-0", day=None, **fields):
    """A REVIEWS row and its split. Its text has a word of its own, too rare for the vocabulary."""
    text = f"{tokens} {number}"
    return {
        "review_id": f"review-{number}",
        "user_id": user,
        "item_id": item,
        "rating": rating,
        "date": None if day is None else datetime.datetime(2020, 1, 1) + datetime.timedelta(days=day),
        "text": text,
        "twin_key": zlib.crc32(f"{user} {text}".encode()),
        "sentences": [str(sentence) for sentence in tokens],
        "tokens": tokens,
        "sentence_aspects": [sum(sentence) % 4 for sentence in tokens],
        "split": "train",
    } | fields


def synthetic_reviews(count=200, users=8, seed=0):
    """The words give a level, and the rating is that level moved by its author's habit."""
    random = np.random.default_rng(seed)
    rows = []
    for number in range(count):
        user, level = int(random.integers(users)), int(random.integers(5))
        tokens = [
            [2 + 4 * level + int(random.integers(4)), *random.integers(22, WORDS, random.integers(4)).tolist()]
            for _ in range(random.integers(1, 4))
        ]
        rating = float(np.clip(level + 1 + (user % 4 == 0) - (user % 4 == 1), 1, 5))
        split = {8: "dev", 9: "test"}.get(number % 10, "train")
        rows.append(review(number, tokens, rating, f"user-{user}", f"item-{number % 7}", number, split=split))
    return rows


def table(rows):
    return pa.Table.from_pylist(rows, tables.REVIEWS)


def write_dataset(path, rows, *, scale=(1.0, 2.0, 3.0, 4.0, 5.0), split="column", shard_rows=70, words=WORDS):
    train = [row for row in rows if row["split"] == "train"]
    counts = Counter(token for row in train for token in _tokens(row))
    vocabulary = [
        {"stem": f"w{n}", "word": f"w{n}", "forms": [f"w{n}", f"w{n}s"], "count": counts[n]} for n in range(words)
    ]
    lexicon = [{"token": n, "word": f"w{n}", "positive": 1.0, "negative": 0.0} for n in LEXICON]
    with claim(str(path), DATASET, overwrite=True) as output:
        files = [
            output.add_table("vocabulary.parquet", pa.Table.from_pylist(vocabulary, tables.VOCABULARY)),
            output.add_table("lexicon.parquet", pa.Table.from_pylist(lexicon, tables.LEXICON)),
            output.add_json("aspects.json", {"aspects": {name: [] for name in ASPECTS}}),
            output.add_shard("users", "0", pa.Table.from_pylist(_profiles(train, "user_id", scale), tables.USERS)),
            output.add_shard("items", "0", pa.Table.from_pylist(_profiles(train, "item_id", scale), tables.ITEMS)),
        ]
        for name in tables.SPLITS:
            chosen = [row for row in rows if row["split"] == name]
            for first in range(0, len(chosen), shard_rows):
                files.append(
                    output.add_shard(f"reviews/split={name}", f"{first:09}", table(chosen[first : first + shard_rows]))
                )
        settings = {"split": split, "input": {"anonymous_users": [], "keep": []}}
        reading = {"date_order": None, "has_dates": True, "layouts": [], "input_format": TEXT_FORMAT}
        output.commit(files, {"rating_scale": list(scale), "settings": settings, **reading})
    return Dataset(str(path))


def _tokens(row):
    return [token for sentence in row["tokens"] for token in sentence]


def _profiles(train, side, scale):
    groups = defaultdict(list)
    for row in train:
        groups[row[side]].append(row)
    groups.pop(None, None)
    profiles = []
    for name, rows in groups.items():
        words = Counter(sorted(token for row in rows for token in _tokens(row) if token in LEXICON))
        ratings = [sum(row["rating"] == value for row in rows) for value in scale]
        profiles.append(
            {
                side: name,
                "rating_counts": ratings,
                "lexicon_tokens": list(words),
                "lexicon_counts": list(words.values()),
            }
        )
    return profiles


def tiny_settings(model, **changes):
    return registry.resolve(
        Settings(**{"model": model, "width": 8, "epochs": 2, "batch_size": 32, "device": "cpu"} | changes)
    )


def tiny_job(dataset, folder, model, **changes):
    return Job(dataset, tiny_settings(model, **changes), Accelerator(torch.device("cpu")), str(folder), str(folder))


def probabilities(predictions):
    return np.array(predictions["probabilities"].to_pylist())


def history_with(trained, rated):
    """A model's own history and these rated rows, put together as scoring does it."""
    trained.model.check_history(rated)
    return trained.history.adding(trained.history_rows(rated)) if rated.num_rows else trained.history
