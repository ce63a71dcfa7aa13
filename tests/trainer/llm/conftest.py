import pytest

from tests.trainer.llm.stand_in import StandIn
from trainer.llm import client
from trainer.llm.settings import KEY_VARIABLE


@pytest.fixture
def server(monkeypatch):
    monkeypatch.delenv(KEY_VARIABLE, raising=False)
    monkeypatch.setattr(client, "_RATE_LIMIT_PAUSES", (0, 0))
    client._checked.cache_clear()
    stand_in = StandIn()
    yield stand_in
    stand_in.stop()
