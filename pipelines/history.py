"""Save rated reviews into a model's history, or remove users from the model. Nothing is retrained."""

import sys
from collections.abc import Sequence

import schemas.short_spin  # noqa: F401
from pipelines.ingest.forgotten import add_forget_flags
from pipelines.ingest.options import add_input_flags
from schemas.cli import Parser, exit_status


def main(argv: Sequence[str]) -> None:
    parser = Parser("pipelines.history", __doc__)
    parser.add_argument("--model", required=True, metavar="MODEL", help="the folder to change, local or gs://")
    parser.add_argument("--add", metavar="GLOB", help="rated reviews; those that the history holds are passed over")
    add_forget_flags(parser)
    add_input_flags(parser, with_input=False)
    flags = parser.parse_args(argv)
    if flags.add is None and flags.forget is None and flags.unforget is None:
        parser.error("give --add, --forget or --unforget")
    from pipelines.scoring.history_update import update_history  # Late, so that --help is quick.

    print(*update_history(flags), sep="\n")


if __name__ == "__main__":
    sys.exit(exit_status(main))
