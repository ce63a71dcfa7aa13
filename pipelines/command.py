"""The `palate` command. Each verb runs the module of that name."""

import importlib
import sys
from collections.abc import Sequence

from schemas.cli import exit_status
from schemas.errors import UserError
from schemas.extras import palate_version

# By verb: its module, and its line in --help.
VERBS = {
    "run": ("pipelines.run", "reviews to a report: preprocess, train and report in one go"),
    "preprocess": ("pipelines.preprocess", "reviews to a dataset"),
    "train": ("trainer.train", "a dataset to a model"),
    "compare": ("trainer.compare", "several models side by side, with error bars"),
    "report": ("trainer.report", "a dataset and a model to a page"),
    "score": ("pipelines.score", "predict the ratings of new reviews"),
    "history": ("pipelines.history", "add rated reviews to a model, or forget users"),
    "sample": ("pipelines.sample", "write synthetic reviews to try it all on"),
}


def main(argv: Sequence[str]) -> None:
    verb = argv[0] if argv else "--help"
    if verb in ("-h", "--help"):
        verbs = (f"  {name:<12}{about}" for name, (_, about) in VERBS.items())
        print("usage: palate VERB [flags]", "", *verbs, "", "`palate VERB --help` lists a verb's flags.", sep="\n")
    elif verb == "--version":
        print(palate_version())
    elif verb in VERBS:
        module, _ = VERBS[verb]
        importlib.import_module(module).main(argv[1:])
    else:
        raise UserError(f"{verb!r} is not one of the verbs: {', '.join(VERBS)}.")


def run() -> None:
    sys.exit(exit_status(main))
