"""Training each variant with each seed, in a folder of its own that a later call can carry on from."""

import traceback
from collections.abc import Sequence
from dataclasses import dataclass, field

from schemas import storage
from schemas.cli import say
from schemas.errors import UserError, describe_error
from trainer.comparison.suites import settings_for
from trainer.fitting import train
from trainer.settings import Settings
from trainer.stages import model_stage


@dataclass
class Runs:
    folders: dict[str, list[str]] = field(default_factory=dict)  # Each variant's finished models.
    failures: dict[str, list[str]] = field(default_factory=dict)  # Each variant's failed seeds, with the cause.


def train_all(data: str, output: str, variants: Sequence[str], base: Settings, seeds: int, *, overwrite: bool) -> Runs:
    """Train each variant with each seed, skipping what is done. A failure is recorded, and the rest go on.

    The order is seed by seed, so that an interrupted comparison has every model once before it has any twice.
    """
    planned = [  # Each run's variant, settings and folder.
        (variant, settings_for(variant, base, seed), storage.join(output, "models", variant, f"seed-{seed}"))
        for seed in range(base.seed, base.seed + seeds)
        for variant in variants
    ]
    # A stage says whether a folder holds the model that these data and settings would give.
    stages = [model_stage(data, folder, settings, retries_download=overwrite) for _, settings, folder in planned]
    done = {stage.path for stage in stages if stage.is_up_to_date}
    if not overwrite:  # A folder of other data or settings stops the command before any training.
        for stage in stages:
            stage.refuse_to_replace()
    runs = Runs()
    for number, (variant, settings, folder) in enumerate(planned, start=1):
        say(f"[{number}/{len(planned)}] {variant}, seed {settings.seed}{': done before' if folder in done else ''}")
        try:
            if folder not in done:
                train(data, folder, settings, overwrite=overwrite, vector_folder=storage.join(output, "word_vectors"))
        except Exception as error:  # Hours of other models must not go with one.
            cause = _report_failure(variant, error)
            runs.failures.setdefault(variant, []).append(f"seed {settings.seed}: {cause}")
        else:
            runs.folders.setdefault(variant, []).append(folder)
    return runs


def _report_failure(variant: str, error: Exception) -> str:
    """Print the error that is being handled, with a traceback if it is a bug. Return its cause on one line."""
    if isinstance(error, UserError | OSError):
        cause = describe_error(error)
        say(f"{variant} failed: {cause}")
    else:
        cause = repr(error)
        say(traceback.format_exc())
    return " ".join(cause.split())
