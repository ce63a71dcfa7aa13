"""Telling the user how long `--quality best` will take, or what it would gain.

The default rating model combines several text models. One of them may be a large pretrained classifier, by default the
"star-rating model". It is slow, so a fast run leaves it out of a large input. `job.pretrained` is its name, if in use.
"""

import math
import time

import numpy as np
import torch

from schemas.cli import say
from trainer.models.palate import text_training
from trainer.models.palate.text import catalogue
from trainer.quality.plan import held_out_count, typical_texts
from trainer.settings import DEFAULT_MODEL
from trainer.tone import pretrained
from trainer.training.job import Job

# The other text models and the head take so many CPU seconds for a million tokens of hotel reviews, on a core that
# multiplies fp32 matrices at that speed.
_SECONDS_A_MILLION_TOKENS, _REFERENCE_GFLOPS = 90, 66
_TIMED_TOKENS_A_THREAD = 2_000

# The least and the most points of accuracy that the star-rating model gained, by the number of training reviews.
# They are from "Little data" and "The most accurate model" in docs/results.md.
_MEASURED_GAINS = {1_000: (3.8, 5.0), 3_000: (1.1, 4.3), 25_000: (0, 2.9)}


def announce(job: Job, choice: pretrained.Choice) -> None:
    """Print what --quality best will use and how long it will take, or else what a fast run misses by its size."""
    trains_default_model = job.settings.model == DEFAULT_MODEL and bool(job.dataset.scale)  # No scale: no ratings.
    if not trains_default_model or not job.accelerator.is_first:  # Of torchrun's processes, only the first prints.
        return
    if job.settings.quality == "best":
        say(_text_models_used(job))
        say(_time_needed(job))
    elif choice.is_too_slow:
        say(_gain_from_best(job.dataset.rows("train")))


def _gain_from_best(training_reviews: int) -> str:
    """Return a notice that suggests --quality best, with its gain at the measured size that is nearest by ratio."""
    nearest = min(_MEASURED_GAINS, key=lambda size: abs(math.log(size / training_reviews)))
    least, most = _MEASURED_GAINS[nearest]
    return (
        "This is too much text for the star-rating model in a fast run. --quality best uses it (670 MB), and takes "
        f"longer. On other reviews, with about {nearest:,} to train on, it gained {least} to {most} points of accuracy."
    )


def _text_models_used(job: Job) -> str:
    """Return a notice that lists the text models. The pretrained one comes last, and may read only a sample."""
    sentence = f"--quality best uses these text models: {', '.join(catalogue.chosen(job))}."
    if job.pretrained and _training_reviews_read(job) < job.dataset.rows("train"):
        sentence += f" The last learns from {_training_reviews_read(job):,} of the training reviews."
    return sentence


def _time_needed(job: Job) -> str:
    seconds = _fitting_seconds(job)
    if job.pretrained:
        seconds += _reading_seconds(job.pretrained, job)
    left_out = ", apart from fine-tuning the encoder" if job.settings.encoder else ""
    return (
        f"On this machine the rating model takes about {_duration(seconds)} from the start{left_out}. "
        "If it is stopped, the same command carries on."
    )


def _training_reviews_read(job: Job) -> int:
    """Return how many training reviews the pretrained model reads: all, unless --pretrained_reviews limits them."""
    count = job.dataset.rows("train")
    return min(job.settings.pretrained_reviews or count, count)


def _reading_seconds(name: str, job: Job) -> float:
    """Estimate how long the pretrained model `name` takes to read its reviews, by timing it on a few."""
    classifier, texts = pretrained.fetch(name, job.settings), typical_texts(job.dataset)
    token_counts = np.array(classifier.token_counts(texts))
    tokens_to_time = _TIMED_TOKENS_A_THREAD * torch.get_num_threads()
    timed = int(np.searchsorted(token_counts.cumsum(), tokens_to_time)) + 1  # So many texts hold that many tokens.
    seconds_a_token = classifier.seconds_to_read(texts[:timed]) / token_counts[:timed].sum()
    reviews = _training_reviews_read(job) + held_out_count(job.dataset)  # It reads all of dev and test too.
    return float(seconds_a_token * token_counts.mean() * reviews)


def _fitting_seconds(job: Job) -> float:
    """Estimate how long the rest of the model takes to train, from a reference time and this machine's speed."""
    train_tokens = int(job.dataset.vocabulary["count"].to_numpy().sum())
    tokens = min(train_tokens, text_training.MOST_TOKENS)  # The text models learn from no more than that.
    return tokens / 1e6 * _SECONDS_A_MILLION_TOKENS * _REFERENCE_GFLOPS / _measured_gflops()


def _measured_gflops() -> float:
    """Time some fp32 matrix products on all of this process's cores, as they are loaded now, and return GFLOPS."""
    size, repeats = 1024, 10
    matrix = torch.ones(size, size)
    started = time.perf_counter()
    for _ in range(repeats):
        matrix @ matrix
    operations = 2 * size**3 * repeats  # A product has size**3 multiplications, and as many additions.
    return operations / (time.perf_counter() - started) / 1e9


def _duration(seconds: float) -> str:
    minutes = math.ceil(seconds / 60)
    if minutes > 120:
        return f"{round(minutes / 60):,} hours"
    return f"{minutes} minutes" if minutes > 1 else "a minute"
