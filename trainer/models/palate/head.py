"""From text scores to probabilities, and from those and the history to better ones."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from trainer.history.leniency import levels
from trainer.models.palate.ensemble import TextScores
from trainer.models.palate.evidence import Evidence
from trainer.models.palate.features import Features, zero_linear
from trainer.models.palate.habits import Habits

_VIEWS = 4  # Of the author's history, from all of it alike to only the reviews that read much like this one.
_WIDTH, _NARROW = 48, 16


class TextHead(nn.Module):
    """An ordinal regression on the mean text score, and a small network for what that misses."""

    def __init__(self, features: Features) -> None:
        super().__init__()
        classes = len(features.shares)
        self.levels = levels(torch.arange(classes), classes)
        self.prior = nn.Parameter(torch.zeros(classes))
        self.slope = nn.Parameter(torch.zeros(()))
        self.scores, self.stated = nn.Linear(features.scores, _WIDTH), zero_linear(features.stated, _WIDTH)
        self.rest = zero_linear(_WIDTH + features.scores + features.stated, classes + 1)

    def forward(self, scores: Tensor, stated: Tensor) -> Tensor:
        """[reviews, classes], as logits."""
        hidden = functional.silu(self.scores(scores) + self.stated(stated))
        rest = self.rest(torch.cat([hidden, scores, stated], dim=1))  # [reviews, 1 + classes]
        tilt = 4 * self.slope * scores[:, :-1].mean(1, keepdim=True) + rest[:, :1]
        logits: Tensor = 4 * self.prior + tilt * self.levels + rest[:, 1:]
        return logits


class HistoryHead(nn.Module):
    """Compares how the author rated their other reviews with what those reviews' texts had promised."""

    def __init__(self, features: Features) -> None:
        super().__init__()
        classes, by_class = len(features.shares), 4 * _VIEWS + 2
        self.levels = levels(torch.arange(classes), classes)
        self.pair, self.likeness = nn.Linear(3, _NARROW), zero_linear(Evidence.LIKENESS, _NARROW)
        self.views = nn.Linear(_NARROW, _VIEWS)
        self.habits, self.relevance = Habits(features), zero_linear(_NARROW, 1)
        self.sharpness = nn.Parameter(torch.linspace(-3, 1.5, _VIEWS))
        self.doubt = nn.Parameter(torch.zeros(_VIEWS))  # The log of the reviews' worth of weight that the text keeps.
        self.text = nn.Linear(features.scores, _WIDTH)
        self.context = zero_linear(features.stated + Evidence.ITEM + 3 * _VIEWS + 2, _WIDTH + 1)
        self.overall = zero_linear(_WIDTH, classes + 2)
        self.to_class, self.by_class = nn.Linear(_WIDTH, _NARROW), zero_linear(by_class + 4, _NARROW + 1)
        self.class_bias = nn.Parameter(torch.zeros(classes, _NARROW))
        self.verdict = nn.Linear(_NARROW, 1, bias=False)

    def forward(self, scores: Tensor, stated: Tensor, text_logits: Tensor, evidence: Evidence) -> Tensor:
        """[reviews, classes], as logits."""
        text = text_logits.softmax(1)  # [reviews, classes]
        ours, theirs = (text @ self.levels)[:, None], evidence.text_probabilities @ self.levels
        gap, surprise = theirs - ours, self.levels[evidence.classes] - theirs  # [reviews, history]
        pair = self.pair(torch.stack([gap, gap.abs(), ours.expand_as(gap)], dim=2)) + self.likeness(evidence.likeness)
        pair = functional.silu(pair)  # [reviews, history, narrow]
        habit, unsure = self.habits(text, evidence, 2 * self.relevance(pair)[:, :, 0].sigmoid())  # [reviews, classes]
        habitual = (text_logits + habit).log_softmax(1)
        author, by_class = self._view_author(text, pair, gap, surprise, evidence)
        by_class = torch.cat([by_class, torch.stack([text, habit, unsure, habitual.exp()], dim=2)], dim=2)
        context = self.context(torch.cat([stated, evidence.item, author], dim=1))  # [reviews, 1 + width]
        hidden = functional.dropout(functional.silu(self.text(scores) + context[:, 1:]), 0.1, self.training)
        overall = self.overall(hidden)  # [reviews, 2 + classes]
        shift = (context[:, :1] + overall[:, :1]) * self.levels + 0.3 * overall[:, 1:2] * self.levels**2
        each = self.by_class(by_class)  # [reviews, classes, 1 + narrow]
        verdict = self.verdict(functional.silu(each[:, :, 1:] + self.class_bias + self.to_class(hidden)[:, None]))
        logits: Tensor = habitual + shift + overall[:, 2:] + each[:, :, 0] + verdict[:, :, 0]
        return logits

    def _view_author(
        self, text: Tensor, pair: Tensor, gap: Tensor, surprise: Tensor, evidence: Evidence
    ) -> tuple[Tensor, Tensor]:
        """[reviews, 3 * views + 2] and [reviews, classes, 4 * views + 2]: all zeros where there is no history."""
        present, classes = evidence.present, len(self.levels)
        weights = (self.views(pair) + 1 - gap[:, :, None] ** 2 * self.sharpness.exp()).sigmoid()
        given = functional.one_hot(evidence.classes, classes) * present[:, :, None]  # [reviews, history, classes]
        facts = torch.cat([given, evidence.text_probabilities, torch.stack([surprise, surprise * gap], dim=2)], dim=2)
        sums = (weights * present[:, :, None]).mT @ facts  # [reviews, views, 2 * classes + 2]
        seen, promised, surprises = sums.split([classes, classes, 2], dim=2)
        weight, doubt = seen.sum(2, keepdim=True), self.doubt.exp()[:, None]
        total, count = weight + 2 * doubt, present.sum(1, keepdim=True)
        noise = (surprise**2 * present).sum(1, keepdim=True) / (count + 2)
        author = [(2 * surprises / total).flatten(1), (weight / total).flatten(1), count.log1p() / 3, noise]
        excess, floor = 2 * (seen - promised) / total, text[:, None] + 0.02
        class_gap = gap[:, None] @ given / (given.sum(1, keepdim=True) + 1)  # [reviews, 1, classes]
        by_class = [
            ((seen + doubt / 2) / (promised + doubt / 2)).log(),
            ((seen + doubt * floor) / ((weight + doubt) * floor)).log(),
            *(excess, excess.cumsum(2), class_gap, class_gap.abs()),
        ]
        return torch.cat(author, dim=1), torch.cat(by_class, dim=1).mT


class Head(nn.Module):
    temperature: Tensor

    def __init__(self, scores: int, ratings: tuple[float, ...]) -> None:
        super().__init__()
        self.features = Features(scores, ratings)
        self.text, self.history = TextHead(self.features), HistoryHead(self.features)
        self.register_buffer("temperature", torch.ones(()))

    @torch.no_grad()
    def text_probabilities(self, text_scores: TextScores) -> np.ndarray:
        probabilities: np.ndarray = self.text(*self.features(text_scores)).softmax(1).numpy()
        return probabilities

    def forward(self, text_scores: TextScores, evidence: Evidence) -> Tensor:
        """[reviews, classes], as logits."""
        inputs = self.features(text_scores)
        logits: Tensor = self.history(*inputs, self.text(*inputs).detach(), evidence) / self.temperature
        return logits
