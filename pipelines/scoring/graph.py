"""The scoring graph: read the history and score its texts, read the input, predict, publish.

The history is the rated reviews of --history, which tell the model how each author rates. Rows travel in chunks, which
are staged in scratch files, so Beam carries only their keys. An Outcome is one step's counts and files.
"""

from collections.abc import Iterable
from typing import Any

import apache_beam as beam
from apache_beam.ml.inference.base import RunInference
from apache_beam.pvalue import AsIter, AsSingleton

from pipelines.core.tally import check_count
from pipelines.scoring.handlers import HISTORY_INDEX, PREDICTIONS, HistoryHandler, ModelReference, PredictionHandler
from pipelines.scoring.outcome import Outcome
from pipelines.scoring.reading import ReadChunks, Source
from schemas import storage
from schemas.output import Output


def build_graph(
    pipeline: beam.Pipeline,
    output: Output,
    model: ModelReference,
    reviews: Source,
    history: Source | None,
    details: dict[str, Any],
) -> None:
    """Add the whole of scoring to `pipeline`. `details` are the manifest's entries that are known before the run."""
    once = pipeline | "Once" >> beam.Create([None])  # For steps that run once, on their side inputs.
    history_results: list[AsIter] = []
    if history:
        keys, read = pipeline | "ReadHistory" >> ReadChunks(output, history)
        noted = keys | "NoteHistory" >> RunInference(HistoryHandler(model, output), model_identifier=output.run)
        history_results = [AsIter(read), AsIter(noted)]
    history_outcome = AsSingleton(once | "IndexHistory" >> beam.Map(_index_history, output, history, *history_results))

    keys, read = pipeline | "ReadInput" >> ReadChunks(output, reviews)
    ready = keys | "AwaitHistory" >> beam.Map(_after, history_outcome)
    scored = ready | "Predict" >> RunInference(PredictionHandler(model, output), model_identifier=output.run)
    _ = once | "Publish" >> beam.Map(_publish, output, reviews, details, history_outcome, AsIter(read), AsIter(scored))


def _index_history(
    _: None,
    output: Output,
    history: Source | None,
    read: Iterable[Outcome] = (),
    noted: Iterable[tuple[str, Outcome]] = (),
) -> Outcome:
    """Check the history's counts, and list its staged chunks for the workers. Return its total Outcome."""
    chunks = dict(noted)  # By key.
    total = Outcome.total([*read, *chunks.values()])
    if history:
        total.checked_counts(history.tasks.count, history.rejects_folder)
        total.check_rejects("--history", history.max_rejects)
    storage.write_json(output.scratch(HISTORY_INDEX), sorted(chunks))
    return total


def _after(key: str, _: Outcome) -> str:
    """Pass a key on. The unused side input makes Beam wait until the history is indexed."""
    return key


def _publish(
    _: None,
    output: Output,
    reviews: Source,
    details: dict[str, Any],
    history: Outcome,
    read: Iterable[Outcome],
    scored: Iterable[Outcome],
) -> None:
    """Check that every row was scored or rejected, and commit the scores with their manifest."""
    total = Outcome.total([*read, *scored])
    counts = total.checked_counts(reviews.tasks.count, reviews.rejects_folder)
    check_count("predictions written", counts["kept"], total.rows_in(PREDICTIONS))
    total.check_rejects("--input", reviews.max_rejects)
    found = {
        "counts": counts,
        "known_users": total.tally.counts["known"],
        "reject_reasons": dict(sorted(total.tally.reasons.items())),
        "remarks": dict(sorted(total.tally.remarks.items())),
        "history": {name: history.tally.counts[name] for name in ("read", "kept", "filtered", "rejected")},
        "metrics": total.metrics(),
    }
    output.commit([*total.files, *history.files], details | found)
