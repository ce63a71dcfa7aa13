"""A format 1 model's config and weights' names, as today's. No value changes."""

import re
from typing import Any, TypeVar

V = TypeVar("V")

# In the order of the head's inputs: each one's members, and whether they were averaged.
_TEXT_MODELS = {"ridge": (5, True), "convolution": (5, False), "recurrence": (5, False), "encoder": (2, True)}
_RENAMED = {
    r"^trained_keys$": "folds/trained_keys",
    r"^ridge/": "ridge/0/",
    r"^encoder/(\d)\.": r"encoder/\1/",
    r"(?<=/\d/)level\.": "output.level.",
    r"(?<=/\d/)steps\.": "output.thresholds.",
}


def upgraded(config: dict[str, Any], weights: dict[str, V]) -> tuple[dict[str, Any], dict[str, V]]:
    if "text_models" in config:
        return config, weights
    text_models = [
        {"name": name, "members": members, "averaged": averaged, "config": config["text"][name] or {"layers": 1}}
        for name, (members, averaged) in _TEXT_MODELS.items()
        if name in config["text"]
    ]
    renamed = {_renamed(name): values for name, values in weights.items()}
    if (tokenizer := renamed.pop("encoder/tokenizer", None)) is not None:
        renamed |= {"encoder/0/tokenizer": tokenizer, "encoder/1/tokenizer": tokenizer}
    folds = {"count": 5, "spread": config["spread"]}
    return {"text_models": text_models, "folds": folds, "sides": config["sides"]}, renamed


def _renamed(name: str) -> str:
    for old, new in _RENAMED.items():
        name = re.sub(old, new, name)
    return name
