"""Write a page that says what to fix first, what changed and where, and how far to trust it."""

import argparse
import sys
from collections.abc import Sequence

import schemas.short_spin  # noqa: F401
from schemas.cli import Parser, exit_status
from schemas.extras import require_report
from trainer.reporting.settings import ReportSettings


def add_flags(parser: argparse.ArgumentParser) -> None:
    """The flags that `ReportSettings.from_flags` reads."""
    group = parser.add_argument_group("report")
    group.add_argument("--redact", action="store_true", help="leave out quotes, user ids and people's names")
    group.add_argument("--title", default=ReportSettings.title, help="the page's heading (default: %(default)s)")


def main(argv: Sequence[str]) -> None:
    parser = Parser("python -m trainer.report", __doc__)
    parser.add_argument("--data", required=True, metavar="DATASET", help="a folder that pipelines.preprocess wrote")
    parser.add_argument("--model", required=True, metavar="MODEL", help="a folder that trainer.train wrote from it")
    parser.add_argument("--output", required=True, metavar="FILE.html", help="its other files are written beside it")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier report")
    add_flags(parser)
    flags = parser.parse_args(argv)
    require_report()
    from trainer.reporting.run import write_report

    settings = ReportSettings.from_flags(flags)
    facts = write_report(flags.data, flags.model, flags.output, settings, overwrite=flags.overwrite)
    print(*facts, f"The report is {flags.output}", sep="\n")


if __name__ == "__main__":
    sys.exit(exit_status(main))
