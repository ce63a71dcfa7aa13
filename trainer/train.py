"""Train a model on a prepared dataset."""

import argparse
import sys
from collections.abc import Sequence
from typing import Any

import schemas.short_spin  # noqa: F401
from schemas.cli import Parser, exit_status
from schemas.extras import require_torch
from trainer.labelling.settings import OpinionSettings, add_opinion_flags
from trainer.models.registry import MODELS
from trainer.settings import DEFAULT_MODEL, Settings, add_setting_flags


def add_flags(parser: argparse.ArgumentParser) -> None:
    """Add the flags of training, which `palate run` has too."""
    about = f"one of {', '.join(MODELS)} (default: {DEFAULT_MODEL})"
    parser.add_argument("--model", default=DEFAULT_MODEL, choices=MODELS, metavar="NAME", help=about)
    about = "let retraining drop the reviews that were added to the model's history, and that the input lacks"
    parser.add_argument("--drop_history", action="store_true", help=about)
    add_setting_flags(parser)
    add_opinion_flags(parser)


def describe(metrics: dict[str, Any]) -> str:
    return "\n".join(f"{split:>4}: {_describe_split(metrics[split])}" for split in ("dev", "test"))


def _describe_split(scores: dict[str, Any]) -> str:
    if not scores["count"]:
        return "no reviews"
    return (
        f"accuracy {scores['accuracy']:.1%}, RMSE {scores['rmse']:.3f}, MAE {scores['mae']:.3f}, "
        f"log loss {scores['log_loss']:.3f} on {scores['count']:,} reviews"
    )


def main(argv: Sequence[str]) -> None:
    """Train the model. If it is up to date, and only its topics, tone or problems are not, fit just those again."""
    parser = Parser("python -m trainer.train", __doc__)
    parser.add_argument("--data", required=True, metavar="DATASET", help="a folder that pipelines.preprocess wrote")
    parser.add_argument("--output", required=True, metavar="MODEL", help="a killed run carries on from here")
    parser.add_argument("--overwrite", action="store_true", help="replace a finished model or another run's checkpoint")
    add_flags(parser)
    flags = parser.parse_args(argv)
    require_torch()  # The imports come after it, so that --help and this check need no PyTorch.
    from schemas.dataset import Dataset
    from trainer import erasing, fitting, refreshing, stages
    from trainer.folder.writing import still_forgotten
    from trainer.training.accelerator import launched_rank

    settings, opinions = Settings.from_flags(flags), OpinionSettings.from_flags(flags)
    data, output, overwrite = flags.data, flags.output, flags.overwrite
    is_first_process = launched_rank() == 0  # Under torchrun, only that one writes.
    rating_model = stages.model_stage(data, output, settings, retries_download=overwrite)
    if not overwrite:
        rating_model.refuse_to_replace()
    if is_first_process:  # Erasure comes first, so that no later stop leaves a forgotten user in the model.
        erasing.erase(output, still_forgotten(output, Dataset(data)))

    needs_only_opinions = (
        rating_model.is_up_to_date
        and not stages.opinions_stage(data, output, opinions, overwrite=overwrite).is_up_to_date
    )
    if needs_only_opinions:
        if is_first_process:
            refreshing.refresh_opinions(data, output, opinions, overwrite=overwrite)
            print(f"The model in {output} needed no training. Its topics, tone and problems are now up to date.")
        return
    metrics = fitting.train(data, output, settings, opinions, overwrite=overwrite, drop_history=flags.drop_history)
    if metrics:  # Under torchrun, only the first process has them.
        print(f"{describe(metrics)}\nThe {flags.model} model is in {output}")


if __name__ == "__main__":
    sys.exit(exit_status(main))
