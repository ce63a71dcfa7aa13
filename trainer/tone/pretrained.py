"""Decides which pretrained sentiment model, if any, --pretrained stands for on a dataset."""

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


@dataclass(frozen=True)
class Choice:
    name: str | None = None
    is_missing: bool = False  # The default model was wanted, and could not be had.
    is_too_slow: bool = False  # It suits the reviews, but they are too many for a fast run.


def choose(dataset: Dataset, settings: Settings) -> Choice:
    """Return the model to use. It is loaded now, so that a failure comes early.

    `auto` means the default model, if the reviews have ratings, are in a language that it knows, and are few enough.
    `--quality best` takes it however many they are. If it cannot be downloaded, the run goes on without it.
    """
    if settings.pretrained == "none":
        return Choice()
    if settings.pretrained != "auto":
        fetch(settings.pretrained, settings)
        return Choice(settings.pretrained)
    if not dataset.scale or dataset.language not in LANGUAGES:
        return Choice()
    if settings.quality != "best" and _has_too_many_tokens(dataset):
        return Choice(is_too_slow=True)
    try:
        fetch(DEFAULT, settings)
    except hub.ModelUnavailableError as error:
        say(f"{error.summary} Going on without it; --pretrained none skips the attempt.")
        return Choice(is_missing=True)
    return Choice(DEFAULT)


def fetch(name: str, settings: Settings) -> Classifier:
    """Load the named model as the settings ask. The last one is cached, so a second call costs nothing."""
    may_round, in_bulk = settings.precision != "fp32", settings.quality == "best"
    return classifier.load(name, may_round=may_round, device=training_device(settings.device), in_bulk=in_bulk)


def may_read_clauses(dataset: Dataset, settings: Settings) -> bool:
    """Whether the pretrained model may also read every clause, for its tone.

    It may not where only `--quality best` brought it in: the clauses would take longer than the whole of training.
    """
    if settings.pretrained != "auto" or settings.quality != "best":  # It was named, or the run is a fast one.
        return True
    # Otherwise only if a fast run would have had it too.
    return dataset.language in LANGUAGES and not _has_too_many_tokens(dataset)


def _has_too_many_tokens(dataset: Dataset) -> bool:
    """Whether all the reviews, rated or not, have over MOST_TOKENS. It stops reading once they do."""
    tokens = 0
    for shard in dataset.names("reviews"):
        tokens += len(Text.of(dataset.read_table(shard, ["tokens"])).tokens)
        if tokens > MOST_TOKENS:
            return True
    return False
