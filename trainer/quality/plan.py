"""What `--quality best` comes to on a dataset and a machine.

The plan follows from the data and the kind of hardware, and never from a clock, so that a seed repeats.
"""

from dataclasses import replace

import numpy as np
import torch

from schemas.dataset import Dataset
from trainer.models.palate.text.base import ReviewTexts
from trainer.models.palate.text.pretrained import MOST_PROBED
from trainer.settings import Settings
from trainer.tone import pretrained
from trainer.tone.classifier import Classifier
from trainer.training import int8
from trainer.training.accelerator import Accelerator

# What the star-rating model reads in a second on one core, as in docs/results.md.
_TOKENS_A_SECOND_IN_FP32, _TOKENS_A_SECOND_IN_INT8 = 400, 750
_VNNI_SPEED_UP = 2  # A little under what benchmarks.best_quality showed on an AMD EPYC of family 26.
_READING_SECONDS = 17 * 60  # With its other work, a run on two cores then takes about 25 minutes.
_LEAST_REVIEWS = 2_000  # Of train.
_TYPICAL_REVIEWS = 512


def planned(dataset: Dataset, settings: Settings, accelerator: Accelerator, pretrained_name: str | None) -> Settings:
    """The settings, with what `best` chooses in the places that the flags left open."""
    if settings.quality != "best" or not dataset.scale or not pretrained_name:
        return settings
    if accelerator.device.type == "cuda":
        fine_tuned = pretrained_name if settings.text_models is None else None
        return replace(settings, encoder=settings.encoder or fine_tuned)
    has_other_models = settings.text_models != () or settings.encoder
    if settings.pretrained_reviews or not has_other_models:
        return settings
    classifier = pretrained.fetch(pretrained_name, settings)
    tokens_a_review = np.mean(classifier.token_counts(typical_texts(dataset)))
    affordable = int(_READING_SECONDS * _tokens_a_second(classifier) / tokens_a_review)
    count = reviews_to_read(affordable, held_out_count(dataset))
    return settings if count >= dataset.rows("train") else replace(settings, pretrained_reviews=count)


def reviews_to_read(affordable: int, held_out: int) -> int:
    """Of train. All of dev and test must be read, and where they take long, a larger sample adds little to the wait."""
    return max(affordable - held_out, min(held_out // 2, MOST_PROBED), _LEAST_REVIEWS)


def held_out_count(dataset: Dataset) -> int:
    return dataset.rows("dev") + dataset.rows("test")


def typical_texts(dataset: Dataset) -> list[str]:
    """Evenly spaced reviews of the first shard of train."""
    shard = next(filter(len, dataset.reviews("train", ["sentences"])))
    return ReviewTexts(shard.take(np.arange(0, len(shard), len(shard) // _TYPICAL_REVIEWS + 1))).strings


def _tokens_a_second(classifier: Classifier) -> int:
    per_core = _TOKENS_A_SECOND_IN_INT8 if classifier.in_int8 else _TOKENS_A_SECOND_IN_FP32
    if classifier.in_int8 and int8.cpu_has_vnni():
        per_core *= _VNNI_SPEED_UP
    return per_core * torch.get_num_threads()
