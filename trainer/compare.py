"""Train several models over several seeds, and write tables that compare them. Run it again to carry on."""

import argparse
import sys
from collections.abc import Sequence

import schemas.short_spin  # noqa: F401
from schemas import storage
from schemas.cli import Parser, exit_status, positive_int
from schemas.errors import UserError
from schemas.extras import require_torch
from trainer.comparison.suites import SUITES, Suite
from trainer.settings import DEFAULT_MODEL, Settings, add_setting_flags

_DEFAULT_MODELS = [DEFAULT_MODEL, "huan", "p-cnn", "trigram", "majority"]


def _comma_separated(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _parser() -> Parser:
    parser = Parser("python -m trainer.compare", __doc__)
    parser.add_argument("--data", required=True, metavar="DATASET", help="a folder that pipelines.preprocess wrote")
    parser.add_argument("--output", required=True, metavar="DIR", help="for results.md, results.csv and the models")
    parser.add_argument(
        "--models", type=_comma_separated, default=[], metavar="A,B", help="models, or parts: huan+word+aspect"
    )
    parser.add_argument("--suites", type=_comma_separated, default=[], metavar="A,B", help=f"of {', '.join(SUITES)}")
    parser.add_argument("--against", metavar="MODEL", help="what the others are tested against (default: the first)")
    parser.add_argument("--seeds", type=positive_int, default=3, help="how many, counting up from --seed (default: 3)")
    parser.add_argument("--overwrite", action="store_true", help="train again what had other data or other settings")
    add_setting_flags(parser)
    return parser


def _suites(flags: argparse.Namespace) -> list[Suite]:
    """Return the tables to make: one for each of --suites, and one for --models."""
    if unknown := [name for name in flags.suites if name not in SUITES]:
        raise UserError(f"There is no suite named {unknown[0]!r}. Choose from {', '.join(SUITES)}.")
    suites = [SUITES[name] for name in flags.suites]
    if flags.models or not suites:
        models = flags.models or _DEFAULT_MODELS
        suites.append(Suite("Models", tuple(models), against=models[0]))
    return [_with_baseline(suite, flags.against or suite.against) for suite in suites]


def _with_baseline(suite: Suite, baseline: str) -> Suite:
    """Return the suite tested against `baseline`, which joins its variants if it is not one of them."""
    variants = tuple(dict.fromkeys([*suite.variants, baseline]))
    return Suite(suite.title, variants, against=baseline)


def main(argv: Sequence[str]) -> None:
    flags = _parser().parse_args(argv)
    suites, settings = _suites(flags), Settings.from_flags(flags)
    require_torch()
    from trainer.comparison.job import compare

    page, failed = compare(flags.data, flags.output, suites, settings, flags.seeds, overwrite=flags.overwrite)
    print(f"{page}\nThe tables are in {storage.join(flags.output, 'results.md')} and results.csv")
    if failed:
        raise UserError(f"{', '.join(failed)} failed. Run the command again to retry only what is missing.")


if __name__ == "__main__":
    sys.exit(exit_status(main))
