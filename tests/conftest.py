import os
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import settings

from schemas.dataset import Dataset

pytest_plugins = ["tests.gcs"]

settings.register_profile("palate", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("palate")


@pytest.hookimpl(tryfirst=True)  # Before -m selects.
def pytest_collection_modifyitems(items):
    """A fixture is shared between tests because it is slow to make, so they need no mark to count as slow."""
    for item in items:
        if any(map(_is_shared, item._fixtureinfo.name2fixturedefs.values())):
            item.add_marker(pytest.mark.slow)


def _is_shared(definitions):
    """The last definition of a fixture is the one in force. Those of pytest and its plugins are cheap."""
    fixture = definitions[-1]
    return fixture.scope != "function" and fixture.func.__module__.startswith("tests.")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Where the corpora should be, a test that is skipped without them must not pass for green."""
    report = yield
    if report.skipped and "corpora" in item.fixturenames and os.environ.get("PALATE_REQUIRE_CORPORA"):
        report.outcome, report.longrepr = "failed", f"A corpus test was skipped: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def corpora():
    folder = os.environ.get("PALATE_CORPORA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("PALATE_CORPORA names no folder of corpora")
    return Path(folder)


@pytest.fixture(scope="session")
def preprocess(tmp_path_factory):
    """Runs the real command on a path, a table or a list of dicts, and opens the dataset."""
    from pipelines.preprocess import main

    def run(source, *flags):
        folder = tmp_path_factory.mktemp("preprocess")
        if isinstance(source, list | pa.Table):
            table = source if isinstance(source, pa.Table) else pa.Table.from_struct_array(pa.array(source))
            source = folder / "reviews.parquet"
            pq.write_table(table, source)
        main(
            ["--input", str(source), "--output", str(folder / "dataset"), "--runner", "DirectRunner", *map(str, flags)]
        )
        return Dataset(str(folder / "dataset"))

    return run


@pytest.fixture(scope="session")
def sample_dataset(preprocess):
    """The path of a dataset of 600 synthetic reviews."""
    from tests.synthetic import synthetic_reviews

    return preprocess(synthetic_reviews(600, seed=0), "--aspects", "hotel").path
