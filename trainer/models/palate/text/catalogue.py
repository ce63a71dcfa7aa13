"""The text models, by the names that --text_models takes. Each is imported when it is used."""

import pkgutil

from schemas.errors import UserError
from trainer.models.palate.text.base import TextModel
from trainer.settings import TEXT_MODELS
from trainer.tone import lexicon
from trainer.training.job import Job

_MOST_FOR_THE_LEXICON = 10_000  # Training reviews. Beyond them it only costs time.


def find(name: str) -> type[TextModel]:
    """Import a text model's class: "ridge" is the class Ridge in ridge.py."""
    model: type[TextModel] = pkgutil.resolve_name(f"{__package__}.{name}:{name.title()}")
    return model


def chosen(job: Job) -> list[str]:
    """Return the names of the job's text models: those of --text_models, or else the defaults.

    --encoder and --pretrained each add one. The pretrained one comes last, where the rest of the model expects it.
    """
    settings = job.settings
    named = _defaults(job) if settings.text_models is None else set(settings.text_models)
    if settings.encoder:
        named.add("encoder")
    elif "encoder" in named:
        raise UserError("--text_models names an encoder. Say which with --encoder NAME.")
    if not (named or job.pretrained):
        raise UserError(f"The palate model needs a text model. Give --text_models some of {', '.join(TEXT_MODELS)}.")
    if settings.pretrained_reviews and not named:
        raise UserError(
            "--pretrained_reviews leaves the other reviews to other text models. Name one in --text_models."
        )
    names = [name for name in TEXT_MODELS if name in named]
    return [*names, "pretrained"] if job.pretrained else names


def _defaults(job: Job) -> set[str]:
    names = {"ridge", "convolution"}
    if job.dataset.language == lexicon.LANGUAGE and job.dataset.rows("train") <= _MOST_FOR_THE_LEXICON:
        names.add("lexicon")
    if job.settings.quality == "best":
        names.add("recurrence")
    return names
