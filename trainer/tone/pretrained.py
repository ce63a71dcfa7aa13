"""What --pretrained comes to on a dataset."""

import math
from dataclasses import dataclass

from schemas.cli import say
from schemas.dataset import Dataset
from trainer.data.text import Text
from trainer.settings import Settings
from trainer.tone import classifier
from trainer.tone.classifier import Classifier
from trainer.training import hub
from trainer.training.accelerator import training_device

DEFAULT = "nlptown/bert-base-multilingual-uncased-sentiment"
REVISION = hub.REVISIONS[DEFAULT]
LANGUAGES = ["de", "en", "es", "fr", "it", "nl"]  # Those that it was trained on.
MOST_TOKENS = 400_000  # Of the dataset's own: about five minutes on two cores with bf16.
_MINUTES = 5


@dataclass(frozen=True)
class Choice:
    name: str | None = None
    is_missing: bool = False  # The default model was wanted, and could not be had.


def choose(dataset: Dataset, settings: Settings) -> Choice:
    """The model that it names is loaded."""
    if settings.pretrained == "none":
        return Choice()
    if settings.pretrained != "auto":
        fetch(settings.pretrained, settings)
        return Choice(settings.pretrained)
    if not dataset.scale or dataset.language not in LANGUAGES:
        return Choice()
    tokens = _count_tokens(dataset)
    if tokens > MOST_TOKENS:
        minutes = math.ceil(_MINUTES * tokens / MOST_TOKENS)
        say(
            f"No pretrained model is used on so much text. --pretrained {DEFAULT} would download 670 MB, "
            f"and read for about {minutes:,} minutes on two cores."
        )
        return Choice()
    try:
        fetch(DEFAULT, settings)
    except hub.ModelUnavailableError as error:
        say(f"{error.summary} Going on without it; --pretrained none skips the attempt.")
        return Choice(is_missing=True)
    return Choice(DEFAULT)


def fetch(name: str, settings: Settings) -> Classifier:
    """A second call costs nothing."""
    return classifier.load(name, may_round=settings.precision != "fp32", device=training_device(settings.device))


def _count_tokens(dataset: Dataset) -> int:
    """Of all reviews, rated or not. Past the limit, the rest are taken to be like those that were counted."""
    shards, tokens, rows = dataset.names("reviews"), 0, 0
    for shard in shards:
        text = Text.of(dataset.read_table(shard, ["tokens"]))
        tokens, rows = tokens + len(text.tokens), rows + len(text.sentence_counts)
        if tokens > MOST_TOKENS:
            break
    return tokens * sum(dataset.files[shard].rows or 0 for shard in shards) // max(rows, 1)
