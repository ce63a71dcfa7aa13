"""Every model, by the name that users give it. A model is imported when it is used, so listing them needs no torch."""

import pkgutil
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

from schemas.errors import UserError
from trainer.settings import DEFAULT_MODEL, Settings

if TYPE_CHECKING:
    from schemas.dataset import Fitted
    from trainer.folder.reading import ModelFolder
    from trainer.models.base import Model


@dataclass(frozen=True)
class Entry:
    path: str  # module:Class, below trainer.models
    fixed: dict[str, Any] = field(default_factory=dict)  # Settings that the name itself decides.
    reads_dates: Literal["never", "under a time split", "always"] = "never"  # When the model uses a review's date.

    @property
    def model(self) -> "type[Model]":
        model: type[Model] = pkgutil.resolve_name(f"trainer.models.{self.path}")
        return model


_NO_USERS: dict[str, Any] = {"user_levels": (), "user_features": ()}

MODELS = {
    "palate": Entry("palate.model:Palate", reads_dates="always"),
    "huan": Entry("huan:Huan"),
    "huan-usr": Entry("huan:Huan", _NO_USERS),
    "huan-asp": Entry("huan:HuanWithoutAspects"),
    "huan-usr-asp": Entry("huan:HuanWithoutAspects", _NO_USERS),
    "p-cnn": Entry("pcnn:PCnn", reads_dates="under a time split"),
    "p-cnn-lstm": Entry("pcnn:PCnnLstm", reads_dates="under a time split"),
    "cnn": Entry("pcnn:PCnn", _NO_USERS),
    "cnn-lstm": Entry("pcnn:PCnnLstm", _NO_USERS),
    "bilstm": Entry("bilstm:BiLstm", _NO_USERS),
    "bilstm-ua": Entry("bilstm:BiLstm", {"user_levels": ("word",)}),
    "bilstm-uai": Entry("bilstm:BiLstm", {"user_levels": ("word", "polarity")}),
    "han": Entry("han:Han"),
    "nsc": Entry("nsc:Nsc"),
    "nsc-la": Entry("nsc:NscLa"),
    "nsc-upa": Entry("nsc:NscUpa"),
    "upnn": Entry("upnn:Upnn"),
    "majority": Entry("majority:Majority"),
    "trigram": Entry("svm:Trigram"),
    "avg-wordvec": Entry("svm:AvgWordvec"),
}


def find(name: str) -> Entry:
    if name not in MODELS:
        raise UserError(f"There is no model named {name!r}. Choose one of {', '.join(MODELS)}.")
    return MODELS[name]


def model_class(name: str, fitted: "Fitted") -> "type[Model]":
    """Return the class of the named model, or `Unrated` where no review has a rating.

    With no ratings there is only tone to learn, which the default model alone does.
    """
    if fitted.scale:
        return find(name).model
    if name != DEFAULT_MODEL:
        raise UserError(
            f"No review has a rating, so {name} has nothing to learn. Leave --model out, to get their tone."
        )
    return Entry("unrated:Unrated").model


def resolve(settings: Settings) -> Settings:
    """The settings that the named model really runs with."""
    return replace(settings, **find(settings.model).fixed)


def reads_dates(folder: "ModelFolder") -> bool:
    """Whether a stored model has learnt to use a review's date. Known without loading it."""
    when = find(folder.training.model).reads_dates
    if when == "under a time split":
        return folder.has_dates and folder.split_by_time
    return folder.has_dates and when == "always"
