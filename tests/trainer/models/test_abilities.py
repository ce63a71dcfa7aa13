"""The report leaves a section out, with no error, for a model that lacks an ability. So none may be lost unseen."""

from trainer.models import registry
from trainer.models.abilities import SeparatesTextFromHistory


def test_only_the_default_model_keeps_text_and_author_apart():
    able = [name for name in registry.MODELS if issubclass(registry.find(name).model, SeparatesTextFromHistory)]
    assert able == ["palate"]
