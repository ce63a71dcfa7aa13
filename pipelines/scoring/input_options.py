"""Reading new rows as a model's training file was read."""

from dataclasses import replace
from typing import TYPE_CHECKING

from pipelines.ingest.options import InputOptions
from pipelines.ingest.part import Layout, Purpose
from trainer.models.registry import reads_dates

if TYPE_CHECKING:
    from trainer.folder.reading import ModelFolder


def as_in_training(given: InputOptions, model: "ModelFolder", purpose: Purpose) -> InputOptions:
    """Return the options that read new rows as the model's training file was read. Given flags go first."""
    layouts = tuple(Layout(**layout) for layout in model.manifest["layouts"])
    may_guess = model.reading_rules.guesses_columns
    # To map a field to "" is to read no column for it. A model that may not guess reads a title only if given one.
    columns = {} if may_guess else {"title": ""}
    columns |= given.columns
    columns["split"] = ""  # Every split is scored.
    return replace(
        given,
        columns=columns,
        keep=tuple(dict.fromkeys([*model.kept_columns, *given.keep])) if purpose == "scoring" else (),
        trained_keep=model.kept_columns,
        trained_layouts=layouts,
        trained_questions=tuple(model.tone["questions"]),
        purpose=purpose,
        usual_date_order=model.date_order,
        far_years=model.far_years,
        need_date=reads_dates(model),
        may_guess=may_guess,
        reads_surveys=model.reading_rules.reads_surveys,
    )
