import pytest

from tests.trainer.opinions.planted import StandInEncoder, planted_clauses, whole_sample
from trainer.opinions.discovery import discover


@pytest.fixture(scope="session")
def stand_in():
    return StandInEncoder()


@pytest.fixture(scope="session")
def planted_sample(stand_in):
    return whole_sample(planted_clauses(900)[0], stand_in)


@pytest.fixture(scope="session")
def discovered(planted_sample, stand_in):
    return discover(planted_sample, stand_in)


@pytest.fixture(scope="session")
def unseen():
    """Clauses outside the sample, and what each states."""
    return planted_clauses(500, seed=1)
