import json

import pytest

from tests.synthetic import synthetic_reviews
from tests.trainer.datasets import tiny_settings
from trainer.fitting import train

FIELDS = ("review_id", "user_id", "item_id", "rating", "date", "text")


@pytest.fixture(scope="session")
def dataset(preprocess):
    return preprocess(synthetic_reviews(400, seed=2), "--aspects", "hotel")


@pytest.fixture(scope="session")
def model_of(dataset, tmp_path_factory):
    """The folder of the named model, trained once."""
    root = tmp_path_factory.mktemp("models")

    def folder(name):
        if not (root / name).exists():
            settings = tiny_settings(name, epochs=6 if name == "palate" else 1)
            train(dataset.path, str(root / name), settings, vector_folder=str(root / "vectors"))
        return str(root / name)

    return folder


@pytest.fixture(scope="session")
def model(model_of):
    return model_of("palate")


@pytest.fixture(scope="session")
def raw(dataset):
    """Each split's reviews, as the input had them."""
    splits = ("train", "dev", "test")
    return {name: [row for shard in dataset.reviews(name, FIELDS) for row in shard.to_pylist()] for name in splits}


@pytest.fixture
def jsonl(tmp_path):
    def write(name, rows):
        lines = [row if isinstance(row, str) else json.dumps(row, default=str) for row in rows]
        (tmp_path / name).write_text("\n".join(lines))
        return str(tmp_path / name)

    return write
