"""A format 1 model's config and weights' names, as today's. No value changes."""

from typing import Any, TypeVar

V = TypeVar("V")


def upgraded(config: dict[str, Any], weights: dict[str, V]) -> tuple[dict[str, Any], dict[str, V]]:
    if "folds" in config:
        return config, weights
    config = {"text": config["text"], "folds": {"count": 5, "spread": config["spread"]}, "sides": config["sides"]}
    return config, {
        "folds/trained_keys" if name == "trained_keys" else name: values for name, values in weights.items()
    }
