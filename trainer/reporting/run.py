"""One report, from a dataset and a model to its files."""

from dataclasses import asdict

from schemas import storage
from schemas.dataset import Dataset
from schemas.digests import json_digest
from schemas.errors import UserError
from schemas.memory import release_memory
from schemas.stages import FORGOTTEN_INPUT, Recipe, Stage, code_version, examine
from trainer.folder.reading import ModelFolder
from trainer.labelling.problem_list import warn_of_unlearnt_edits
from trainer.labelling.stored import DatasetSentences
from trainer.reporting.analysis.contents import Contents
from trainer.reporting.analysis.finding import Finding
from trainer.reporting.analysis.findings import findings
from trainer.reporting.analysis.headlines import headlines
from trainer.reporting.analysis.held_reviews import HeldReviews
from trainer.reporting.analysis.new_findings import new_findings
from trainer.reporting.files import FINDINGS, PAGE_OPENING, SHARE_FOLDER, ReportFiles
from trainer.reporting.rendering import page, spreadsheet
from trainer.reporting.settings import ReportSettings


def write_report(
    data: str,
    model: str,
    output: str,
    settings: ReportSettings,
    *,
    overwrite: bool = False,
    sentences: str | None = None,
    new_reviews: bool = False,
    shares: bool = False,
) -> list[str]:
    """Write the page and the files beside it, and return the facts that matter most, as sentences.

    `sentences` is a folder of the dataset's sentence rows. With `new_reviews`, the model was not trained on them.
    With `shares`, a copy of each file goes into a folder that holds nothing else.
    """
    if not overwrite:  # Where settings differ from the earlier report's, this refusal says which.
        Stage(output, "report", changes=changed_settings(ReportFiles(output), settings)).refuse_to_replace()
    dataset, folder = Dataset(data), ModelFolder(model)
    if not new_reviews and not folder.is_trained_on(dataset):
        raise UserError(f"{model} was trained on another dataset than {data}. Give that one, or train on this one.")
    recipe = _recipe(dataset, folder, settings, shares=shares)
    has_forgotten = bool(dataset.forgotten or folder.forgotten)

    def check_nothing_is_lost() -> None:
        ReportFiles(output).check_free(overwrite=overwrite)
        if settings.redact and not has_forgotten:  # An erasure outranks the user's edits.
            ReportFiles(output).check_no_edited_quotes()

    check_nothing_is_lost()
    warn_of_unlearnt_edits(folder)

    # Users who have been erased from the model are left out of the report on its own reviews.
    reported = dataset if new_reviews else dataset.without(folder.forgotten)
    # Stored sentence rows are those of the whole dataset, so they do not fit one that lacks some users.
    rows = DatasetSentences(reported, folder, sentences if reported is dataset else None)
    contents = Contents.work_out(reported, folder, rows, redact=settings.redact, is_trained_on=not new_reviews)
    release_memory()  # The model and its history.
    accuracy = contents.checks.trust if contents.checks else None
    new = new_findings(reported, folder, contents.answers, is_trained_on=not new_reviews, redact=settings.redact)
    further = [*new, *contents.praised]
    found = findings(contents.answers, contents.words, accuracy, contents.problem_trust, further=further)
    leading = headlines(contents.answers, found)

    files = ReportFiles(output)
    beside = spreadsheet.sheets(contents) | {FINDINGS: _findings_json(contents, found)}  # By the end of each name.
    held = None if settings.redact else HeldReviews.of(contents, found, rows, folder)  # The texts that the page embeds.
    html = page.render(contents, found, leading, held, settings, {part: files.name(part) for part in beside})

    written = {files.page_name: f"{PAGE_OPENING}-->\n{html}".encode()}  # The opening ends inside an HTML comment.
    written |= {files.name(part): content for part, content in beside.items()}
    if shares:
        written |= {f"{SHARE_FOLDER}/{name}": content for name, content in written.items()}
    facts = [headline.text for headline in leading]
    check_nothing_is_lost()  # Again: the work may have taken hours.
    files.write(written, {"recipes": {"report": recipe.to_json()}, "facts": facts}, has_forgotten=has_forgotten)
    return facts


def _findings_json(contents: Contents, found: list[Finding]) -> bytes:
    coverage = round(contents.answers.mentions.coverage, 4)
    return storage.json_bytes({"coverage": coverage, "findings": [finding.as_json() for finding in found]})


def report_stage(
    data: str, model: str, files: ReportFiles, settings: ReportSettings, *, shares: bool, mends_edits: bool
) -> Stage:
    """Examine the report that is there, and return whether it is up to date with this dataset, model and settings.

    People write notes into the CSVs, so one whose checksum differs counts as damage only if the command `mends_edits`.
    A missing one always does.
    """
    recipe = _recipe(Dataset(data), ModelFolder(model), settings, shares=shares)

    def checked(name: str) -> bool:
        return mends_edits or not name.endswith(".csv") or not storage.exists(storage.join(files.folder, name))

    return examine(files.folder, files.kind, recipe, checked=checked)


def changed_settings(files: ReportFiles, settings: ReportSettings) -> list[str]:
    """Describe each setting that differs from the earlier report's, if there is one."""
    if not files.earlier:
        return []
    settings_alone = Recipe(asdict(settings), {}, "")  # With no inputs and no version of the code.
    return settings_alone.changes_since(files.earlier["recipes"]["report"])


def _recipe(dataset: Dataset, folder: ModelFolder, settings: ReportSettings, *, shares: bool) -> Recipe:
    """Return what a report is made from. While this stays the same, the report need not be written again."""
    inputs = {
        "the dataset": json_digest([dataset.manifest["files"], dataset.manifest.get("counts")]),
        "the model": json_digest(folder.manifest["files"]),
        "the folder to share": SHARE_FOLDER if shares else None,
        FORGOTTEN_INPUT: dataset.forgotten.digest,
    }
    return Recipe(asdict(settings), inputs, code_version("trainer"))
