import pytest

from tests.trainer.labelling.planted_input import write_planted_encoder
from tests.trainer.opinions.planted import StandInEncoder
from trainer.opinions.encoder import Encoder


@pytest.fixture(scope="module")
def planted_encoder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Encoder, "fit_kind_head", lambda *_: StandInEncoder().kinds)
        yield write_planted_encoder(tmp_path_factory.mktemp("encoder"))
