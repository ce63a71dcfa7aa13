"""What each step of a scoring job reports, and the manifest that their sum makes."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from pipelines.core.tally import Tally, check_count
from pipelines.ingest.rejects import check_reject_share, describe_reason
from schemas.errors import UserError
from schemas.folder import File, rows_in
from schemas.scale import RatingScale
from schemas.tables import WARNING
from trainer.evaluation import metrics


@dataclass(frozen=True)
class Outcome:
    """One step's counts, the files that it wrote, and each metric's sum over its rated rows."""

    tally: Tally
    files: list[File] = field(default_factory=list)
    metric_sums: dict[str, float] = field(default_factory=dict)

    @classmethod
    def of_predictions(cls, predictions: pa.Table, files: list[File], scale: RatingScale) -> "Outcome":
        """Count some predictions, and sum the metrics of those that came with a rating on the scale."""
        on_scale = predictions.filter(scale.holds(predictions["rating"].to_numpy()))
        probabilities, classes = metrics.probabilities_and_classes(on_scale, scale)
        sums = {name: values.sum().item() for name, values in metrics.row_scores(probabilities, classes, scale).items()}
        off_scale = len(predictions) - predictions["rating"].null_count - len(classes)
        known = int(predictions["known_user"].to_numpy().sum())
        tally = Tally.of(kept=len(predictions), rated=len(classes), off_scale=off_scale, known=known)
        return cls(tally + Tally(remarks=Counter(predictions[WARNING].drop_null().to_pylist())), files, sums)

    @classmethod
    def total(cls, outcomes: Iterable["Outcome"]) -> "Outcome":
        parts = list(outcomes)
        names = dict.fromkeys(name for part in parts for name in part.metric_sums)
        # An exact sum, so that the order of the parts changes nothing.
        sums = {name: math.fsum(part.metric_sums.get(name, 0) for part in parts) for name in names}
        files = [file for part in parts for file in part.files]
        return cls(sum((part.tally for part in parts), Tally()), files, sums)

    def checked_counts(self, tasks: int, rejects_folder: str) -> dict[str, int]:
        """Check that every task ran and that no row was lost, and return the manifest's counts."""
        counts = self.tally.counts
        check_count("input tasks", tasks, counts["tasks"])
        check_count("rejects written", counts["rejected"], self.rows_in(rejects_folder))
        check_count("rows accounted for", counts["read"], counts["kept"] + counts["filtered"] + counts["rejected"])
        return {name: counts[name] for name in ("read", "kept", "duplicates", "filtered", "rejected")}

    def check_rejects(self, flag: str, max_rejects: float) -> None:
        """Stop if too many rows of the source that `flag` names are rejected, or if all of them are."""
        tally, read = self.tally, self.tally.counts["read"]
        if read and tally.counts["rejected"] == read:
            reason = tally.reasons.most_common(1)[0][0]
            example = describe_reason(reason, tally.reasons[reason], tally.examples[reason])
            raise UserError(f"None of the {read:,} rows of {flag} is usable.\n{example}")
        try:
            check_reject_share(tally.reasons, tally.examples, read, max_rejects)
        except UserError as error:
            raise UserError(f"In {flag}, {error}") from None

    def rows_in(self, folder: str) -> int:
        return rows_in(folder, self.files)

    def metrics(self) -> dict[str, Any]:
        """Return the metrics of the rows that came with a rating on the model's scale."""
        rated = self.tally.counts["rated"]
        means = {name: np.array(total / rated) for name, total in self.metric_sums.items()} if rated else {}
        values = {name: float(metrics.from_mean(name, mean)) for name, mean in means.items()}
        return {"count": rated, "off_scale": self.tally.counts["off_scale"], **values}
