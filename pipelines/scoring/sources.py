"""The files of reviews that are given to a trained model, and which of their rows it can take as history."""

import argparse
from dataclasses import replace
from typing import TYPE_CHECKING

import pyarrow as pa

from pipelines.ingest import rejects
from pipelines.ingest.options import InputOptions
from pipelines.ingest.part import Purpose
from pipelines.ingest.plan import InputPlan, inspect_input
from pipelines.ingest.read import Batch
from pipelines.ingest.scale import unrated_and_off_scale
from pipelines.scoring.input_options import as_in_training
from schemas.errors import UserError
from schemas.scale import RatingScale

if TYPE_CHECKING:
    from trainer.folder.reading import ModelFolder


def options_from(flags: argparse.Namespace, model: "ModelFolder") -> InputOptions:
    """Return the flags' input options. The texts that stand for no user or no text are by default the model's."""
    options = InputOptions.from_flags(flags)
    if options.rating_scale not in (None, model.scale):
        raise UserError(f"The model rates from {model.scale}, which scoring cannot change. Leave --rating_scale out.")
    if flags.anonymous_users is None:
        options = replace(options, anonymous_users=model.anonymous_users)
    if flags.empty_texts is None:
        options = replace(options, empty_texts=model.empty_texts)
    return options


def adopt_settings(flags: argparse.Namespace, model: "ModelFolder") -> InputOptions:
    """Prepare a dataset of new reviews for a trained model: change `flags` in place, and return the input options."""
    options = as_in_training(options_from(flags, model), model, "scoring")
    flags.keep = options.keep
    flags.trained_scale = model.scale or None
    flags.anonymous_users = options.anonymous_users
    flags.empty_texts = options.empty_texts
    flags.language, flags.splitter = (model.manifest["settings"].get(name) for name in ("language", "splitter"))
    flags.split, flags.split_shares, flags.split_dates = "random", (1, 0, 0), None  # Every review goes to train.
    return replace(options, purpose="training", need_date=True)


def inspect(pattern: str, options: InputOptions, model: "ModelFolder", output: str, purpose: Purpose) -> InputPlan:
    """Plan the reading of a model's input or history, and print how it is read."""
    plan = inspect_input(pattern, as_in_training(options, model, purpose), skip_folder=output)
    plan.report()
    if purpose == "history" and not plan.fields & {"user_id", "item_id"}:
        advice = plan.how_to_name("user_id")
        raise UserError(f"{pattern} names no user and no item, so it is nobody's history. {advice}")
    return plan


def on_scale(batch: Batch, scale: RatingScale) -> tuple[pa.Table, pa.Table]:
    """Return the records that are rated on the scale, and the batch's rejects plus the other records."""
    unrated, off_scale = unrated_and_off_scale(batch.records["rating"].to_numpy(), scale, is_fitted=False)
    reasons = ((unrated, rejects.NO_RATING), (off_scale, rejects.OFF_SCALE))
    refused = [rejects.reject_records(batch.records.filter(rows), reason) for rows, reason in reasons]
    return batch.records.filter(~(unrated | off_scale)), pa.concat_tables([batch.rejects, *refused])
