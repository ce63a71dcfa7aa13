"""The launcher's part of scoring: check the model and the input, claim the output, hand over the graph."""

import argparse
from dataclasses import replace
from typing import TYPE_CHECKING

from pipelines.ingest.columns.refusals import MissingColumnError
from pipelines.ingest.description import describe_remarks
from pipelines.ingest.options import InputOptions
from pipelines.ingest.plan import InputPlan
from pipelines.ingest.tasks import Tasks
from pipelines.launch.launcher import Launcher
from pipelines.launch.progress import JobProgress
from pipelines.scoring.doubts import WARNINGS
from pipelines.scoring.graph import build_graph
from pipelines.scoring.handlers import HISTORY_ROWS, PREDICTIONS, SENTENCES, ModelReference, model_memory
from pipelines.scoring.reading import RECORDS, Source
from pipelines.scoring.sources import inspect, options_from
from schemas import storage
from schemas.cli import say
from schemas.dataset import SPLITTER_FILE
from schemas.extras import require_torch
from schemas.folder import SCORES, Folder
from schemas.output import Output, claim

if TYPE_CHECKING:
    from trainer.folder.reading import ModelFolder

REJECTS, HISTORY_REJECTS = "rejects", "history_rejects"
_PRETRAINED_BYTES_A_MINUTE, _ENCODER_BYTES_A_MINUTE = 350_000, 2_500_000  # Of text, on two cores.


def score(flags: argparse.Namespace, beam_flags: list[str]) -> Folder | None:
    """Run the scoring job, and return its folder. None if the runner only checked or stored the job."""
    require_torch()
    from trainer.folder.reading import ModelFolder
    from trainer.labelling.problem_list import warn_of_unlearnt_edits

    model = ModelFolder(flags.model)
    warn_of_unlearnt_edits(model)
    extras = ("train", "stanza") if SPLITTER_FILE in model.files else ("train",)
    paths = [flags.model, flags.input, flags.output, *filter(None, [flags.history])]
    launcher = Launcher(beam_flags, paths=paths, extras=extras, model_memory=model_memory(model))
    options = options_from(flags, model)
    plan = _inspect_reviews(flags, options, model)
    history_plan = None if flags.history is None else inspect(flags.history, options, model, flags.output, "history")
    _warn_if_slow(model, plan.text_bytes)
    details = {
        "model": {"name": model.training.model, "run": model.manifest["run"]},
        "rating_scale": model.scale.values,
        "tone": model.tone,
    }
    with claim(flags.output, SCORES, overwrite=flags.overwrite) as output:
        # An unreadable row of the input costs only its own answer. A history that is partly wrong skews the others'.
        max_input_rejects = 1 if flags.max_rejects is None else flags.max_rejects  # A share of the rows.
        reviews = Source(
            name="input",
            tasks=Tasks.stage(plan, output),
            text_bytes=plan.text_bytes,
            rejects_folder=REJECTS,
            max_rejects=max_input_rejects,
        )
        history = None
        if history_plan:
            history = Source(
                name="history",
                tasks=Tasks.stage(history_plan, _history_scratch(output), model.forgotten),
                text_bytes=history_plan.text_bytes,
                rejects_folder=HISTORY_REJECTS,
                max_rejects=options.max_rejects,
                scale=model.scale,
            )
        reference = ModelReference(model.path, model.identity, model.saved_rows, flags.device)
        ran = launcher.run(
            lambda pipeline: build_graph(pipeline, output, reference, reviews, history, details),
            output=output,
            input_bytes=plan.text_bytes + (history_plan.text_bytes if history_plan else 0),
            progress=JobProgress("scoring", lambda: _share_scored(output)),
        )
        return Folder(flags.output, SCORES) if ran else None


def describe_scores(scores: Folder) -> str:
    """Return the summary that `palate score` prints, from the finished folder's manifest."""
    counts, history, metrics = (scores.manifest[key] for key in ("counts", "history", "metrics"))
    lines = [
        f"Scored {counts['kept']:,} of {counts['read']:,} rows; {scores.manifest['known_users']:,} by known users."
    ]
    lines += [f"  {count:,} in {REJECTS}/: {reason}" for reason, count in scores.manifest["reject_reasons"].items()]
    lines += describe_remarks(scores.manifest["remarks"])
    lines += [
        f"{count:,} {'has' if count == 1 else 'have'} the warning: {remark}."
        for remark, count in scores.manifest["remarks"].items()
        if remark in WARNINGS
    ]
    if history["read"]:
        rejected = f"; {history['rejected']:,} more are in {HISTORY_REJECTS}/" if history["rejected"] else ""
        forgotten = f"; {history['filtered']:,} by forgotten users are left out" if history["filtered"] else ""
        lines.append(f"History: {history['kept']:,} rated rows{rejected}{forgotten}.")
    if metrics["count"]:
        lines.append(
            f"On the {metrics['count']:,} rated rows: accuracy {metrics['accuracy']:.1%}, RMSE {metrics['rmse']:.3f}, "
            f"MAE {metrics['mae']:.3f}, log loss {metrics['log_loss']:.3f}"
        )
    if not scores.manifest["rating_scale"]:
        lines.append("The model was made without ratings, so it predicts none.")
    elif metrics["off_scale"]:
        lines.append(f"{metrics['off_scale']:,} ratings are not on the model's scale, and are in no metric.")
    lines += filter(None, [scores.manifest["tone"]["warning"]])
    lines += [f"The {name} are in {storage.join(scores.path, name)}" for name in (SENTENCES, PREDICTIONS)]
    return "\n".join(lines)


def _warn_if_slow(model: "ModelFolder", text_bytes: int) -> None:
    minutes = 0.0
    if model.has_pretrained:
        minutes += text_bytes / _PRETRAINED_BYTES_A_MINUTE
    if model.embeds_with_encoder:
        minutes += text_bytes / _ENCODER_BYTES_A_MINUTE
    if minutes >= 2:
        say(f"This model reads with a pretrained one, which will take about {minutes:,.0f} minutes on two cores.")


def _inspect_reviews(flags: argparse.Namespace, options: InputOptions, model: "ModelFolder") -> InputPlan:
    """Plan the reading of --input. It may lack a rating column that --columns names for --history."""
    try:
        return inspect(flags.input, options, model, flags.output, "scoring")
    except MissingColumnError:
        if flags.history is None or "rating" not in options.columns:
            raise
    unrated = replace(options, columns={**options.columns, "rating": ""})  # The flag named the history's column.
    return inspect(flags.input, unrated, model, flags.output, "scoring")


def _share_scored(output: Output) -> float:
    """Return the share of the chunks read so far that are scored. Reading is far quicker, and comes first."""
    read = len(storage.list_files(output.scratch(RECORDS)))
    history_done = len(storage.list_files(output.scratch(HISTORY_ROWS)))
    predicted = len(storage.list_names(output.scratch("files", PREDICTIONS)))
    return (history_done + predicted) / max(read, 1)


def _history_scratch(output: Output) -> Output:
    """Return an output with a scratch folder within the run's, so the history's tasks stay apart from the input's."""
    return replace(output, run=storage.join(output.run, "history"))
