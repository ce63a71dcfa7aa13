"""One report, from a dataset and a model to its files."""

import hashlib
import json
from dataclasses import asdict
from pathlib import PurePath

from schemas.changes import Stage, changed_flags
from schemas.dataset import Dataset
from schemas.errors import UserError
from trainer.data.fingerprint import fingerprint
from trainer.model_folder import ModelFolder
from trainer.reporting import page
from trainer.reporting.contents import Contents
from trainer.reporting.files import ReportFiles
from trainer.reporting.findings import findings
from trainer.reporting.listing import all_rows
from trainer.reporting.settings import ReportSettings
from trainer.reporting.spreadsheet import to_csv
from trainer.reporting.wording import Numbers


def write_report(data: str, model: str, output: str, settings: ReportSettings, *, overwrite: bool = False) -> list[str]:
    """Write the page and its CSV, and return the facts that matter most, as sentences."""
    earlier = ReportFiles(output)
    if earlier.stamp and earlier.stamp.settings and not overwrite:
        earlier.check_writable()
        Stage(earlier.page, "report", changed_flags(earlier.stamp.settings, asdict(settings))).refuse_changes()
    earlier.check_free(overwrite=overwrite)
    dataset, folder = Dataset(data), ModelFolder(model)
    if folder.manifest["dataset"] != fingerprint(dataset):
        raise UserError(f"{model} was trained on another dataset than {data}. Give that one, or train on this one.")
    contents = Contents.work_out(dataset, folder, settings)
    found = findings(contents)
    files, facts = ReportFiles(output), [finding.sentence for finding in found]
    html = page.render(contents, found, settings, csv_name=PurePath(files.csv).name)
    csv = to_csv(dataset.aspect_names, all_rows(contents.table, Numbers(dataset.scale)))
    files.check_free(overwrite=overwrite)  # Again: the work may have taken hours.
    files.write(_source(dataset, folder, settings), facts, html, csv, asdict(settings))
    return facts


def current_facts(data: str, model: str, output: str, settings: ReportSettings) -> list[str] | None:
    """What `write_report` returned, if `output` already holds the report that it would write."""
    files = ReportFiles(output)
    if files.stamp and files.is_whole() and files.stamp.source == _source(Dataset(data), ModelFolder(model), settings):
        return files.stamp.facts
    return None


def _source(dataset: Dataset, folder: ModelFolder, settings: ReportSettings) -> str:
    parts = [fingerprint(dataset), dataset.manifest.get("counts"), folder.manifest["files"], asdict(settings)]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]
