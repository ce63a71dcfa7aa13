"""Discovery, on synthetic reviews of a bicycle hire, and on real corpora."""

import json
import random
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import schemas
from benchmarks.topic_discovery import as_reviews, low_rated_coverage, matched_f1
from pipelines.aspects import transforms
from pipelines.aspects.discovery.seed_choice import Discovery
from pipelines.aspects.discovery.stream import ReviewBatch
from pipelines.aspects.seeds import Seeds, load_seeds
from pipelines.core.staging import staged
from pipelines.dataset.summary import describe_dataset
from pipelines.ingest import tasks
from schemas.dataset import ASPECTS_FILE, SEEDS_FILE
from schemas.library import library
from tests.pipelines.analysed import analysed, vocabulary_of
from tests.pipelines.launch.commands import content
from tests.synthetic import synthetic_reviews

# What is named, what is said of it, and how often.
SUBJECTS = [
    (["saddle"], ["padded", "sore", "narrow", "cushioned"], 8),
    (["brakes"], ["squealing", "sharp", "spongy", "responsive"], 8),
    (["docking station"], ["nearby", "vacant", "crowded", "distant"], 6),
    (["helmet"], ["sweaty", "snug", "scratched", "clean"], 6),
    (["price"], ["steep", "fair", "modest"], 5),
]
ASIDES = ["This bike is great.", "My husband was happy.", "The problem is the time.", "We rode past Zorbham."]
HELD_OUT = {"rating": 1, "text": "The helmet was sweaty. The pedals were loose."}  # Train knows only the first.
WORDS = ["the", "this", "was", "not", "in", "saddle", "bell", "price", "$", "great", "exclude", "鞍", "."]


def bicycle_reviews(count=600, seed=0):
    """One in thirty is about the deposit, and gives one star."""
    rng, rows = random.Random(seed), []
    for number in range(count):
        chosen = rng.choices(SUBJECTS, [weight for *_, weight in SUBJECTS], k=2)
        sentences = [f"The {rng.choice(names)} was {rng.choice(said)}." for names, said, _ in chosen]
        sentences.append(rng.choice(ASIDES))
        if number % 30 == 0:
            sentences.append("The deposit was withheld.")
        rating = 1 if number % 30 == 0 else rng.choice([1, 3, 4, 4, 5, 5, 5, 5])
        split = {8: "dev", 9: "test"}.get(number % 10, "train")
        rows.append({"review_id": str(number), "text": " ".join(sentences), "rating": rating, "split": split})
    return rows


def discovery_of(rows, language="en"):
    tokens = analysed([row["text"] for row in rows], language=language, detects=language != "en")[1]
    batch = ReviewBatch(tokens, np.array([row["rating"] for row in rows], float), [row.get("item") for row in rows])
    return Discovery([batch], vocabulary_of(tokens, size=10_000, language=language))


@pytest.fixture(scope="module")
def dataset(preprocess):
    return preprocess(bicycle_reviews())


def test_things_are_topics_and_praise_people_names_and_the_product_are_not(dataset):
    assert set(dataset.aspect_names) == {"saddle", "brakes", "docking station", "helmet", "price", "deposit"}
    seeds = {seed for words in dataset.keywords.values() for seed in words.seeds}
    assert not seeds & {"bike", "great", "husband", "problem", "time", "zorbham"}
    assert "Aspects discovered" in describe_dataset(dataset)


def test_a_small_topic_of_unhappy_reviewers_outranks_a_neutral_one_of_twice_its_size():
    rows = bicycle_reviews()
    for row in rows[1::15]:
        row["text"] += " The basket was wicker."
    names = list(discovery_of(rows).topics().aspects)
    assert names.index("deposit") < names.index("basket")


def test_the_written_seeds_give_the_same_keywords(dataset, preprocess):
    again = preprocess(bicycle_reviews(), "--aspects", f"{dataset.path}/{SEEDS_FILE}")
    first, second = (json.loads(folder.read_bytes(ASPECTS_FILE)) for folder in (dataset, again))
    assert (first["aspects"], second["chosen_by"]) == (second["aspects"], "user")


def with_other_held_out(rows):
    return [row if row["split"] == "train" else row | HELD_OUT for row in rows]


def test_order_layout_and_held_out_reviews_change_nothing(dataset, preprocess, tmp_path):
    rows = with_other_held_out(bicycle_reviews())
    random.Random(1).shuffle(rows)
    for number in range(4):
        pq.write_table(pa.Table.from_pylist(rows[number::4]), tmp_path / f"{number}.parquet")
    before, after = content(dataset.path), content(preprocess(tmp_path).path)
    assert (after[ASPECTS_FILE], after["train"]) == (before[ASPECTS_FILE], before["train"])


def test_held_out_reviews_would_change_the_topics_if_discovery_read_them(preprocess, monkeypatch):
    def all_in_train(output, folder, key):
        table = staged(output, folder, key)
        return table.drop_columns("split").append_column("split", [[0] * len(table)]) if folder == "ids" else table

    monkeypatch.setattr(transforms, "staged", all_in_train)
    inputs = bicycle_reviews(), with_other_held_out(bicycle_reviews())
    before, after = (preprocess(rows, "--expansion", "none").aspect_names for rows in inputs)
    assert after[0] == "helmet" != before[0]


def test_complaints_that_the_users_seeds_miss_are_named(preprocess, tmp_path):
    (tmp_path / "mine.toml").write_text(Seeds({"comfort": ["saddle"]}, []).to_toml())
    dataset = preprocess(bicycle_reviews(), "--aspects", tmp_path / "mine.toml")
    assert "which no aspect covers (% of reviews): deposit (4%)." in describe_dataset(dataset)


def test_a_preset_needs_more_than_its_domains_name():
    assert discovery_of(synthetic_reviews(300).to_pylist()).fitting_preset() == load_seeds("hotel")
    near_a_hotel = [row | {"text": f"{row['text']} We left it in the hotel lobby."} for row in bicycle_reviews()]
    assert discovery_of(near_a_hotel).fitting_preset() is None
    assert discovery_of(synthetic_reviews(300).to_pylist()).choose_seeds(discovers=True)[1] == "discovery"


@pytest.mark.parametrize("texts", [["Hi"], ["..."], ["pizza"] * 9, ["the the"] * 9, ["The bell was loud."] * 3])
@pytest.mark.parametrize("rating", [3, None])
def test_next_to_no_text_gets_the_common_topics(texts, rating):
    seeds, chosen_by = discovery_of([{"text": text, "rating": rating} for text in texts]).choose_seeds(discovers=False)
    assert (list(seeds.aspects), chosen_by) == (["price", "customer service", "delivery", "refunds"], "library")


@pytest.mark.parametrize("code", sorted(file.stem for file in Path(schemas.__file__).with_name("words").iterdir()))
def test_every_librarys_topics_make_a_valid_seeds_file(code, tmp_path):
    (tmp_path / "seeds.toml").write_text(Seeds(library(code).topics, []).to_toml(), "utf-8")
    for checked_in in ("en", code):
        assert len(load_seeds(str(tmp_path / "seeds.toml"), checked_in).aspects) == 4


def test_each_language_of_a_mixed_file_gets_its_topics(preprocess):
    said = ["Der Sattel war viel zu hart.", "Die Klingel war leider sehr leise.", "Der Preis war wirklich nicht hoch."]
    german = [
        {"review_id": f"de{number}", "text": f"{said[number % 3]} Wir sind gefahren."}
        | {"rating": 1 + number % 5, "split": "train"}
        for number in range(300)
    ]
    keywords = preprocess(bicycle_reviews(300) + german).keywords
    assert {"saddle", "sattel", "klingel", "preis"} <= {seed for words in keywords.values() for seed in words.seeds}
    assert len({"price", "preis"} & set(keywords)) == 1


def test_an_apps_complaints_are_found(corpora, preprocess):
    dataset = preprocess(corpora / "apps.parquet")
    assert {"household", "ads", "price", "login"} <= set(dataset.aspect_names)
    assert not {"app", "netflix", "problem", "worst"} & {
        seed for words in dataset.keywords.values() for seed in words.seeds
    }
    assert low_rated_coverage(dataset) >= 0.7


def test_an_airline_is_no_restaurant(corpora, preprocess):
    assert {"seats", "luggage", "lounge", "entertainment"} <= set(preprocess(corpora / "airline.parquet").aspect_names)


def test_topics_agree_with_peoples_aspects_of_laptops(corpora, preprocess):
    sentences = pq.read_table(corpora / "labelled_sentences.parquet").filter(pc.field("domain") == "laptops")
    assert matched_f1(preprocess(as_reviews(sentences).to_pylist()), sentences) >= 0.48


def test_a_sample_that_leaves_some_files_out_is_the_same_in_any_layout(preprocess, tmp_path, monkeypatch):
    monkeypatch.setattr(transforms, "DISCOVERY_TOKENS", 2000)
    monkeypatch.setattr(tasks, "_MB", 40)
    rows = bicycle_reviews(300)
    for number, part in enumerate([rows[:1], rows[1:2], rows[2:3], rows[3:150], rows[150:]]):
        pq.write_table(pa.Table.from_pylist(part), tmp_path / f"{number}.parquet")
    scattered = preprocess(tmp_path, "--expansion", "none")
    assert "saddle" in scattered.aspect_names
    assert scattered.read_bytes(ASPECTS_FILE) == preprocess(rows[::-1], "--expansion", "none").read_bytes(ASPECTS_FILE)


def test_a_sample_in_several_batches_gives_the_keywords_of_one(dataset, preprocess, tmp_path, monkeypatch):
    stage_tokens, batches = transforms.stage_tokens, set()

    def stage_and_note(output, folder, key, tokens):
        if folder == "sample-batches":
            batches.add(key)
        stage_tokens(output, folder, key, tokens)

    monkeypatch.setattr(transforms, "stage_tokens", stage_and_note)
    monkeypatch.setattr(transforms, "_TOKENS_A_BATCH", 1000)
    monkeypatch.setattr(tasks, "_MB", 40)
    rows = bicycle_reviews()
    for number in range(6):
        pq.write_table(pa.Table.from_pylist(rows[number::6]), tmp_path / f"{number}.parquet")
    assert preprocess(tmp_path).read_bytes(ASPECTS_FILE) == dataset.read_bytes(ASPECTS_FILE)
    assert len(batches) > 1


@pytest.mark.slow
@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.lists(st.sampled_from(WORDS), min_size=1, max_size=6), st.integers(1, 3)), min_size=1))
def test_any_few_words_give_seeds_that_load(tmp_path_factory, reviews):
    discovery = discovery_of([{"text": " ".join(words), "rating": rating} for words, rating in reviews] * 9)
    seeds, path = discovery.choose_seeds(discovers=False)[0], tmp_path_factory.mktemp("seeds") / "seeds.toml"
    path.write_text(seeds.to_toml(), "utf-8")
    assert load_seeds(str(path)).aspects == seeds.aspects
    assert all(0 < complaint.share <= 1 for complaint in discovery.complaints())
