"""The papers' tables, as lists of variants. A variant is a model, or a model with only some of its user parts."""

from dataclasses import dataclass, replace

from schemas.errors import UserError
from trainer.models import registry
from trainer.settings import USER_FEATURES, USER_LEVELS, Settings


@dataclass(frozen=True)
class Suite:
    title: str
    variants: tuple[str, ...]
    against: str  # The variant that the others are tested against.


def _suite(title: str, variants: str, against: str) -> Suite:
    return Suite(title, tuple(variants.split()), against)


SUITES = {
    "huan-table6": _suite(
        "HUAN paper, Table 6: HUAN and its baselines",
        "majority trigram avg-wordvec bilstm han huan-usr-asp huan-usr bilstm-ua bilstm-uai nsc-upa huan-asp huan",
        against="nsc-upa",
    ),
    "huan-table7": _suite(
        "HUAN paper, Table 7: the three levels of user preference",
        "huan-usr huan+word huan+aspect huan+polarity huan+word+aspect huan+word+polarity huan+aspect+polarity huan",
        against="huan-usr",
    ),
    "pcnn-table2": _suite(
        "P-CNN paper, Table 2: the two groups of user features",
        "cnn p-cnn+lm p-cnn+rating p-cnn cnn-lstm p-cnn-lstm+lm p-cnn-lstm+rating p-cnn-lstm",
        against="cnn",
    ),
    "pcnn-table3": _suite(
        "P-CNN paper, Table 3: P-CNN and its baselines",
        "upnn nsc nsc-la nsc-upa cnn p-cnn cnn-lstm p-cnn-lstm",
        against="nsc-upa",
    ),
}

# For each model that has parts: the setting that lists them, and all of its parts.
_PARTS = {
    "huan": ("user_levels", USER_LEVELS),
    "huan-asp": ("user_levels", USER_LEVELS),
    "p-cnn": ("user_features", USER_FEATURES),
    "p-cnn-lstm": ("user_features", USER_FEATURES),
}


def settings_for(variant: str, base: Settings, seed: int) -> Settings:
    """Return the settings that a variant trains with.

    `huan+word+polarity` is huan with those two user levels, and `p-cnn+lm` is p-cnn with that feature group.
    """
    name, *parts = variant.split("+")
    settings = registry.resolve(replace(base, model=name, seed=seed))  # A model's name fixes some settings.
    if not parts:
        return settings
    setting, choices = _PARTS.get(name, ("", ()))  # For a model with no parts, any that is named is unknown.
    if unknown := [part for part in parts if part not in choices]:
        advice = f"It has {', '.join(choices)}." if choices else f"Only {', '.join(_PARTS)} have parts."
        raise UserError(f"{name} has no part named {unknown[0]!r}. {advice}")
    chosen = [part for part in choices if part in parts]  # In the model's order, however they were typed.
    return Settings.from_json(vars(settings) | {setting: chosen})
