"""The config and weights of a `palate` model of format 1, as today's. schemas/upgrades.py has its manifest."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

# In the order of the head's inputs: each one's members, and whether they were averaged.
_TEXT_MODELS = {"ridge": (5, True), "convolution": (5, False), "recurrence": (5, False), "encoder": (2, True)}
_RENAMED = {  # A pattern in a weight's old name, and what replaces it.
    r"^trained_keys$": "folds/trained_keys",
    r"^ridge/": "ridge/0/",
    r"^encoder/(\d)\.": r"encoder/\1/",
    r"(?<=/\d/)level\.": "output.level.",
    r"(?<=/\d/)steps\.": "output.thresholds.",
}


def config(model: str, stored: dict[str, Any]) -> dict[str, Any]:
    """Return a stored model's config in today's form. Only a `palate` model of format 1 differs."""
    if model != "palate" or "text" not in stored:
        return dict(stored)
    text_models = [
        {"name": name, "members": members, "averaged": averaged, "config": stored["text"][name] or {"layers": 1}}
        for name, (members, averaged) in _TEXT_MODELS.items()
        if name in stored["text"]
    ]
    return {"text_models": text_models, "folds": {"count": 5, "spread": stored["spread"]}, "sides": stored["sides"]}


def weights(stored: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    """Return stored weights under today's names, with defaults for those that format 1 lacked."""
    if "trained_keys" not in stored:  # Only a `palate` model of format 1 has this name.
        return stored
    renamed = {_renamed(name): values for name, values in stored.items()}
    if (tokenizer := renamed.pop("encoder/tokenizer", None)) is not None:
        renamed |= {"encoder/0/tokenizer": tokenizer, "encoder/1/tokenizer": tokenizer}
    score_count = len(renamed["head/features.means"]) - 1
    even_mix = np.full(score_count, 1 / score_count, np.float32)  # Format 1 weighed all text scores alike.
    return renamed | {"head/features.mix": even_mix, "folds/trained_texts": np.zeros(0, np.int64)}


def _renamed(name: str) -> str:
    for old, new in _RENAMED.items():
        name = re.sub(old, new, name)
    return name
