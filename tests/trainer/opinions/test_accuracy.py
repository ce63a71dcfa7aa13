"""Floors under the F1 of problems, as benchmarks.problems measures it against model-labelled reviews.

Both corpora are for tuning. Each floor is 0.05 below what was measured when it was set, since another seed or
processor moves one corpus's figure by a few hundredths.
"""

import os
from unittest import mock

import pytest

from benchmarks.problems import Labels, measure
from tests.offline import USERS_ENVIRONMENT

pytestmark = pytest.mark.runners


@pytest.mark.parametrize(
    ("corpus", "least_discovered", "least_described"),
    [pytest.param("apps", 0.48, 0.53, id="by the encoder"), pytest.param("airline", 0.52, 0.59, id="by its student")],
)
def test_problems_match_the_labelled_ones(corpora, tmp_path, corpus, least_discovered, least_described):
    labels = Labels.read(corpora / "problems" / f"{corpus}.json")
    # The runs download the encoder, which only a process with the user's own environment may.
    with mock.patch.dict(os.environ, USERS_ENVIRONMENT | {"NO_GCE_CHECK": "true"}, clear=True):
        discovered, _, _, described, _, _ = measure(corpora / f"{corpus}.parquet", labels, tmp_path)
    assert discovered >= least_discovered
    assert described >= least_described
