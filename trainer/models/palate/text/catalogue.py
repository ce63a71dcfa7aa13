"""The text models, by the names that --text_models takes. Each is imported when it is used."""

import pkgutil

from schemas.errors import UserError
from trainer.models.palate.text.base import TextModel
from trainer.settings import TEXT_MODELS, Settings

_DEFAULT = ("ridge", "convolution")


def find(name: str) -> type[TextModel]:
    model: type[TextModel] = pkgutil.resolve_name(f"{__package__}.{name}:{name.title()}")
    return model


def chosen(settings: Settings) -> list[str]:
    """--encoder adds its own."""
    named = set(_DEFAULT if settings.text_models is None else settings.text_models)
    if settings.encoder:
        named.add("encoder")
    elif "encoder" in named:
        raise UserError("--text_models names an encoder. Say which with --encoder NAME.")
    if not named:
        raise UserError(f"The palate model needs a text model. Give --text_models some of {', '.join(TEXT_MODELS)}.")
    return [name for name in TEXT_MODELS if name in named]
