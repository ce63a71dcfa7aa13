"""From reviews to a report: writes dataset/, model/, sentences/ and report.html, skipping what is up to date."""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import asdict

import pipelines.launch.quiet  # noqa: F401
from pipelines.dataset.check import check_input
from pipelines.dataset.settings import Trained, add_dataset_flags
from pipelines.dataset.summary import describe_dataset
from pipelines.ingest.options import add_input_flags
from pipelines.selection.settings import add_selection_flags
from schemas import storage
from schemas.cli import Parser, exit_status, say
from schemas.dataset import Dataset
from schemas.errors import UserError
from schemas.extras import require_report, require_torch
from schemas.folder import DATASET, MODEL, SENTENCES, find_manifest
from schemas.output import require_apart, require_writable
from trainer import report, train
from trainer.reporting.settings import ReportSettings
from trainer.settings import Settings


def main(argv: Sequence[str]) -> None:
    parser = Parser("pipelines.run", __doc__)
    parser.add_argument("--output", metavar="DIR", help="the folder to write, local or gs://")
    parser.add_argument("--overwrite", action="store_true", help="replace the stages that are out of date")
    parser.add_argument("--trained", metavar="MODEL", help="report on new reviews with this model, and train none")
    add_dataset_flags(parser)
    train.add_flags(parser)
    report.add_flags(parser)
    flags, beam_flags = parser.parse_known_args(argv)
    reused = _use_trained(parser, flags) if flags.trained else None
    if flags.check:
        check_input(flags, beam_flags, reused.options if reused else None)
        return
    if not flags.output:
        parser.error("--output is required, except with --check")
    require_report()
    from pipelines.dataset.job import Preprocessing  # Late, as Beam and PyTorch take seconds to import.
    from pipelines.scoring.sentences import write_sentences
    from trainer import fitting
    from trainer.folder.reading import ModelFolder
    from trainer.reporting import run as reporting
    from trainer.reporting.files import ReportFiles
    from trainer.rerun import ONLY_ASPECTS, model_stage, refresh_aspects
    from trainer.tone import stored
    from trainer.training.devices import hide_gpus

    if flags.device == "cpu":
        hide_gpus()
    names = ("dataset", "model", "sentences", "report.html")
    data, model, sentences, page = (storage.join(flags.output, name) for name in names)
    files = ReportFiles(page)
    if reused and find_manifest(storage.absolute(model), MODEL):
        raise UserError(f"{flags.output} holds a training run. Give the new reviews an --output of their own.")
    for path, kind in ((data, DATASET), (model, MODEL), (sentences, SENTENCES)):
        require_apart(path, kind)

    preprocessing = Preprocessing(flags, beam_flags, data, reused)
    if preprocessing.stage.is_up_to_date:
        say("[1/4] The dataset is up to date.")
    else:
        files.check_writable()  # A file in the way is better found now than after training.
        require_writable(model)
        say("[1/4] Preparing the reviews.")
        if not (dataset := preprocessing.run(overwrite=flags.overwrite)):
            say("Training waits for the dataset. Run this command again once it is there.")
            return
        say(f"{describe_dataset(dataset)}\n")

    settings = Settings.from_flags(flags)
    if reused:
        model = flags.trained
        say(f"[2/4] Using the model in {model}.")
    elif (stage := model_stage(data, model, settings)).is_up_to_date:
        say("[2/4] The model is up to date.")
    elif stage.changes == [ONLY_ASPECTS]:
        say("[2/4] The model needs no training, only the new aspects.")
        refresh_aspects(data, model)
    else:
        files.check_writable()
        if not flags.overwrite:
            stage.refuse_changes()
        say(f"[2/4] Training the {settings.model} model." if Dataset(data).scale else "[2/4] Preparing the tone.")
        fitting.train(data, model, settings, overwrite=flags.overwrite)

    dataset, trained = Dataset(data), ModelFolder(model)
    if stored.stage(dataset, trained, sentences).is_up_to_date:
        say("[3/4] The sentences are up to date.")
    else:
        say("[3/4] Writing the sentences, with their topics and tone.")
        if not write_sentences(dataset, trained, sentences, beam_flags, overwrite=True):  # They only follow those two.
            say("The report waits for the sentences. Run this command again once they are there.")
            return

    look = ReportSettings.from_flags(flags)
    if facts := reporting.current_facts(data, model, page, look):
        say("[4/4] The report is up to date.")
    else:
        say("[4/4] Writing the report.")
        # Its own page follows the model too, unless it was made with other flags.
        replaces = flags.overwrite or bool(files.stamp and files.stamp.settings == asdict(look))
        facts = reporting.write_report(
            data, model, page, look, overwrite=replaces, sentences=sentences, new_reviews=bool(reused)
        )
    print("", *(f"- {fact}" for fact in facts), "", f"Report: {storage.absolute(page)}", sep="\n")


def _use_trained(parser: Parser, flags: argparse.Namespace) -> Trained:
    """Only the flags that read, filter and report still count. The model decides the others."""
    require_torch()
    from pipelines.scoring.sources import adopt_settings
    from trainer.folder.reading import ModelFolder

    counting = Parser("")
    for add_flags in (add_input_flags, add_selection_flags, report.add_flags):
        add_flags(counting)
    kept = {"output", "overwrite", "trained", "check", "device", *vars(counting.parse_args(["--input", ""]))}
    for name, default in vars(parser.parse_args(["--input", ""])).items():
        if (name not in kept or name.startswith("split")) and getattr(flags, name) != default:
            say(f"warning: --{name} has no effect with --trained.")
            setattr(flags, name, default)
    model = ModelFolder(flags.trained)
    return Trained(model, model.identity, adopt_settings(flags, model))


if __name__ == "__main__":
    sys.exit(exit_status(main))
