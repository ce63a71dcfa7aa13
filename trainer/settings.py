"""What a training run can be told, and the flags that say it."""

import argparse
import contextlib
import math
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, Self

from schemas.cli import fraction, positive_int

DEFAULT_MODEL = "palate"
USER_LEVELS = ("word", "aspect", "polarity")
USER_FEATURES = ("lm", "rating")
TEXT_MODELS = ("ridge", "convolution", "recurrence", "lexicon", "encoder")  # Modules of models/palate/text.
_LEAST_SAMPLE = 100


@dataclass(frozen=True)
class Settings:
    """None leaves the choice to the model, which ignores whatever means nothing to it."""

    model: str = DEFAULT_MODEL
    quality: str = "fast"
    seed: int = 0
    epochs: int | None = None
    batch_size: int | None = None
    optimizer: str = "adam"
    learning_rate: float | None = None
    dropout: float | None = None
    width: int = 200
    word_vectors: str = "skipgram"
    user_levels: tuple[str, ...] = USER_LEVELS
    user_features: tuple[str, ...] = USER_FEATURES
    text_models: tuple[str, ...] | None = None
    encoder: str | None = None
    pretrained: str = "auto"
    pretrained_reviews: int | None = None
    device: str = "auto"
    precision: str = "auto"

    @classmethod
    def from_flags(cls, flags: argparse.Namespace) -> Self:
        return cls.from_json(vars(flags))

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        """Build settings from a dict. Other keys are ignored, and a setting that it lacks has its default."""
        known: dict[str, Any] = {}
        for field in fields(cls):
            if field.name in values:
                value = values[field.name]
                known[field.name] = tuple(value) if isinstance(value, list) else value
        return cls(**known)


def add_setting_flags(parser: argparse.ArgumentParser) -> None:
    """Add a flag for every field of `Settings`, but for the model's name."""
    group = parser.add_argument_group("training")

    def add(name: str, about: str, **options: Any) -> None:
        group.add_argument(f"--{name}", default=getattr(Settings, name), help=about, **options)

    about = "for palate: best trains the most accurate model that the machine allows, and says how long it will take"
    add("quality", about, choices=["fast", "best"])
    add("seed", "one seed gives one result, on one machine with one thread count", type=_seed)
    add("epochs", "passes over the train split (default: fewer on a large one)", type=positive_int)
    add("batch_size", "reviews of average length in a batch, for each process", type=positive_int)
    add("optimizer", "the HUAN paper used adadelta, which takes longer", choices=["adam", "adadelta"])
    add("learning_rate", "at its peak", type=_rate)
    add("dropout", "the share of features dropped before the classifier", type=fraction)
    add("width", "of word vectors, user vectors and each LSTM direction (default: 200)", type=positive_int)
    add("word_vectors", "skipgram (default), random, or a word2vec or GloVe file", metavar="NAME|FILE")
    add("user_levels", "for huan: some of word,aspect,polarity, or none", type=_some_of(USER_LEVELS))
    add("user_features", "for p-cnn and p-cnn-lstm: some of lm,rating, or none", type=_some_of(USER_FEATURES))
    about = f"for palate: some of {','.join(TEXT_MODELS)} (default: ridge,convolution, and lexicon on little data)"
    add("text_models", about, type=_some_of(TEXT_MODELS), metavar="NAMES")
    add("encoder", "for palate: a Hugging Face encoder to fine-tune too; it wants a GPU", metavar="NAME|FOLDER")
    about = "for palate: a frozen Hugging Face sentiment model; auto (default) downloads one for a small rated input"
    add("pretrained", about, metavar="auto|none|NAME|FOLDER")
    about = "for palate: the training reviews that the pretrained model reads (default: all, or what best has time for)"
    add("pretrained_reviews", about, type=_sample_size, metavar="N")
    add("device", "auto takes CUDA where it is there", choices=["auto", "cpu", "cuda"])
    add("precision", "auto is mixed on CUDA and on a CPU with bf16, else fp32", choices=["auto", "fp32", "mixed"])


def _seed(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**31:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 to {2**31 - 1}")
    return int(text)


def _sample_size(text: str) -> int:
    if positive_int(text) < _LEAST_SAMPLE:
        raise argparse.ArgumentTypeError(f"{text!r} is under {_LEAST_SAMPLE}, which is too few reviews to learn from")
    return int(text)


def _rate(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0")


def _some_of(choices: tuple[str, ...]) -> Callable[[str], tuple[str, ...]]:
    """Return an argparse type for "none" or a list of `choices` with commas. It gives them in their usual order."""

    def parse(text: str) -> tuple[str, ...]:
        named = {name.strip() for name in text.split(",")} - {"none", ""}
        if unknown := sorted(named - set(choices)):
            raise argparse.ArgumentTypeError(f"{unknown[0]!r} is not one of {', '.join(choices)} or none")
        return tuple(name for name in choices if name in named)

    return parse
