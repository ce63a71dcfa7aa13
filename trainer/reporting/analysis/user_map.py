"""What the model knows of high- and low-scoring users: Figure 4 of the HUAN paper, or the default model's own."""

from dataclasses import dataclass

import numpy as np

from schemas.arrays import Float64Array, Int64Array
from trainer.inference import TrainedModel
from trainer.models.abilities import SeparatesTextFromHistory
from trainer.reporting.analysis.ledger import Ledger, LeftOut, Names, Shards

_LEAST_USERS, _MOST_OF_A_GROUP = 6, 250


@dataclass(frozen=True)
class UserMap:
    is_tsne: bool  # Else the axes are the rating that a user's texts suggest, and the one that they gave.
    points: Float64Array  # [2, users, 2]: the low-scoring, then the high-scoring


def user_map(ledger: Ledger, shards: Shards, trained: TrainedModel) -> UserMap | LeftOut:
    if embedding := trained.model.id_vectors().get("user_id"):
        train, numbers = shards.rows("train"), {name: number for number, name in enumerate(embedding[0])}
        users = ledger.users.at(train)
        places = np.array([numbers.get(name, -1) for name in users.names], np.int64)
        means = np.where(places >= 0, users.means(ledger.ratings[train]), np.nan)
    elif not isinstance(trained.model, SeparatesTextFromHistory):
        return LeftOut(f"The {trained.name} model learns no vector for a reviewer.")
    elif not (stored := trained.history.stored).num_rows:
        return LeftOut("The model's history folder has been removed.")
    else:
        users = Names.of(stored["user_id"])
        means = users.means(stored["rating"].to_numpy())
    if np.count_nonzero(~np.isnan(means)) < _LEAST_USERS:
        return LeftOut(f"The model knows fewer than {_LEAST_USERS} reviewers.")
    extremes = _extremes(means, users.sums())
    if embedding:
        from sklearn.manifold import TSNE  # Slow to import, and the default model has no use for it.

        vectors = embedding[1][places[extremes.ravel()]]
        points = TSNE(perplexity=min(30, (len(vectors) - 1) / 3), init="random", random_state=0).fit_transform(vectors)
        return UserMap(True, points.reshape(2, -1, 2))
    suggested = trained.history.take("text_probabilities", np.arange(stored.num_rows)) @ np.array(ledger.scale.values)
    return UserMap(False, np.column_stack([users.means(suggested), means])[extremes])


def _extremes(means: Float64Array, counts: Float64Array) -> Int64Array:
    """[2, users]: the bottom and top tenth by mean rating, thinned evenly if they are many."""
    known = np.flatnonzero(~np.isnan(means))
    # Of the many who gave only top marks, those who did so most often come last.
    ranked = known[np.lexsort((counts[known] * np.sign(means[known] - means[known].mean()), means[known]))]
    tenth = max(len(ranked) // 10, 2)
    places = np.linspace(0, tenth - 1, min(tenth, _MOST_OF_A_GROUP)).round().astype(int)
    return np.stack([ranked[places], ranked[::-1][places]])
