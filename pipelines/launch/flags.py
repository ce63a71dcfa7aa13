"""Beam's flags, read strictly, and the runner that they name."""

import argparse
import difflib
import functools
import importlib
import re
from collections.abc import Sequence
from typing import NoReturn

from apache_beam.options import pipeline_options
from apache_beam.options.pipeline_options import PipelineOptions, StandardOptions
from apache_beam.options.pipeline_options_validator import PipelineOptionsValidator
from apache_beam.runners import PipelineRunner, create_runner

from schemas.errors import UserError
from schemas.extras import install_command

# The runners that mean this machine. Beam would hand the first three to Prism, which it downloads.
_LOCAL_NAMES = {"direct", "switchingdirect", "testdirect", "fnapi"}


class _Options(PipelineOptions):
    """Options that cache their views. Beam asks for several at each step of a graph, and builds a parser for each."""

    view_as = functools.lru_cache(maxsize=64)(PipelineOptions.view_as)


def parse(flags: Sequence[str]) -> PipelineOptions:
    """Parse Beam's flags, and refuse an unknown one. Beam would drop it, and so run the wrong job."""

    def check(parser: argparse.ArgumentParser) -> None:
        parser.error = _refuse  # type: ignore[method-assign]
        _, unknown = parser.parse_known_args(flags)
        if unknown:
            raise UserError(_unknown_flag(unknown[0], parser))

    PipelineOptions([]).get_all_options(add_extra_args_fn=check)  # It hands over a parser of all Beam's flags.
    options = _Options(list(flags))
    if options.view_as(StandardOptions).streaming:
        raise UserError("Palate's pipelines are batch jobs. Leave --streaming out.")
    testing = options.view_as(pipeline_options.TestOptions)
    testing.dry_run = str(testing.dry_run).lower() not in ("false", "no", "0")  # To Beam, any word is true.
    return options


def validate(options: PipelineOptions, runner: PipelineRunner) -> None:
    """Make Beam's own checks of the options now. It would make them only once the output is claimed."""
    if errors := PipelineOptionsValidator(options, runner).validate():
        raise UserError(" ".join(errors))


def is_given(flags: Sequence[str], name: str) -> bool:
    return any(flag.partition("=")[0] == name for flag in flags)


def is_dry_run(options: PipelineOptions) -> bool:
    return bool(options.view_as(pipeline_options.TestOptions).dry_run)


def named_runner(options: PipelineOptions) -> PipelineRunner | None:
    """Return the runner that --runner names, or None if it means this machine, where LocalRunner takes over."""
    name = options.view_as(StandardOptions).runner or "DirectRunner"
    module, _, class_name = name.rpartition(".")
    short = class_name.lower().removesuffix("runner")
    if short == "dask":
        raise UserError("DaskRunner loses tagged outputs without a word. Leave --runner out, or name another runner.")
    is_beams = module.partition(".")[0] in ("", "apache_beam")  # Not a user's class of the same name.
    if short in _LOCAL_NAMES and is_beams:
        return None
    if short.endswith("dataflow"):
        _require_dataflow_client()
    try:
        runner = create_runner(name)
    except (ValueError, AttributeError, ImportError, TypeError) as error:
        raise UserError(
            f"Cannot load --runner {name}: {str(error).split('. ')[0]}. "
            "Name DirectRunner, DataflowRunner, another of Beam's runners, or a runner class by its qualified name."
        ) from None
    if not isinstance(runner, PipelineRunner):
        raise UserError(f"--runner {name} is not a subclass of Beam's PipelineRunner.")
    return runner


def _require_dataflow_client() -> None:
    try:
        importlib.import_module("apache_beam.runners.dataflow.internal.apiclient")
    except ImportError:
        raise UserError(f"DataflowRunner needs the extra `gcp`. Install it with: {install_command('gcp')}") from None


def _refuse(message: str) -> NoReturn:
    raise UserError(f"{message}.")


def _unknown_flag(word: str, parser: argparse.ArgumentParser) -> str:
    """Return the message for an argument that no parser knows, with the likeliest flag that was meant."""
    if not word.startswith("-"):
        return f"Unexpected argument {word}. If it came from a glob, put the glob in quotes."
    name = word.partition("=")[0]
    close = difflib.get_close_matches(name, re.findall(r"--[\w-]+", parser.format_usage()), n=1, cutoff=0.85)
    return f"Unknown flag {name}. " + (f"Did you mean {close[0]}?" if close else "--help lists the flags.")
