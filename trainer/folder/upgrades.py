"""Upgrades the config and weights of a `palate` model of format 1 in memory, so that it scores as it always did.

Such a model has several *text models*, each of which scores a review's text, and a *head* that combines their scores.
schemas/upgrades.py upgrades its manifest.
"""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

_FOLD_COUNT = 5  # Of cross-validation, in format 1.
# In the order of the head's inputs: how many fitted copies (members) each has, and whether they were averaged.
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
    # By text model. Format 1 left the convolution's and the recurrence's empty, as they always had one layer.
    configs = stored["text"]
    text_models = [
        {"name": name, "members": members, "averaged": averaged, "config": configs[name] or {"layers": 1}}
        for name, (members, averaged) in _TEXT_MODELS.items()
        if name in configs
    ]
    folds = {"count": _FOLD_COUNT, "spread": stored["spread"]}
    return {"text_models": text_models, "folds": folds, "sides": stored["sides"]}


def weights(stored: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    """Return stored weights under today's names. Those of format 1 also gain the two arrays that it lacked:

    head/features.mix    each text score's weight in the mean of them all. Format 1 took the plain mean.
    folds/trained_texts  hashes that find the fold of a training review that was retyped. Format 1 kept no such hashes,
                         and an empty array turns that look-up off.
    """
    is_format_1 = "trained_keys" in stored  # No other model has a weight of this name.
    if not is_format_1:
        return stored
    upgraded = {_renamed(name): values for name, values in stored.items()}
    if "encoder/tokenizer" in upgraded:  # The encoder's two members shared it. Now each has a copy.
        tokenizer = upgraded.pop("encoder/tokenizer")
        upgraded |= {"encoder/0/tokenizer": tokenizer, "encoder/1/tokenizer": tokenizer}

    head_input_count = len(upgraded["head/features.means"])
    score_count = head_input_count - 1  # The head's inputs are the text scores, and then the review's length.
    upgraded["head/features.mix"] = np.full(score_count, 1 / score_count, np.float32)
    upgraded["folds/trained_texts"] = np.zeros(0, np.int64)
    return upgraded


def _renamed(name: str) -> str:
    for old, new in _RENAMED.items():
        name = re.sub(old, new, name)
    return name
