"""The share of reviewers who put each aspect first: Table 8 of the HUAN paper, or its like for other models."""

from dataclasses import dataclass

import numpy as np

from schemas.arrays import Float64Array
from schemas.cli import say
from trainer.models.base import Model
from trainer.reporting.analysis.ledger import Ledger
from trainer.reporting.analysis.left_out import LeftOut
from trainer.reporting.analysis.mentions import Mentions
from trainer.reporting.analysis.names import NOBODY
from trainer.reporting.analysis.shards import Shards

_ROUNDING = 1e-6  # Totals that differ by a smaller fraction are a tie.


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
    if model and model.has_aspect_attention:
        by_attention, care = True, _summed_attention(ledger, shards, model, len(mentions.aspect_names))
    else:
        by_attention, care = False, _summed_clauses(ledger, mentions)
    care = care[care.any(axis=1)]  # [reviewers, topics], of those who mention any
    if not len(care):
        return LeftOut("No named reviewer mentions a topic.")
    is_first = care >= care.max(axis=1, keepdims=True) * (1 - _ROUNDING)
    votes = is_first / is_first.sum(axis=1, keepdims=True)  # A tie is shared.
    shares = zip(mentions.aspect_names, votes.mean(axis=0).tolist(), strict=True)
    return Priorities(by_attention, reviewers=len(care), shares=sorted(shares, key=lambda pair: -pair[1]))


def _summed_attention(ledger: Ledger, shards: Shards, model: Model, topic_count: int) -> Float64Array:
    """Return the model's attention on each topic, summed over each user's reviews: [users, topics]."""
    say("summing the attention over topics, which takes a pass of the model over every review")
    totals, user_of_review = np.zeros((len(ledger.users), topic_count)), ledger.users.numbers
    for rows, reviews in shards.parts(np.flatnonzero(user_of_review != NOBODY)):
        attention = model.aspect_weights(reviews)  # Equation 28. Its last column is for the sentences with no topic.
        np.add.at(totals, user_of_review[rows], attention[:, :-1])  # Equation 29.
    return totals


def _summed_clauses(ledger: Ledger, mentions: Mentions) -> Float64Array:
    """Return how many clauses each user wrote on each topic: [users, topics]."""
    totals = np.zeros((len(ledger.users), len(mentions.aspect_names)))
    for topic in range(len(mentions.aspect_names)):
        is_topic = mentions.aspects == topic  # [mentions]: a mention is one review naming one topic
        authors, clause_counts = ledger.users.at(mentions.reviews[is_topic]), mentions.sizes[is_topic]
        totals[:, topic] = authors.sums(clause_counts)
    return totals
