"""The stored function from a clause to its problems. It needs NumPy and SciPy alone.

It is a nearest-centroid classifier with a learnt correction:
1. The `Gate` says how likely the clause is to be a complaint at all.
2. The `Space` turns it into a point, which is compared with each problem's *centres*, or prototypes.
3. Both give the *evidence* for each problem, which is above 0 where the clause states it.
4. A linear *correction*, fitted to clauses with known labels, is added to that.

`vectors` are the clauses' embeddings, [clauses, width]. `tones` run from -1 for a complaint to 1 for praise.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from schemas import storage
from schemas.arrays import BoolArray, Float32Array, Int64Array
from schemas.tables import NEUTRAL
from trainer.folder.reading import PROBLEM_NAMES
from trainer.opinions.arrays import Files, ReadFile, pack_arrays, unpack_arrays
from trainer.opinions.gate import Gate
from trainer.opinions.kinds import KindHead
from trainer.opinions.ngrams import Vocabulary
from trainer.opinions.space import Linear, Points, Space

WEIGHTS_FILE = "problems-classifier.npz"
_MOST_EVIDENCE = 3.0
_EVIDENCE_PER_SIMILARITY = 10.0


@dataclass(frozen=True)
class Thresholds:
    """What a clause needs in order to be given a problem. Tuned on apps, clothing, airline and takeaway_zh."""

    similarity: float = 0.24  # To one of the problem's centres.
    margin: float = 0.12  # Another problem may be so much nearer.
    complaint: float = 0.05  # The probability that the clause states any problem.
    doubt: float = 0.08  # So much more similarity is needed of a clause that is surely no complaint.


@dataclass(frozen=True)
class Prototypes:
    similarity: Linear  # To each centre.
    first_centres: Int64Array  # [problems]: the number of each one's first centre. A problem's centres are adjacent.
    thresholds: Thresholds

    def evidence(self, points: Points, complaint_probabilities: Float32Array) -> Float32Array:
        """Return the evidence that each clause states each problem, [clauses, problems].

        It is the lesser of two margins: by how much the clause is near enough to the problem, and by how much it is
        likely enough a complaint. So it is above 0 only where both hold.
        """
        # [clauses, problems]: to the nearest of each problem's centres
        similarities = np.maximum.reduceat(self.similarity.of(points), self.first_centres, axis=1)
        # A problem must be near enough, and nearly the nearest. More is asked of a clause that may be no complaint.
        highest = similarities.max(axis=1, keepdims=True)
        needed = np.maximum(highest - self.thresholds.margin, self.thresholds.similarity)
        needed += self.thresholds.doubt * (1 - complaint_probabilities[:, None])
        similarity_margin = _EVIDENCE_PER_SIMILARITY * (similarities - needed)
        complaint_margin = np.log(complaint_probabilities[:, None] / self.thresholds.complaint + 1e-9)
        evidence: Float32Array = np.minimum(similarity_margin, complaint_margin)
        return evidence.clip(-_MOST_EVIDENCE, _MOST_EVIDENCE)


@dataclass(frozen=True)
class ProblemClassifier:
    names: list[str]
    gate: Gate
    space: Space
    prototypes: Prototypes
    evidence_scales: Float32Array  # [problems]: fitted with the correction. 1 for a problem that needed none.
    correction: Linear
    least_probability: float  # A clause that is less likely a complaint has no problem, and is not looked at.
    heeds_tone: bool = True  # False once it has learnt from a language model's labels, which say more than tone.

    def label(self, texts: Sequence[str], vectors: Float32Array, tones: Float32Array | None = None) -> BoolArray:
        """Return whether each text states each problem, [texts, problems]. No row depends on another."""
        return self.scores(texts, vectors, tones) > 0

    def scores(self, texts: Sequence[str], vectors: Float32Array, tones: Float32Array | None = None) -> Float32Array:
        """Return [texts, problems]: above 0 where the text states the problem, and the higher the more clearly.

        Praise, and texts that are unlikely to be complaints, get the lowest score without being compared.
        """
        scores = np.full((len(texts), len(self.names)), -_MOST_EVIDENCE, np.float32)
        if not self.names:
            return scores
        if tones is None or not self.heeds_tone:
            tones = np.full(len(texts), np.nan, np.float32)  # NaN is an unknown tone.
        is_praise = tones >= NEUTRAL
        rows = np.flatnonzero(~is_praise)
        complaint_probabilities = self.gate.lenient_probabilities(vectors[rows], tones[rows])
        may_complain = complaint_probabilities >= self.least_probability
        rows = rows[may_complain]

        points = self.space.place([texts[row] for row in rows.tolist()], vectors[rows])
        evidence = self.prototypes.evidence(points, complaint_probabilities[may_complain])
        scores[rows] = self.evidence_scales * evidence + self.correction.of(points)
        return scores

    def files(self) -> Files:
        """Return the files that `restore` reads. The names have one apart, since only they can quote a review."""
        arrays = {
            **_prefixed("kinds", vars(self.gate.kinds)),
            **_prefixed("gate", {"weights": self.gate.weights, "bias": self.gate.bias}),
            **_prefixed("space", {"mean": self.space.mean, "projection": self.space.projection}),
            **_prefixed("vocabulary", {"hashes": self.space.vocabulary.hashes, "idf": self.space.vocabulary.idf}),
            **_prefixed("similarity", vars(self.prototypes.similarity)),
            **_prefixed("thresholds", vars(self.prototypes.thresholds)),
            **_prefixed("correction", vars(self.correction)),
            "first_centres": self.prototypes.first_centres,
            "evidence_scales": self.evidence_scales,
            "least_probability": self.least_probability,
            "heeds_tone": self.heeds_tone,
        }
        return {PROBLEM_NAMES: storage.json_bytes({"names": self.names}), WEIGHTS_FILE: pack_arrays(**arrays)}

    @classmethod
    def restore(cls, read: ReadFile) -> Self:
        arrays = unpack_arrays(read(WEIGHTS_FILE))

        def part(prefix: str) -> dict[str, Any]:
            """Undo `_prefixed`: the arrays that are stored as "prefix.field", by field."""
            return {key.partition(".")[2]: array for key, array in arrays.items() if key.startswith(f"{prefix}.")}

        thresholds = Thresholds(**{name: float(value) for name, value in part("thresholds").items()})
        return cls(
            names=json.loads(read(PROBLEM_NAMES))["names"],
            gate=Gate(KindHead(**part("kinds")), arrays["gate.weights"], float(arrays["gate.bias"])),
            space=Space(**part("space"), vocabulary=Vocabulary(**part("vocabulary"))),
            prototypes=Prototypes(Linear(**part("similarity")), arrays["first_centres"], thresholds),
            evidence_scales=arrays["evidence_scales"],
            correction=Linear(**part("correction")),
            least_probability=float(arrays["least_probability"]),
            heeds_tone=bool(arrays["heeds_tone"]),
        )


def _prefixed(prefix: str, values: dict[str, Any]) -> dict[str, Any]:
    return {f"{prefix}.{name}": value for name, value in values.items()}
