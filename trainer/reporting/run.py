"""One report, from a dataset and a model to its files."""

from dataclasses import asdict
from pathlib import PurePath

from schemas import storage
from schemas.changes import Stage, changed_flags
from schemas.dataset import Dataset
from schemas.errors import UserError
from schemas.folder import json_digest
from trainer.data.fingerprint import fingerprint
from trainer.folder.reading import ModelFolder
from trainer.reporting.analysis.contents import Contents
from trainer.reporting.analysis.findings import findings, headlines
from trainer.reporting.files import FINDINGS, ReportFiles
from trainer.reporting.rendering import page, spreadsheet
from trainer.reporting.settings import ReportSettings
from trainer.tone.stored import DatasetSentences


def write_report(
    data: str,
    model: str,
    output: str,
    settings: ReportSettings,
    *,
    overwrite: bool = False,
    sentences: str | None = None,
    new_reviews: bool = False,
) -> list[str]:
    """Write the page and the files beside it, and return the facts that matter most, as sentences.

    `sentences` is a folder of the dataset's sentence rows. With `new_reviews`, the model was not trained on them.
    """
    earlier = ReportFiles(output)
    if earlier.stamp and earlier.stamp.settings and not overwrite:
        earlier.check_writable()
        Stage(earlier.page, "report", changed_flags(earlier.stamp.settings, asdict(settings))).refuse_changes()
    earlier.check_free(overwrite=overwrite)
    dataset, folder = Dataset(data), ModelFolder(model)
    if not new_reviews and folder.manifest["dataset"] != fingerprint(dataset):
        raise UserError(f"{model} was trained on another dataset than {data}. Give that one, or train on this one.")
    rows = DatasetSentences(dataset, folder, sentences)
    contents = Contents.work_out(dataset, folder, rows, redact=settings.redact, is_own=not new_reviews)
    trust = contents.checks.trust if contents.checks else None
    found = findings(contents.answers, contents.words, trust)
    listed = {"coverage": round(contents.answers.mentions.coverage, 4), "findings": [own.as_json() for own in found]}
    files, lines = ReportFiles(output), headlines(contents.answers, trust, found)
    beside = spreadsheet.sheets(contents) | {FINDINGS: storage.json_bytes(listed)}
    html = page.render(contents, found, lines, settings, {part: PurePath(files.path(part)).name for part in beside})
    facts = [line.text for line in lines]
    files.check_free(overwrite=overwrite)  # Again: the work may have taken hours.
    files.write(_source(dataset, folder, settings), facts, html, beside, asdict(settings))
    return facts


def current_facts(data: str, model: str, output: str, settings: ReportSettings) -> list[str] | None:
    """What `write_report` returned, if `output` already holds the report that it would write."""
    files = ReportFiles(output)
    if files.stamp and files.is_whole() and files.stamp.source == _source(Dataset(data), ModelFolder(model), settings):
        return files.stamp.facts
    return None


def _source(dataset: Dataset, folder: ModelFolder, settings: ReportSettings) -> str:
    parts = [fingerprint(dataset), dataset.manifest["files"], dataset.manifest.get("counts"), folder.manifest["files"]]
    return json_digest([*parts, asdict(settings)])
