"""The head: networks from a review's text scores to probabilities, and from those and the history to better ones.

`scores` are the text models' standardised answers. `stated` are features of a score that the writer gives in the text,
such as "8/10". A row is one of the author's other reviews. A view is one learnt way to weigh those rows. The
`Evidence` holds a batch's rows end to end, with their ratings as `classes`, and `counts` of them for each review.

A class is a rating's index in the scale, and a level is the rating mapped onto -2 to 2. To tilt logits by t is to add t
times its level to each. To bend them is to add t times its squared level, which favours both ends of the scale.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from trainer.history.leniency import levels
from trainer.models.palate import views
from trainer.models.palate.ensemble import TextScores
from trainer.models.palate.evidence import Evidence
from trainer.models.palate.features import Features, zero_linear
from trainer.models.palate.habits import Habits
from trainer.models.palate.sums import expected

# These were chosen on dev and out-of-fold training reviews. benchmarks.palate_ablation measures each part's worth.
_WIDTH, _NARROW = 48, 16  # Of hidden layers: a review's, and a row's or a class's.
_DROPOUT = 0.1
REGRESSION_GAIN = 4  # The ordinal regression's few weights have furthest to go, so they move this much faster.
_BEND_GAIN = 0.3  # Squared levels are larger than levels.


class TextHead(nn.Module):
    """An ordinal regression on a mix of the text scores, and a small network for what that misses.

    With a pretrained text model, which comes last, both only correct its probabilities.
    """

    def __init__(self, features: Features, has_pretrained: bool) -> None:
        super().__init__()
        classes = len(features.shares)
        self.levels = levels(torch.arange(classes), classes)
        self._mixed, self._pretrained = features.mixed, features.last_models_logits
        # The weight of the pretrained model's logits. With the gain, it starts at 1.
        self.trust = nn.Parameter(torch.ones(()) / REGRESSION_GAIN) if has_pretrained else None
        self.prior = nn.Parameter(torch.zeros(classes))
        self.slope = nn.Parameter(torch.zeros(()))
        self.scores, self.stated = nn.Linear(features.scores, _WIDTH), zero_linear(features.stated, _WIDTH)
        self.rest = zero_linear(_WIDTH + features.scores + features.stated, 1 + classes)

    def forward(self, scores: Tensor, stated: Tensor) -> Tensor:
        """[reviews, classes], as logits."""
        regression = self.prior + self.slope * self._mixed(scores) * self.levels  # [reviews, classes]
        if self.trust is not None:
            regression = regression + self.trust * self._pretrained(scores)
        hidden = functional.silu(self.scores(scores) + self.stated(stated))  # [reviews, width]
        tilt, offsets = _first_and_rest(self.rest(torch.cat([hidden, scores, stated], dim=1)))
        logits: Tensor = REGRESSION_GAIN * regression + tilt * self.levels + offsets
        return logits


class HistoryHead(nn.Module):
    """Corrects the text's logits, by comparing the author's other ratings with what those reviews' texts suggested."""

    def __init__(self, features: Features) -> None:
        super().__init__()
        classes = len(features.shares)
        self.levels = levels(torch.arange(classes), classes)
        self._bends = _BEND_GAIN * self.levels**2
        # How much each row of the history counts. `pair` reads the 3 columns of `_read_author`'s `text_pair`.
        self.pair, self.likeness = nn.Linear(3, _NARROW), zero_linear(Evidence.LIKENESS, _NARROW)
        self.views = nn.Linear(_NARROW, views.VIEWS)
        self.habits, self.relevance = Habits(features), zero_linear(_NARROW, 1)
        self.sharpness = nn.Parameter(torch.linspace(-3, 1.5, views.VIEWS))  # Logarithms: from a wide view to a narrow.
        self.doubt = nn.Parameter(torch.zeros(views.VIEWS))  # The log of the rows' worth of weight that the text keeps.
        # The correction of the whole scale.
        self.text = nn.Linear(features.scores, _WIDTH)
        self.context = zero_linear(features.stated + Evidence.ITEM + views.OVERALL, 1 + _WIDTH)
        self.overall = zero_linear(_WIDTH, 2 + classes)  # A tilt, a bend, and an offset for each class.
        # The correction of each class, by one network for them all. The 4 are the `beliefs` of `forward`.
        self.to_class, self.by_class = nn.Linear(_WIDTH, _NARROW), zero_linear(views.BY_CLASS + 4, 1 + _NARROW)
        self.class_bias = nn.Parameter(torch.zeros(classes, _NARROW))
        self.verdict = nn.Linear(_NARROW, 1, bias=False)  # Its output layer. Stored weights go by this name.

    def forward(self, scores: Tensor, stated: Tensor, text_logits: Tensor, evidence: Evidence) -> Tensor:
        """Return logits, [reviews, classes]: those of the text, plus three corrections.

        They are for the author's habits, for the scale as a whole, and for each class.
        """
        text = text_logits.softmax(1)  # [reviews, classes]
        author, relevance = self._read_author(text, evidence)
        habit, habit_variance = self.habits(text, evidence, relevance)  # [reviews, classes]
        habitual = (text_logits + habit).log_softmax(1)

        # The whole scale is tilted, bent and offset, given the review, its item and its author.
        context = torch.cat([stated, evidence.item, author.overall], dim=1)
        direct_tilt, from_context = _first_and_rest(self.context(context))
        hidden = functional.silu(self.text(scores) + from_context)  # [reviews, width]
        hidden = functional.dropout(hidden, _DROPOUT, self.training)
        tilt, bend, offsets = self.overall(hidden).split_with_sizes([1, 1, len(self.levels)], dim=1)
        of_scale = (direct_tilt + tilt) * self.levels + bend * self._bends + offsets  # [reviews, classes]

        # Each class is corrected by how often the author gave it, and by how likely it seems so far.
        beliefs = torch.stack([text, habit, habit_variance, habitual.exp()], dim=1)  # [reviews, 4, classes]
        class_facts = torch.cat([author.by_class, beliefs], dim=1).mT.contiguous()  # [reviews, classes, facts]
        direct, from_facts = _first_and_rest(self.by_class(class_facts))
        class_hidden = from_facts + self.class_bias + self.to_class(hidden)[:, None]  # [reviews, classes, narrow]
        of_class = (direct + self.verdict(functional.silu(class_hidden))).squeeze(2)  # [reviews, classes]

        logits: Tensor = habitual + of_scale + of_class
        return logits

    def _read_author(self, text: Tensor, evidence: Evidence) -> tuple[views.AuthorSummary, Tensor]:
        """Weigh the author's rows by how like the review they are. `text` is its probabilities, [reviews, classes].

        Return the views' summary of the rows, and how much each row counts toward the habits: [rows], from 0 to 2.
        """
        if len(evidence.classes) == 0 and not self.training:  # Training expects a gradient for every weight.
            return views.no_author(reviews=len(text), classes=len(self.levels)), torch.zeros(0)
        level = self.levels.numpy()
        # The levels that the review's text suggests, and that the row's text does: [rows] each.
        ours = expected(text.numpy(), level).repeat(evidence.counts)
        theirs = expected(evidence.text_probabilities, level)
        gap = theirs - ours
        surprise = level[evidence.classes] - theirs  # How far the row's rating is above its text.
        text_pair = torch.from_numpy(np.array([gap, np.abs(gap), ours]).T)
        pair = self.pair(text_pair) + self.likeness(evidence.likeness)
        pair = functional.silu(pair)  # [rows, narrow]
        distance = torch.from_numpy(gap[:, None] ** 2) * self.sharpness.exp()  # [rows, views]
        weights = (self.views(pair) + 1 - distance).sigmoid()
        relevance = 2 * self.relevance(pair).squeeze(1).sigmoid()
        summary = views.summarise_author(text, evidence, gap, surprise, weights, doubt=self.doubt.exp()[:, None])
        return summary, relevance


class Head(nn.Module):
    temperature: Tensor

    def __init__(self, scores: int, ratings: tuple[float, ...], *, has_pretrained: bool = False) -> None:
        super().__init__()
        self.features = Features(scores, ratings)
        self.text, self.history = TextHead(self.features, has_pretrained), HistoryHead(self.features)
        self.register_buffer("temperature", torch.ones(()))

    @torch.no_grad()
    def text_probabilities(self, text_scores: TextScores) -> np.ndarray:
        scores, stated = self.features(text_scores)
        probabilities: np.ndarray = self.text(scores, stated).softmax(1).numpy()
        return probabilities

    def forward(self, text_scores: TextScores, evidence: Evidence) -> Tensor:
        """[reviews, classes], as logits."""
        scores, stated = self.features(text_scores)
        text_logits = self.text(scores, stated).detach()  # Fitted first, and alone: the history keeps its answers.
        logits: Tensor = self.history(scores, stated, text_logits, evidence) / self.temperature
        return logits


def _first_and_rest(outputs: Tensor) -> list[Tensor]:
    """Split off the first column. One layer gives both parts, since a call costs more than its arithmetic."""
    return list(outputs.split_with_sizes([1, outputs.shape[-1] - 1], dim=-1))
