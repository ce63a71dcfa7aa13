"""The text models, by the names that --text_models takes. Each is imported when it is used."""

import pkgutil

from schemas.errors import UserError
from trainer.models.palate.text.base import TextModel
from trainer.settings import TEXT_MODELS
from trainer.tone import lexicon
from trainer.training.job import Job

_DEFAULT = ("ridge", "convolution")
_MOST_FOR_THE_LEXICON = 10_000  # Training reviews. Beyond them it only costs time.


def find(name: str) -> type[TextModel]:
    model: type[TextModel] = pkgutil.resolve_name(f"{__package__}.{name}:{name.title()}")
    return model


def chosen(job: Job) -> list[str]:
    """--encoder and --pretrained add their own. The head expects the pretrained one last."""
    settings, dataset = job.settings, job.dataset
    helps = dataset.language == lexicon.LANGUAGE and dataset.rows("train") <= _MOST_FOR_THE_LEXICON
    named = {*_DEFAULT, *["lexicon"] * helps} if settings.text_models is None else set(settings.text_models)
    if settings.encoder:
        named.add("encoder")
    elif "encoder" in named:
        raise UserError("--text_models names an encoder. Say which with --encoder NAME.")
    if not (named or job.pretrained):
        raise UserError(f"The palate model needs a text model. Give --text_models some of {', '.join(TEXT_MODELS)}.")
    return [name for name in TEXT_MODELS if name in named] + ["pretrained"] * bool(job.pretrained)
