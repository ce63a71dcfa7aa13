"""Filling the templates."""

import base64
import hashlib
import math
import re
from functools import partial
from importlib import resources

import jinja2
import numpy as np
from markupsafe import Markup

from schemas.tables import NEUTRAL
from trainer.reporting import wording
from trainer.reporting.analysis import evidence, leniency
from trainer.reporting.analysis.contents import Contents
from trainer.reporting.analysis.finding import Finding
from trainer.reporting.analysis.findings import accuracy
from trainer.reporting.analysis.headlines import too_little
from trainer.reporting.analysis.held_reviews import HeldReviews, behind_finding
from trainer.reporting.analysis.left_out import LeftOut
from trainer.reporting.analysis.mentions import COMPLAINT, PRAISE
from trainer.reporting.analysis.selection import Selection
from trainer.reporting.rendering import links
from trainer.reporting.rendering.archive import Archive
from trainer.reporting.rendering.charts import Axis
from trainer.reporting.rendering.listing import as_json, listed_rows
from trainer.reporting.rendering.script_data import script_data
from trainer.reporting.settings import ReportSettings

TEMPLATES = resources.files("trainer.reporting.rendering") / "templates"
# Each may use those before it.
SCRIPTS = (
    "common",
    "downloads",
    "archive",
    "filters",
    "corrections",
    "tables",
    "list",
    "profile",
    "controls",
    "viewer",
    "pointing",
)
STYLES = ("frame", "summary", "charts", "tables", "model", "viewer", "print")


def render(
    contents: Contents,
    findings: list[Finding],
    headlines: list[Finding],
    held: HeldReviews | None,
    settings: ReportSettings,
    files: dict[str, str],
) -> str:
    """Return the page's HTML, with its scripts, styles and data inlined, so that the one file stands alone.

    `held` are the reviews that it embeds, or None for a redacted page. `files` has the name of each file beside it.
    """
    answers, numbers = contents.answers, wording.Numbers(contents.dataset.scale)
    data = script_data(answers, listed_rows(answers), held, files)
    script = "\n".join((TEMPLATES / "scripts" / f"{name}.js").read_text("utf-8") for name in SCRIPTS)
    style = "\n".join((TEMPLATES / "styles" / f"{name}.css").read_text("utf-8") for name in STYLES)
    dates = answers.ledger.dates[~np.isnat(answers.ledger.dates)].astype("datetime64[D]")

    environment = _environment(numbers)
    # The templates use the fields of these dataclasses by their bare names.
    environment.globals |= vars(contents) | vars(answers) | (vars(contents.checks) if contents.checks else {})
    environment.globals |= {
        "topics": answers.mentions.aspect_names,
        "dates": [dates.min().item(), dates.max().item()] if len(dates) else None,
        "is_covered": answers.is_covered,
        "findings": findings,
        "headlines": headlines,
        "settings": settings,
        "files": files,
        "unit": numbers.unit,
        "too_little": too_little(answers),
        "most_corrected": leniency.most_corrected(items=answers.tables[0]),
        "held_reviews": held,
        "archive": Archive.of(held) if held else None,
        "address": partial(links.address, held.counted) if held else None,  # It makes a link to a list of reviews.
        "behind_finding": partial(behind_finding, answers=answers),
        "data": data,
        "style": Markup(style),
        "script": Markup(script),
        # The page's content security policy lets no script run but the one with this hash.
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }
    return environment.get_template("page.html").render()


def _environment(numbers: wording.Numbers) -> jinja2.Environment:
    """Return a Jinja environment with the filters, tests and constants that the templates use."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("trainer.reporting.rendering"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests |= {"left_out": lambda value: isinstance(value, LeftOut), "nan": math.isnan}
    environment.filters |= {name: getattr(numbers, name) for name in ("rating", "fine", "kept", "change")}
    environment.filters |= {
        name: getattr(wording, name) for name in ("about", "counted", "shortened", "listed", "period_name")
    }
    environment.filters |= {
        "plain": "{:g}".format,
        "thousands": "{:,}".format,
        "percent": _percent,
        "without_flags": _without_flags,
        "as_json": as_json,
    }
    environment.globals |= {
        "Axis": Axis,
        "Selection": Selection,
        "COMPLAINT": COMPLAINT,
        "PRAISE": PRAISE,
        "accuracy": accuracy,
        "least": evidence.LEAST_VALUES,
        "neutral": NEUTRAL,
        "share_label": lambda share: f"{100 * share:g}%",
    }
    return environment


def _percent(share: float, digits: int | None = None) -> str:
    return wording.percent(share) if digits is None else f"{share:.{digits}%}"


def _without_flags(message: str) -> str:
    """Drop the sentences that name a --flag, which mean nothing to those whom the page is sent to."""
    return " ".join(sentence for sentence in re.split(r"(?<=\.) ", message) if "--" not in sentence)
