"""The report leaves a section out, with no error, for a model that lacks an ability. So none may be lost unseen."""

import pytest

from trainer.models import registry
from trainer.models.abilities import ScoresSentences, SeparatesTextFromHistory


@pytest.mark.parametrize("ability", [ScoresSentences, SeparatesTextFromHistory])
def test_only_the_default_model_keeps_text_and_author_apart(ability):
    assert [name for name in registry.MODELS if issubclass(registry.find(name).model, ability)] == ["palate"]
