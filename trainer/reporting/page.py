"""Filling the templates."""

import base64
import hashlib
from importlib import resources

import jinja2
import numpy as np
from markupsafe import Markup

from trainer.models.abilities import ScoresSentences
from trainer.reporting import grid, leniency, spreadsheet, trends, wording
from trainer.reporting.contents import Contents
from trainer.reporting.findings import Finding, weak_scores
from trainer.reporting.ledger import LeftOut
from trainer.reporting.listing import as_json
from trainer.reporting.settings import ReportSettings

FIRST_ROWS = 15
TEMPLATES = resources.files("trainer.reporting") / "templates"


def render(contents: Contents, findings: list[Finding], settings: ReportSettings, csv_name: str) -> str:
    dataset, numbers = contents.ledger.dataset, wording.Numbers(contents.ledger.scale)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("trainer.reporting"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["left_out"] = lambda value: isinstance(value, LeftOut)
    environment.filters |= {
        "rating": numbers.rating,
        "kept": numbers.kept,
        "change": numbers.change,
        "counted": wording.counted,
        "shortened": wording.shortened,
        "plain": "{:g}".format,
        "thousands": "{:,}".format,
        "percent": lambda share, digits=0: f"{share:.{digits}%}",
    }
    script = (TEMPLATES / "table.js").read_text("utf-8")
    data = {
        "aspects": dataset.aspect_names,
        "rows": list(contents.listing.rows.values()),
        "firstRows": FIRST_ROWS,
        "digits": numbers.digits,
        "csv": {
            "name": csv_name,
            "header": spreadsheet.header(dataset.aspect_names),
            "formula": spreadsheet.FORMULA_START,
        },
    }
    dates = contents.ledger.dates[~np.isnat(contents.ledger.dates)]
    environment.globals |= vars(contents) | {
        "dataset": dataset,
        "aspects": dataset.aspect_names,
        "dates": np.datetime_as_string([dates.min(), dates.max()], "D").tolist() if len(dates) else None,
        "findings": findings,
        "weak_scores": weak_scores(dataset),
        "settings": settings,
        "own_sentence_scores": isinstance(contents.trained.model, ScoresSentences),
        "most_corrected": leniency.most_corrected(contents.table),
        "least": {"cell": grid.LEAST_MENTIONS, "period": trends.LEAST_MENTIONS, "regular": leniency.LEAST_REVIEWS},
        "first_rows": FIRST_ROWS,
        "csv_name": csv_name,
        "data": as_json(data),
        "style": Markup((TEMPLATES / "page.css").read_text("utf-8")),
        "script": Markup(script),
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }
    return environment.get_template("page.html").render()
