import pytest

from tests.trainer.datasets import tiny_settings, write_dataset
from trainer.fitting import train
from trainer.inference import TrainedModel


@pytest.fixture(scope="session")
def fit(tmp_path_factory):
    """Trains palate on some rows, and loads it again."""

    def run(rows, settings=None, **dataset_options):
        folder = tmp_path_factory.mktemp("palate")
        dataset = write_dataset(folder / "data", rows, **dataset_options)
        train(dataset.path, str(folder / "model"), tiny_settings("palate", word_vectors="random", **settings or {}))
        return TrainedModel.load(str(folder / "model"))

    return run
