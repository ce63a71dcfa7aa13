"""What each part of the palate model is worth on dev: the head is fitted again without it."""

import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from unittest import mock

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from schemas.cli import Parser, exit_status
from schemas.dataset import Dataset
from trainer.evaluation.metrics import row_scores
from trainer.history import store
from trainer.history.lookup import HistoryRows
from trainer.history.store import History
from trainer.inference import TrainedModel
from trainer.models.palate.ensemble import TextScores
from trainer.models.palate.evidence import Evidence
from trainer.models.palate.habits import Habits
from trainer.models.palate.head_training import fit_head
from trainer.models.palate.model import Palate
from trainer.settings import Settings
from trainer.training.accelerator import Accelerator
from trainer.training.job import Job

Scores = dict[str, np.ndarray]
_FEW = 10


@dataclass(frozen=True)
class Split:
    rows: pa.Table  # The history's columns.
    text_scores: TextScores

    @classmethod
    def read(cls, model: Palate, dataset: Dataset, name: str, *, own_fold_only: bool = False) -> "Split":
        parts = [model.ensemble.read(shard, own_fold_only=own_fold_only) for shard in dataset.reviews(name)]
        return cls(pa.concat_tables(map(store.without_text, dataset.reviews(name))), TextScores.joined(parts))

    def without(self, *columns: str) -> "Split":
        rows = self.rows
        for name in columns:
            rows = rows.set_column(rows.column_names.index(name), name, pa.nulls(len(rows), rows[name].type))
        return Split(rows, self.text_scores)

    def scores_with(self, **changes: np.ndarray) -> "Split":
        return Split(self.rows, replace(self.text_scores, **changes))


def variants(model: Palate) -> dict[str, Callable[[Split], Split]]:
    """Return, by name, a function that takes one source of evidence out of a split."""

    def without_model(number: int) -> Callable[[Split], Split]:
        return lambda split: split.scores_with(scores=np.delete(split.text_scores.scores, number, axis=1))

    return {
        **{f"no {text_model.name}": without_model(number) for number, text_model in enumerate(model.ensemble.models)},
        "no stated scores": lambda split: split.scores_with(stated=split.text_scores.stated * np.nan),
        "no dates": lambda split: split.without("date"),
        "no item history": lambda split: split.without("item_id"),
        "no author history": lambda split: split.without("user_id"),
        "no history": lambda split: split.without("user_id", "item_id"),
    }


def without_habits() -> AbstractContextManager[object]:
    def nothing(self: Habits, text: Tensor, evidence: Evidence, weights: Tensor) -> tuple[Tensor, Tensor]:
        unused = 0 * sum(each.sum() for each in (weights, *self.parameters()))  # Training expects a gradient for each.
        return text * 0 + unused, text * 0

    return mock.patch.object(Habits, "forward", nothing)


def dev_scores(train: Split, devs: list[Split], leniency: np.ndarray, job: Job) -> list[Scores]:
    """Fit a head on `train`, and score each dev split: with whole histories, and with only a few reviews."""
    history, scale = History(train.rows), job.dataset.scale
    head, history = fit_head(train.text_scores, history, leniency * train.rows["user_id"].is_valid().to_numpy(), job)
    results = []
    for dev in devs:
        history_rows = HistoryRows.find(dev.rows, dev.text_scores.folds, history)
        order = np.argsort(
            np.random.default_rng(0).random(history_rows.by_author.shape) + (history_rows.by_author < 0), axis=1
        )
        few = replace(history_rows, by_author=np.take_along_axis(history_rows.by_author, order[:, :_FEW], axis=1))
        scores = []
        for known in (history_rows, few):
            with torch.no_grad():
                logits = head(dev.text_scores, Evidence.gather(known, dev.text_scores, history, scale))
            scores.append(row_scores(logits.softmax(1).double().numpy(), scale.classes(dev.rows["rating"]), scale))
        results.append(scores[0] | {"log_loss_after_few": scores[1]["log_loss"]})
    return results


def print_row(label: str, scores: Scores, whole: Scores) -> None:
    """Print a variant's figures, and its rise in log loss over the `whole` model's, with the standard error."""
    cells = []
    for name in ("log_loss", "log_loss_after_few"):
        rise = scores[name] - whole[name]
        cells.append("" if scores is whole else f"{rise.mean():+.3f} ± {rise.std() / len(rise) ** 0.5:.3f}")
    figures = f"{100 * scores['accuracy'].mean():.1f} | {scores['log_loss'].mean():.3f}"
    print(f"| {label} | {figures} | {' | '.join(cells)} |", flush=True)


def main(argv: Sequence[str]) -> None:
    parser = Parser("benchmarks.palate_ablation", __doc__)
    parser.add_argument("--data", required=True, metavar="DATASET")
    parser.add_argument("--model", required=True, metavar="MODEL", help="a palate model of that dataset")
    flags = parser.parse_args(argv)
    dataset, trained = Dataset(flags.data), TrainedModel.load(flags.model)
    model = trained.model
    assert isinstance(model, Palate)
    train, dev = Split.read(model, dataset, "train"), Split.read(model, dataset, "dev")
    leniency = trained.history.stored["leniency"].to_numpy()
    own_fold = Split.read(model, dataset, "dev", own_fold_only=True)
    work = tempfile.TemporaryDirectory(prefix="palate-")
    job = Job(dataset, Settings(), Accelerator(torch.device("cpu")), work.name, work.name)
    print(f"| | accuracy, % | log loss | change | change with {_FEW} reviews of history |\n|{' --- |' * 5}")
    whole, unaveraged = dev_scores(train, [dev, own_fold], leniency, job)
    print_row("whole model", whole, whole)
    print_row("no mean of the members", unaveraged, whole)
    with without_habits():
        print_row("no habits", dev_scores(train, [dev], leniency, job)[0], whole)
    for name, change in variants(model).items():
        print_row(name, dev_scores(change(train), [change(dev)], leniency, job)[0], whole)


if __name__ == "__main__":
    sys.exit(exit_status(main))
