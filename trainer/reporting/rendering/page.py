"""Filling the templates."""

import base64
import hashlib
import math
from importlib import resources

import jinja2
import numpy as np
from markupsafe import Markup

from trainer.reporting import wording
from trainer.reporting.analysis import evidence, leniency
from trainer.reporting.analysis.contents import Contents
from trainer.reporting.analysis.finding import Finding
from trainer.reporting.analysis.findings import accuracy
from trainer.reporting.analysis.headlines import too_little
from trainer.reporting.analysis.ledger import LeftOut
from trainer.reporting.rendering import spreadsheet
from trainer.reporting.rendering.charts import Axis
from trainer.reporting.rendering.listing import Cell, Listing, as_json
from trainer.reporting.settings import ReportSettings
from trainer.tone.clauses import NEUTRAL

FIRST_ROWS = 15
TEMPLATES = resources.files("trainer.reporting.rendering") / "templates"


def render(
    contents: Contents,
    findings: list[Finding],
    headlines: list[Finding],
    settings: ReportSettings,
    files: dict[str, str],
) -> str:
    """`files` has the name of each file beside the page."""
    answers, listing, numbers = contents.answers, Listing.of(contents), wording.Numbers(contents.dataset.scale)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("trainer.reporting.rendering"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests |= {
        "left_out": lambda value: isinstance(value, LeftOut),
        "scored": lambda cell: isinstance(cell, Cell),
        "nan": math.isnan,
    }
    environment.filters |= {name: getattr(numbers, name) for name in ("rating", "fine", "kept", "change")}
    environment.filters |= {name: getattr(wording, name) for name in ("counted", "shortened", "listed", "period_name")}
    environment.filters |= {
        "plain": "{:g}".format,
        "thousands": "{:,}".format,
        "percent": lambda share, digits=None: wording.percent(share) if digits is None else f"{share:.{digits}%}",
    }
    script, aspects = (TEMPLATES / "page.js").read_text("utf-8"), answers.mentions.aspect_names
    tables = [
        {"column": table.column, "isOrdered": table.is_ordered, "rows": list(rows.values()), "places": list(rows)}
        for table, rows in zip(answers.tables, listing.tables, strict=True)
    ]
    data = {
        "aspects": aspects,
        "tables": tables,
        "quotes": listing.quotes,
        "firstRows": FIRST_ROWS,
        "digits": numbers.digits,
        "hasItemNames": bool(answers.ledger.item_names),
        "hasScale": bool(numbers.scale),
        "isCosted": answers.complaints.is_costed,
        "csv": {"files": files, "header": spreadsheet.header(aspects), "formula": spreadsheet.FORMULA_START},
    }
    dates = answers.ledger.dates[~np.isnat(answers.ledger.dates)]
    environment.globals |= vars(contents) | vars(answers) | (vars(contents.checks) if contents.checks else {})
    environment.globals |= {
        "aspects": aspects,
        "dates": np.datetime_as_string([dates.min(), dates.max()], "D").tolist() if len(dates) else None,
        "findings": findings,
        "headlines": headlines,
        "listing": listing,
        "settings": settings,
        "unit": numbers.unit,
        "too_little": too_little(answers),
        "accuracy": accuracy,
        "most_corrected": leniency.most_corrected(answers.tables[0]),
        "least": evidence.LEAST_VALUES,
        "neutral": NEUTRAL,
        "first_rows": FIRST_ROWS,
        "files": files,
        "Axis": Axis,
        "share_label": lambda share: f"{100 * share:g}%",
        "data": as_json(data),
        "style": Markup((TEMPLATES / "page.css").read_text("utf-8")),
        "script": Markup(script),
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }
    return environment.get_template("page.html").render()
