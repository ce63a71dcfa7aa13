"""Telling the user how long `--quality best` will take, or what it would gain."""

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
# They are from "Little data" in docs/results.md.
_MEASURED_GAINS = {1_000: (3.5, 5.2), 3_000: (1.2, 3.6), 17_000: (1.0, 1.7)}


def announce(job: Job, choice: pretrained.Choice) -> None:
    if job.settings.model != DEFAULT_MODEL or not job.dataset.scale or not job.accelerator.is_first:
        return
    if job.settings.quality == "best":
        say(_recipe(job))
        say(_time_needed(job))
    elif choice.is_too_slow:
        say(offer(job.dataset.rows("train")))


def offer(training_reviews: int) -> str:
    """For an input that is just as the star-rating model wants it, but for its size."""
    nearest = min(_MEASURED_GAINS, key=lambda size: abs(math.log(size / training_reviews)))
    least, most = _MEASURED_GAINS[nearest]
    return (
        "This is too much text for the star-rating model in a fast run. --quality best uses it (670 MB), and takes "
        f"longer. On other reviews, with about {nearest:,} to train on, it gained {least} to {most} points of accuracy."
    )


def _recipe(job: Job) -> str:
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
    count = job.dataset.rows("train")
    return min(job.settings.pretrained_reviews or count, count)


def _reading_seconds(name: str, job: Job) -> float:
    """From the time that a few reviews take."""
    classifier, texts = pretrained.fetch(name, job.settings), typical_texts(job.dataset)
    token_counts = np.array(classifier.token_counts(texts))
    timed = int(np.searchsorted(token_counts.cumsum(), _TIMED_TOKENS_A_THREAD * torch.get_num_threads())) + 1
    seconds_a_token = classifier.seconds_to_read(texts[:timed]) / token_counts[:timed].sum()
    return float(seconds_a_token * token_counts.mean() * (_training_reviews_read(job) + held_out_count(job.dataset)))


def _fitting_seconds(job: Job) -> float:
    tokens = min(int(job.dataset.vocabulary["count"].to_numpy().sum()), text_training.MOST_TOKENS)
    return tokens / 1e6 * _SECONDS_A_MILLION_TOKENS * _REFERENCE_GFLOPS / _measured_gflops()


def _measured_gflops() -> float:
    """Of fp32 products on all of this process's cores, as they are loaded now."""
    size, repeats = 1024, 10
    matrix = torch.ones(size, size)
    started = time.perf_counter()
    for _ in range(repeats):
        matrix @ matrix
    return 2 * size**3 * repeats / (time.perf_counter() - started) / 1e9


def _duration(seconds: float) -> str:
    minutes = math.ceil(seconds / 60)
    if minutes > 120:
        return f"{round(minutes / 60):,} hours"
    return f"{minutes} minutes" if minutes > 1 else "a minute"
