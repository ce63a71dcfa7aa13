"""From reviews to a report: writes dataset/, model/, sentences/ and report.html, skipping what is up to date."""

import argparse
import functools
import sys
from collections.abc import Sequence

import pipelines.launch.quiet  # noqa: F401
import schemas.short_spin  # noqa: F401
from pipelines.dataset.check import DescribeTexts, check_input
from pipelines.dataset.settings import Trained, add_dataset_flags
from pipelines.ingest.forgotten import forgotten_users
from pipelines.ingest.options import add_input_flags
from pipelines.selection.settings import add_selection_flags
from schemas import storage
from schemas.cli import Parser, exit_status, say
from schemas.extras import require_report, require_torch
from schemas.folder import DATASET, MODEL
from schemas.forgotten import ForgottenUsers
from trainer import report, train
from trainer.labelling.settings import OpinionSettings
from trainer.llm.cost import describe_plan


def main(argv: Sequence[str]) -> None:
    """Parse the flags and gather the erased users. Then describe the input for --check, or else run every stage."""
    parser = Parser("pipelines.run", __doc__)
    parser.add_argument("--output", metavar="DIR", help="the folder to write, local or gs://")
    parser.add_argument("--overwrite", action="store_true", help="replace the stages that are out of date or damaged")
    parser.add_argument("--trained", metavar="MODEL", help="report on new reviews with this model, and train none")
    add_dataset_flags(parser)
    train.add_flags(parser)
    report.add_flags(parser)
    flags, beam_flags = parser.parse_known_args(argv)
    reused = _use_trained(parser, flags) if flags.trained else None
    folders = {storage.join(flags.output, kind.noun): kind for kind in (DATASET, MODEL)} if flags.output else {}
    forgotten = forgotten_users(flags, folders)
    if reused:  # Those whom the model of --trained has erased stay erased here too.
        forgotten |= ForgottenUsers(reused.model.forgotten.hashes)
    if flags.check:
        check_input(flags, beam_flags, forgotten, reused.options if reused else None, _llm_plan(flags))
        return
    if not flags.output:
        parser.error("--output is required, except with --check")
    require_report()
    from pipelines.whole_run import WholeRun  # Late, as Beam and PyTorch take seconds to import.

    WholeRun(flags, beam_flags, forgotten, reused).run()


def _llm_plan(flags: argparse.Namespace) -> DescribeTexts | None:
    """Return what tells --check how much a language model would be sent. None if none is asked for."""
    llm = OpinionSettings.from_flags(flags).llm
    return functools.partial(describe_plan, llm, proposes=not flags.problems) if llm else None


def _use_trained(parser: Parser, flags: argparse.Namespace) -> Trained:
    """Open the model of --trained, and reset the flags that it decides, with a warning for each that was given.

    Only the flags that read, filter and report still count.
    """
    require_torch()
    from pipelines.scoring.sources import adopt_settings
    from trainer.folder.reading import ModelFolder

    reading_and_reporting = Parser("")
    for add_flags in (add_input_flags, add_selection_flags, report.add_flags):
        add_flags(reading_and_reporting)
    effective = {"output", "overwrite", "trained", "check", "device", *_defaults(reading_and_reporting)}
    for name, default in _defaults(parser).items():
        has_effect = name in effective and not name.startswith("split")  # Nothing is trained, so no split matters.
        if not has_effect and getattr(flags, name) != default:
            say(f"warning: --{name} has no effect with --trained.")
            setattr(flags, name, default)
    model = ModelFolder(flags.trained)
    return Trained(model, model.identity, adopt_settings(flags, model))


def _defaults(parser: Parser) -> dict[str, object]:
    return vars(parser.parse_args(["--input", ""]))  # The one flag that is required.


if __name__ == "__main__":
    sys.exit(exit_status(main))
