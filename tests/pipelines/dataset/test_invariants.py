"""No leak, no loss and one answer, through the whole command under --runner DirectRunner."""

import json
import random
from collections import Counter

import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest

from pipelines.annotate import Annotator
from pipelines.ingest import rejects, tasks
from pipelines.ingest.options import InputOptions
from pipelines.ingest.read import records_from_dicts
from pipelines.profiles import transforms as profiles
from pipelines.selection import transforms as selection
from pipelines.text import transforms as text
from schemas import storage, tables
from schemas.dataset import ASPECTS_FILE
from tests.pipelines.launch.commands import content
from tests.synthetic import synthetic_reviews

CLEAN = [
    row | {"split": tables.SPLITS[max(number % 10 - 7, 0)]}
    for number, row in enumerate(synthetic_reviews(400, seed=1).to_pylist())
]
ANONYMOUS = {"review_id": None, "user_id": None, "item_id": "Amber Court", "text": "Great!", "split": "train"}
MESSY = [
    *CLEAN,
    *CLEAN[:7],
    *(ANONYMOUS | {"rating": rating} for rating in (5, 5, 4)),
    CLEAN[10] | {"text": "Another review under the same id."},
    CLEAN[11] | {"review_id": "blank", "text": " "},
    CLEAN[12] | {"review_id": "stray", "rating": 50},
]


@pytest.fixture(scope="module")
def dataset(preprocess):
    return preprocess(MESSY)


def all_rows(dataset):
    return [row for split in tables.SPLITS for shard in dataset.reviews(split) for row in shard.to_pylist()]


def test_every_row_is_accounted_for(dataset):
    counts = {"read": 413, "kept": 403, "rating_only": 1, "duplicates": 7, "filtered": 0, "rejected": 2}
    assert dataset.manifest["counts"] == counts
    assert dataset.read_all("ratings", tables.RATINGS)["review_id"].to_pylist() == ["blank"]
    reasons = dataset.read_all("rejects", tables.REJECTS)["reason"].to_pylist()
    assert Counter(reasons) == Counter([rejects.CONFLICTING_ID, rejects.OFF_SCALE])
    kept = {row["review_id"]: row for row in all_rows(dataset)}
    assert len(kept) == 403
    for row in CLEAN[:10] + CLEAN[11:]:
        assert all(kept[row["review_id"]][name] == value for name, value in row.items() if name != "split")
    assert sorted(row["rating"] for row in kept.values() if row["user_id"] is None) == [4, 5, 5]


def test_the_folder_opens_as_a_plain_parquet_dataset(dataset):
    table = pyarrow.dataset.dataset(storage.join(dataset.path, "reviews"), partitioning="hive").to_table()
    assert Counter(table["split"].to_pylist()) == dataset.manifest["splits"]


def test_profiles_count_the_train_split(dataset):
    train = pa.concat_tables(dataset.reviews("train")).to_pylist()
    sentiment = set(dataset.lexicon["token"].to_pylist())
    users = dataset.users().to_pylist()
    assert {user["user_id"] for user in users} == {row["user_id"] for row in train} - {None}
    for user in users:
        written = [row for row in train if row["user_id"] == user["user_id"]]
        assert user["rating_counts"] == [sum(row["rating"] == rating for row in written) for rating in range(1, 6)]
        used = Counter(
            token for row in written for sentence in row["tokens"] for token in sentence if token in sentiment
        )
        assert dict(zip(user["lexicon_tokens"], user["lexicon_counts"], strict=True)) == used
    assert sum(map(sum, dataset.items()["rating_counts"].to_pylist())) == len(train)


def test_the_stored_artefacts_reproduce_the_rows(dataset):
    rows = pa.concat_tables(dataset.reviews("test")).to_pylist()
    raw = [{name: row[name] for name in tables.REVIEWS.names[:6]} for row in rows]
    assert Annotator(dataset).annotate(records_from_dicts(raw, InputOptions()).records).to_pylist() == rows


def test_nothing_fitted_depends_on_dev_or_test(dataset, preprocess):
    def changed(row):
        return row | {"rating": 1 + row["rating"] % 5, "text": row["text"] + " The zebra room was marvellous."}

    before = content(dataset.path)
    after = content(preprocess([row if row["split"] == "train" else changed(row) for row in MESSY]).path)
    assert after["dev"] != before["dev"]
    for name in ("manifest", "train", "users", "items", *dataset.artefacts):
        assert after[name] == before[name], name


@pytest.mark.parametrize("method", ["guarded", "published"])
def test_order_layout_and_workers_change_nothing(method, preprocess, tmp_path, monkeypatch):
    whole = preprocess(MESSY, "--expansion", method)
    assert any(
        keyword["pass"] for words in json.loads(whole.read_bytes(ASPECTS_FILE))["aspects"].values() for keyword in words
    )
    shuffled = pa.Table.from_pylist(random.Random(0).sample(MESSY, len(MESSY)), pa.Table.from_pylist(CLEAN).schema)
    for number in range(5):
        pq.write_table(shuffled.slice(number * 90, 90), tmp_path / f"{number}.parquet")
    monkeypatch.setattr(tasks, "_MB", 2000)
    scattered = preprocess(tmp_path, "--expansion", method, "--direct_num_workers", 2)
    assert len(scattered.shards("train")) > len(whole.shards("train"))
    assert content(scattered.path) == content(whole.path)


FAULT = {}  # Beam pickles a step's closure, but finds this module's state by name.


def lose_one_output(*arguments):
    outputs = list(FAULT["step"](*arguments))
    return outputs[:-1] if FAULT.pop("pending", False) else outputs


@pytest.mark.parametrize(
    ("module", "step", "lost"),
    [
        (selection, "into_buckets", "ids checked"),
        (text, "_analyse", "reviews written"),
        (profiles, "_write", "profiles"),
    ],
)
def test_a_lost_element_fails_the_run(module, step, lost, preprocess, monkeypatch):
    monkeypatch.setattr(tasks, "_MB", 2000)
    FAULT.update(step=getattr(module, step), pending=True)
    monkeypatch.setattr(module, step, lose_one_output)
    with pytest.raises(RuntimeError, match=lost):
        preprocess(CLEAN, "--expansion", "none")
