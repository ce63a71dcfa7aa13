"""One comparison: train what is missing, then write the tables."""

import os
from collections.abc import Sequence

from schemas import storage
from schemas.dataset import Dataset
from schemas.errors import UserError
from schemas.extras import palate_version
from schemas.path_checks import require_writable
from schemas.tables import SPLITS
from trainer.comparison import tables
from trainer.comparison.results import Results
from trainer.comparison.runs import train_all
from trainer.comparison.suites import Suite
from trainer.data.fingerprint import fingerprint
from trainer.settings import Settings

# How each output file begins. A file of that name that begins otherwise is the user's, and must not be replaced.
_FILE_OPENINGS = {"results.md": tables.HEADING, "results.csv": tables.CSV_START}


def compare(
    data: str, output: str, suites: Sequence[Suite], settings: Settings, seeds: int, *, overwrite: bool = False
) -> tuple[str, list[str]]:
    """Train the missing models and write the tables. Return the Markdown page, and the variants that failed."""
    dataset, output = Dataset(data), storage.absolute(output)
    _require_comparable(dataset, output)
    require_writable(output)
    variants = list(dict.fromkeys(variant for suite in suites for variant in suite.variants))
    runs = train_all(data, output, variants, settings, seeds, overwrite=overwrite)
    results = Results(dataset, runs.folders)
    rows = {suite.title: results.table(suite.variants, suite.against) for suite in suites}
    sizes = {f"{split}_reviews": dataset.rows(split) for split in SPLITS}
    source = {"dataset": dataset.path, "fingerprint": fingerprint(dataset), **sizes, "palate_version": palate_version()}
    page = tables.markdown(rows, runs.failures, source)
    storage.write_bytes(storage.join(output, "results.md"), page.encode())
    storage.write_bytes(storage.join(output, "results.csv"), tables.comma_separated(rows, source).encode())
    return page, list(runs.failures)


def _require_comparable(dataset: Dataset, output: str) -> None:
    """Stop before any training if the comparison could not be finished."""
    if int(os.environ.get("WORLD_SIZE", 1)) > 1:
        raise UserError("trainer.compare runs in one process. Start it with python, and not with torchrun.")
    if dataset.rows("test") == 0:
        raise UserError(f"{dataset.path} has no test reviews to compare models on. Preprocess an input that has some.")
    for name, opening in _FILE_OPENINGS.items():
        path = storage.join(output, name)
        if storage.exists(path) and not storage.read_bytes(path).startswith(opening.encode()):
            raise UserError(f"{path} is in the way, and is not a comparison's. Move it, or choose another --output.")
