"""The share of reviewers who put each aspect first: Table 8 of the HUAN paper, or its like for other models."""

from dataclasses import dataclass

import numpy as np

from schemas.cli import say
from trainer.models.base import Model
from trainer.reporting.analysis.ledger import Ledger
from trainer.reporting.analysis.left_out import LeftOut
from trainer.reporting.analysis.mentions import Mentions
from trainer.reporting.analysis.names import NOBODY
from trainer.reporting.analysis.shards import Shards


@dataclass(frozen=True)
class Priorities:
    by_attention: bool  # Else by how much each reviewer writes.
    reviewers: int
    shares: list[tuple[str, float]]  # Largest first.


def priorities(ledger: Ledger, shards: Shards, mentions: Mentions, model: Model | None) -> Priorities | LeftOut:
    """Return, for each topic, the share of named reviewers who care about it most.

    Care is the model's attention over topics, summed over a reviewer's reviews. For a model without such attention, it
    is the number of clauses that the reviewer wrote on the topic.
    """
    if not len(ledger.users):
        return LeftOut("The reviews do not say who wrote them.")
    names = mentions.aspect_names
    totals = np.zeros((len(ledger.users) + 1, len(names)))  # The last row takes the anonymous.
    by_attention = bool(model and model.has_aspect_attention)
    if model and by_attention:
        say("summing the attention over topics, which takes a pass of the model over every review")
        for rows, reviews in shards.parts(np.flatnonzero(ledger.users.numbers != NOBODY)):
            gamma = model.aspect_weights(reviews)  # Equation 28.
            np.add.at(totals, ledger.users.numbers[rows], gamma[:, :-1])  # Equation 29, without `others`.
    else:
        for topic in range(len(names)):
            is_topic = mentions.aspects == topic
            totals[:-1, topic] = ledger.users.at(mentions.reviews[is_topic]).sums(mentions.sizes[is_topic])
    totals = totals[:-1]
    totals = totals[totals.any(axis=1)]
    if not len(totals):
        return LeftOut("No named reviewer mentions a topic.")
    is_first = totals >= totals.max(axis=1, keepdims=True) * (1 - 1e-6)
    votes = is_first / is_first.sum(axis=1, keepdims=True)  # A tie is shared.
    shares = votes.mean(axis=0).tolist()
    return Priorities(by_attention, len(totals), sorted(zip(names, shares, strict=True), key=lambda pair: -pair[1]))
