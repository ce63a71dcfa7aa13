"""What --pretrained comes to on a dataset, and getting that model without hanging on a dead network."""

import math
import os
import threading
from dataclasses import dataclass
from typing import Any

from schemas import storage
from schemas.cli import say
from schemas.dataset import Dataset
from schemas.errors import UserError
from schemas.extras import require
from trainer.data.text import Text
from trainer.settings import Settings
from trainer.tone import classifier
from trainer.tone.classifier import Classifier

DEFAULT, REVISION = "nlptown/bert-base-multilingual-uncased-sentiment", "8f6f4e3a8f70be4b65d3a4a8762b6d781cda240d"
LANGUAGES = ["de", "en", "es", "fr", "it", "nl"]  # Those that it was trained on.
MOST_TOKENS = 400_000  # Of the dataset's own: about five minutes on two cores with bf16.
_MINUTES = 5
_WEIGHTS, _SMALL_FILES = "model.safetensors", ["*.json", "*.txt", "*.model"]
_PATIENCE = 10  # Seconds.


@dataclass(frozen=True)
class Choice:
    name: str | None = None
    reads_a_sample: bool = False  # It then teaches the word weights, and is not kept.
    warning: str | None = None


def choose(dataset: Dataset, settings: Settings) -> Choice:
    """The model that it names is loaded."""
    if settings.pretrained == "none":
        return Choice()
    if settings.pretrained != "auto":
        fetch(settings.pretrained, settings)
        return Choice(settings.pretrained)
    if dataset.language not in LANGUAGES:
        return Choice()
    tokens = _count_tokens(dataset)
    if tokens > MOST_TOKENS and dataset.scale:
        minutes = math.ceil(_MINUTES * tokens / MOST_TOKENS)
        say(
            f"No pretrained model is used on so much text. --pretrained {DEFAULT} would download 670 MB, "
            f"and read for about {minutes:,} minutes on two cores."
        )
        return Choice()
    try:
        fetch(DEFAULT, settings)
    except UserError as error:
        say(f"{str(error).splitlines()[0]} Going on without it; --pretrained none skips the attempt.")
        return Choice(warning=f"The pretrained model {DEFAULT} could not be had, so tone is less accurate.")
    return Choice(DEFAULT, reads_a_sample=tokens > MOST_TOKENS)


def fetch(name: str, settings: Settings) -> Classifier:
    """A second call costs nothing."""
    options: dict[str, Any] = {"revision": REVISION} if name == DEFAULT else {}
    if not (storage.is_remote(name) or os.path.isdir(os.path.expanduser(name))):
        _download(name, options.get("revision"))
        options["local_files_only"] = True
    return classifier.load(name, may_round=settings.precision != "fp32", **options)


def _download(name: str, revision: str | None) -> None:
    """A model in Hugging Face's cache needs no network."""
    hub = _hub()
    try:
        if isinstance(hub.try_to_load_from_cache(name, _WEIGHTS, revision=revision), str):
            return
        size = _size(hub.hf_hub_url(name, _WEIGHTS, revision=revision))
        say(f"Downloading {name} from Hugging Face, once: {size / 1e6:,.0f} MB. No review leaves this machine.")
        hub.snapshot_download(name, revision=revision, allow_patterns=_SMALL_FILES, ignore_patterns=["*/*"])
        hub.hf_hub_download(name, _WEIGHTS, revision=revision)  # Last, so that it marks a whole copy.
    except Exception as error:  # The hub's client has changed its HTTP library, and their errors share no base.
        cause = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
        raise UserError(
            f"The pretrained model {name} could not be had: {cause}.\n"
            "Give --pretrained a Hugging Face name whose weights are in model.safetensors, a folder, or none."
        ) from None


def _size(url: str) -> int:
    """On a thread, since no timeout covers a name look-up or the client's retries."""
    answers: list[Any] = []

    def ask() -> None:
        try:
            answers.append(_hub().get_hf_file_metadata(url, timeout=_PATIENCE).size or 0)
        except Exception as error:
            answers.append(error)

    thread = threading.Thread(target=ask, daemon=True)
    thread.start()
    thread.join(_PATIENCE)
    answer = answers[0] if answers else TimeoutError(f"no answer in {_PATIENCE} seconds")
    if isinstance(answer, Exception):
        raise answer
    return int(answer)


def _hub() -> Any:
    require("train", "huggingface_hub", "transformers")
    import huggingface_hub

    return huggingface_hub


def _count_tokens(dataset: Dataset) -> int:
    """Of all reviews, rated or not. Past the limit, the rest are taken to be like those that were counted."""
    shards, tokens, rows = dataset.names("reviews"), 0, 0
    for shard in shards:
        text = Text.of(dataset.read_table(shard, ["tokens"]))
        tokens, rows = tokens + len(text.tokens), rows + len(text.sentence_counts)
        if tokens > MOST_TOKENS:
            break
    return tokens * sum(dataset.files[shard].rows or 0 for shard in shards) // max(rows, 1)
