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
    """Seed by seed, so that an interrupted comparison has every model once before it has any twice."""
    planned = [
        (variant, settings_for(variant, base, seed), storage.join(output, "models", variant, f"seed-{seed}"))
        for seed in range(base.seed, base.seed + seeds)
        for variant in variants
    ]
    stages = [model_stage(data, folder, settings, retries_download=overwrite) for _, settings, folder in planned]
    done = {stage.path for stage in stages if stage.is_up_to_date}
    for stage in () if overwrite else stages:
        stage.refuse_to_replace()
    runs = Runs()
    for number, (variant, settings, folder) in enumerate(planned, start=1):
        say(f"[{number}/{len(planned)}] {variant}, seed {settings.seed}{': done before' if folder in done else ''}")
        try:
            if folder not in done:
                train(data, folder, settings, overwrite=overwrite, vector_folder=storage.join(output, "word_vectors"))
        except Exception as error:  # Hours of other models must not go with one.
            expected = isinstance(error, UserError | OSError)
            say(f"{variant} failed: {describe_error(error)}" if expected else traceback.format_exc())
            cause = " ".join((describe_error(error) if expected else repr(error)).split())
            runs.failures.setdefault(variant, []).append(f"seed {settings.seed}: {cause}")
        else:
            runs.folders.setdefault(variant, []).append(folder)
    return runs
