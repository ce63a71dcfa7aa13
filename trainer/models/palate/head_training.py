"""Fits the head, which is the small network that makes the prediction, on the train split's out-of-fold text scores.

Its text part is fitted first. The history then keeps that part's answers as notes, and the history part learns to
compare them with the ratings. A class is a rating's index in the scale. A leniency is how generously an author rates.
"""

from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor, nn
from torch.nn import functional

from schemas.arrays import Float32Array, Int64Array
from trainer.history.lookup import HistoryRows
from trainer.history.store import NO_ROW, History
from trainer.models.palate import evidence
from trainer.models.palate.ensemble import TextScores
from trainer.models.palate.evidence import Evidence
from trainer.models.palate.head import REGRESSION_GAIN, Head
from trainer.training.accelerator import Accelerator, one_thread
from trainer.training.job import Job
from trainer.training.loop import Loop, Objective

# The steps and the learning rate were chosen on dev and out-of-fold training reviews.
_BATCH_SIZE, _EPOCHS, _LEAST_STEPS, _MOST_STEPS = 256, 12, 80, 800
_LEARNING_RATE = 1e-2
_MOST_REVIEWS = 100_000  # Ample for a few thousand parameters, and it bounds the memory of their history rows.
_TEMPERATURE_PRIOR = 100  # The precision of a Gaussian on its logarithm: a standard deviation of 0.1.

MeanLoss = Callable[[Int64Array, np.random.Generator], Tensor]  # From a batch's rows to their mean loss.


def fit_head(text_scores: TextScores, history: History, leniency: Float32Array, job: Job) -> tuple[Head, History]:
    """The head, and the history with its notes. Row i of `text_scores` is stored row i of `history`.

    The head learns from a sample of the reviews, but each of those is shown all of the history.
    """
    scale, count = job.dataset.scale, len(text_scores.folds)
    sample = np.sort(np.random.default_rng(job.seed).permutation(count)[:_MOST_REVIEWS])
    reviews, sample_scores = history.stored.take(sample), text_scores.take(sample)
    classes = torch.from_numpy(scale.classes(reviews["rating"].to_numpy()))

    torch.manual_seed(job.seed)
    scores_a_review = text_scores.scores[0].size  # One for each text model and threshold of the scale.
    head = Head(scores_a_review, scale.values, has_pretrained=bool(job.pretrained))
    head.features.fit(sample_scores, classes.numpy())
    _fit_text_head(head, sample_scores, classes, job)
    notes = evidence.notes(text_scores, _text_probabilities(head, text_scores))
    history = history.with_notes({**notes, "leniency": leniency})
    _fit_history_head(head, sample_scores, classes, reviews, history, job)
    return head.eval(), history


def _fit_text_head(head: Head, text_scores: TextScores, classes: Tensor, job: Job) -> None:
    """Fit the text part alone, by cross-entropy with each review's class."""
    scores, stated = head.features(text_scores)

    def loss_of(rows: Int64Array, random: np.random.Generator) -> Tensor:
        return functional.cross_entropy(head.text(scores[rows], stated[rows]), classes[rows])

    unpenalised: tuple[str, ...] = ()
    if not job.pretrained:
        # With no pretrained answer to stay near, the ordinal regression is free. Its intercepts, `prior`, start from
        # the ratings' smoothed base rates.
        unpenalised = ("prior", "slope")
        shares = (classes.bincount(minlength=len(job.dataset.scale)) + 0.5) / len(classes)
        head.text.prior.data.copy_(shares.log() / REGRESSION_GAIN)
    precision = _text_prior_precision(len(classes), bool(job.pretrained))
    _optimise(_HeadObjective(head.text, loss_of, len(classes), precision, unpenalised), job)


def _text_probabilities(head: Head, text_scores: TextScores) -> Float32Array:
    """Run the text head on all the reviews, in batches: its states for millions would take gigabytes."""
    count = len(text_scores.folds)
    batches = np.split(np.arange(count), range(_MOST_REVIEWS, count, _MOST_REVIEWS))
    return np.concatenate([head.text_probabilities(text_scores.take(rows)) for rows in batches])


def _fit_history_head(
    head: Head, text_scores: TextScores, classes: Tensor, reviews: pa.Table, history: History, job: Job
) -> None:
    """Fit the history part alone. Each batch sees its histories cut short at random, as new authors' will be."""
    with job.progress("indexing the history") as show:
        history_rows = HistoryRows.find(reviews, text_scores.folds, history, show)
    scores, stated = head.features(text_scores)
    with torch.no_grad():
        text_logits = head.text(scores, stated)

    def loss_of(rows: Int64Array, random: np.random.Generator) -> Tensor:
        shown = history_rows.take(rows).thinned(random)
        batch_evidence = Evidence.gather(shown, text_scores.take(rows), history, job.dataset.scale)
        logits = head.history(scores[rows], stated[rows], text_logits[rows], batch_evidence)
        return functional.cross_entropy(logits, classes[rows])

    with_history = int((history_rows.by_author != NO_ROW).any(axis=1).sum())
    _optimise(_HeadObjective(head.history, loss_of, len(classes), _history_prior_precision(with_history)), job)


def fit_temperature(logits: Tensor, classes: Int64Array) -> Tensor:
    """Return the temperature with the least log loss on dev, by a grid search.

    A prior holds it near 1, and only hundreds of reviews can outweigh that.
    """
    log_temperatures = torch.linspace(-0.5, 0.5, 101)
    targets = torch.from_numpy(classes)
    losses = [functional.cross_entropy(logits / log.exp(), targets, reduction="sum") for log in log_temperatures]
    penalties = _TEMPERATURE_PRIOR / 2 * log_temperatures**2
    return log_temperatures[(torch.stack(losses) + penalties).argmin()].exp()


def _text_prior_precision(reviews: int, has_pretrained: bool) -> float:
    """Return the precision of a Gaussian around the text part's starting weights. The fewer reviews, the higher.

    The numbers were set for a few hundred reviews, the case of benchmarks.small_data. There a freer head was
    overconfident, and worse than the pretrained model alone. So it is held tighter where it starts from that model.
    """
    if has_pretrained:
        return min(10 + 40_000 / reviews, 400)
    return min(10 + 6_000 / reviews, 30)


def _history_prior_precision(reviews_with_history: int) -> float:
    """Return the precision of a Gaussian around the history part's starting weights.

    Those are sensible, and only thousands of examples improve them. On a few hundred, a freer one made the head worse.
    """
    return min(100_000 / max(reviews_with_history, 1), 150)


class _HeadObjective(Objective):
    """Steps on random batches, with a Gaussian prior around the starting weights.

    `prior` is its precision. The parameters that are named in `unpenalised` have none.
    """

    epochs = 1

    def __init__(
        self, network: nn.Module, loss_of: MeanLoss, reviews: int, prior: float, unpenalised: Collection[str] = ()
    ) -> None:
        self.name, self.network, self.batch_size = "head", network, min(reviews, _BATCH_SIZE)
        self._loss_of, self._reviews, self._prior = loss_of, reviews, prior
        penalised = [weight for name, weight in network.named_parameters() if name not in unpenalised]
        self._weights_and_starts = [(weight, weight.detach().clone()) for weight in penalised]

    def optimizers(self) -> list[torch.optim.Optimizer]:
        # Where _MOST_STEPS cuts the epochs short, steps of up to twice the size make up for that.
        wanted_steps = _EPOCHS * self._reviews / _BATCH_SIZE
        learning_rate_scale = float(np.clip(wanted_steps / _MOST_STEPS, 1, 2))
        optimizer = torch.optim.Adam(self.network.parameters(), _LEARNING_RATE * learning_rate_scale, fused=True)
        optimizer.register_step_pre_hook(self._add_priors_gradient)
        return [optimizer]

    def batches(self, random: np.random.Generator) -> list[Int64Array]:
        steps = np.clip(_EPOCHS * self._reviews // _BATCH_SIZE, _LEAST_STEPS, _MOST_STEPS)
        return [random.choice(self._reviews, self.batch_size, replace=False) for _ in range(steps)]

    def measure(self, network: nn.Module, rows: Int64Array, random: np.random.Generator) -> dict[str, Tensor]:
        return {"loss": self._loss_of(rows, random) * len(rows)}

    def _add_priors_gradient(self, *_: object) -> None:
        for weight, start in self._weights_and_starts:
            assert weight.grad is not None
            weight.grad.add_(weight.detach() - start, alpha=self._prior / self._reviews)


def _optimise(objective: Objective, job: Job) -> None:
    """Run the training loop on the CPU and in fp32: the head is small, and solves linear systems."""
    cpu = torch.device("cpu")
    part = replace(job.part(type(objective.network).__name__, cpu), accelerator=Accelerator(cpu))
    with job.progress("fitting the head") as part.on_progress, one_thread():
        Loop(objective, part).run()
