"""The graph's last steps: write what was fitted, check every count, and publish the dataset by writing its manifest.

An Expansion holds the topics, or aspects, with their final keywords. A Tally holds the counts that each step made.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import apache_beam as beam
import pyarrow as pa
from apache_beam.pvalue import AsIter, AsSingleton

from pipelines.aspects.coverage import Coverage
from pipelines.aspects.expansion import Expansion
from pipelines.copies.summary import CopySummary
from pipelines.core.hints import PCollections
from pipelines.core.tally import Tally, check_count
from pipelines.dataset.edited_seeds import publish_seeds
from pipelines.dataset.kept_topics import with_topics
from pipelines.ingest.description import placeholders_by_kind
from pipelines.selection.account import outcomes
from pipelines.text.transforms import staged_vocabulary
from schemas import storage, tables
from schemas.dataset import ASPECTS_FILE, LEXICON_FILE, SPLITTER_FILE, VOCABULARY_FILE
from schemas.folder import File, rows_in
from schemas.output import Output
from schemas.scale import RatingScale


@dataclass
class WriteArtefacts(beam.PTransform):
    """(One Expansion, one lexicon) -> the Files of all that was fitted."""

    output: Output
    splitter: str

    def expand(self, inputs: PCollections) -> beam.PCollection:
        aspects, lexicon = inputs
        return aspects | beam.FlatMap(_write_artefacts, self.output, self.splitter, AsSingleton(lexicon))


@dataclass
class Publish(beam.PTransform):
    """Takes the graph's results by name, and commits the dataset once they are all there.

    Those named `*_files` hold the Files that were written. Each other one is a single value, and an argument of
    `_commit`.
    """

    output: Output
    tasks: int
    details: dict[str, Any]  # The manifest's entries that were known before the run.
    staged_files: Sequence[File] = ()  # The files that were written before the run.

    def expand(self, inputs: PCollections) -> beam.PCollection:
        files = [AsIter(part) for name, part in inputs.items() if name.endswith("_files")]
        found = {name: AsSingleton(inputs[name]) for name in ("coverage", "copies", "aspects", "scale", "train_tokens")}
        commit = beam.Map(_commit, self.output, self.tasks, self.details, self.staged_files, *files, **found)
        return inputs["tally"] | commit


def checked_counts(tally: Tally, files: list[File], tasks: int, train_tokens: int) -> dict[str, int]:
    """Check each stage's count against the next one's, so that no row is lost, and return the manifest's counts."""
    counts = tally.counts
    rows = partial(rows_in, files=files)
    check_count("input tasks", tasks, counts["tasks"])
    check_count("ids checked for repeats", counts["records"], counts["compared"])
    check_count("marks of repeats", counts["marks"], counts["marks_applied"])
    check_count("tokens counted for the vocabulary", counts["train_tokens"], train_tokens)
    check_count("rejects written", counts["rejected"], rows("rejects"))
    for split in tables.SPLITS:
        check_count(f"{split} reviews written", counts[split], rows(f"reviews/split={split}"))
    for folder in ("users", "items"):
        check_count(f"counts in the profiles of {folder}", counts[f"{folder}_counted"], counts[f"{folder}_written"])
    check_count("ratings written", counts["rating_only"], rows("ratings"))
    check_count("rows accounted for", counts["read"], sum(outcomes(tally).values()))
    return {"read": counts["read"], **outcomes(tally)}


def _write_artefacts(aspects: Expansion, output: Output, splitter: str, lexicon: pa.Table) -> list[File]:
    files = [
        output.add_table(VOCABULARY_FILE, staged_vocabulary(output).table),
        output.add_table(LEXICON_FILE, lexicon),
        output.add_json(ASPECTS_FILE, aspects.to_json()),
    ]
    if splitter == "stanza":
        files.append(output.add_bytes(SPLITTER_FILE, storage.read_bytes(output.scratch(SPLITTER_FILE))))
    return files


def _commit(
    tally: Tally,
    output: Output,
    tasks: int,
    details: dict[str, Any],
    *written: Iterable[File],
    coverage: Coverage,
    copies: CopySummary,
    aspects: Expansion,
    scale: RatingScale,
    train_tokens: int,
) -> None:
    """Check the counts, and commit the `written` files with a manifest of `details` and of what the graph found."""
    files = [file for part in written for file in part]
    found = {
        "rating_scale": scale.values,
        "has_dates": tally.counts["train_dates"] > 0,
        "counts": checked_counts(tally, files, tasks, train_tokens),
        "splits": {split: tally.counts[split] for split in tables.SPLITS},
        "reject_reasons": dict(sorted(tally.reasons.items())),
        **placeholders_by_kind(tally.placeholders),
        "copies": copies.to_json(),
        "remarks": dict(sorted(tally.remarks.items())),
        "language": staged_vocabulary(output).language.code,
        "languages": coverage.by_language(),
        "aspect_sentences": coverage.to_json(aspects.keywords.names),
    }
    seeds = publish_seeds(output, aspects.seeds, details["seeds_edited"])
    manifest = with_topics(details | found | seeds.manifest_entry, aspects)
    output.commit([*files, *seeds.added], manifest, seeds.kept)
