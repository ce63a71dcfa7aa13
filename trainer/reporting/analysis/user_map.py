"""What the model knows of high- and low-scoring users: Figure 4 of the HUAN paper, or its like for others."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from schemas.arrays import Float32Array, Float64Array, Int64Array
from trainer.inference import TrainedModel
from trainer.models.abilities import SeparatesTextFromHistory
from trainer.reporting.analysis.ledger import Ledger
from trainer.reporting.analysis.left_out import LeftOut
from trainer.reporting.analysis.names import Names
from trainer.reporting.analysis.shards import Shards

_LEAST_USERS, _MOST_OF_A_GROUP = 6, 250
_TOO_FEW = LeftOut(f"The model knows fewer than {_LEAST_USERS} reviewers.")


@dataclass(frozen=True)
class UserMap:
    is_tsne: bool  # Else the axes are the rating that a user's texts suggest, and the one that they gave.
    points: Float64Array  # [2, users, 2]: the low-scoring, then the high-scoring


def user_map(ledger: Ledger, shards: Shards, trained: TrainedModel) -> UserMap | LeftOut:
    """Return a scatter plot of the reviewers who rate lowest and highest.

    It shows their learnt vectors if the model has any, and otherwise their ratings against what their texts suggest.
    """
    if embedding := trained.model.id_vectors().get("user_id"):
        user_ids, vectors = embedding
        return _of_embeddings(ledger, shards.rows("train"), user_ids, vectors)
    if not isinstance(trained.model, SeparatesTextFromHistory):  # Only such a model stores what each text suggests.
        return LeftOut(f"The {trained.name} model learns no vector for a reviewer.")
    return _of_history(ledger, trained)


def _of_embeddings(
    ledger: Ledger, train: Int64Array, user_ids: Sequence[str], vectors: Float32Array
) -> UserMap | LeftOut:
    """Project the extreme users' vectors onto a plane by t-SNE.

    `train` has the ledger rows of the training reviews, and `vectors` has a row for each of `user_ids`.
    """
    users, vector_of_id = ledger.users.at(train), {name: number for number, name in enumerate(user_ids)}
    vector_of_user = np.array([vector_of_id.get(name, -1) for name in users.names], np.int64)
    means = np.where(vector_of_user >= 0, users.means(ledger.ratings[train]), np.nan)
    if np.count_nonzero(~np.isnan(means)) < _LEAST_USERS:
        return _TOO_FEW
    from sklearn.manifold import TSNE  # Slow to import, and the default model has no use for it.

    extreme_users = _extremes(means, counts=users.sums())  # [2, users]: the lowest, and the highest
    shown = vectors[vector_of_user[extreme_users.ravel()]]
    perplexity = min(30, (len(shown) - 1) / 3)  # The default, but at most a third of the other points.
    points = TSNE(perplexity=perplexity, init="random", random_state=0).fit_transform(shown)
    return UserMap(is_tsne=True, points=points.reshape(2, -1, 2))


def _of_history(ledger: Ledger, trained: TrainedModel) -> UserMap | LeftOut:
    """Place the extreme users by the mean rating that their texts suggest, and the mean rating that they gave."""
    stored = trained.history.stored  # A row for each rated review that the model remembers.
    if not stored.num_rows:
        return LeftOut("The model's history folder has been removed.")
    users = Names.of(stored["user_id"])
    means = users.means(stored["rating"].to_numpy())
    if np.count_nonzero(~np.isnan(means)) < _LEAST_USERS:
        return _TOO_FEW
    text_probabilities = trained.history.take("text_probabilities", np.arange(stored.num_rows))  # [reviews, classes]
    suggested = text_probabilities @ np.array(ledger.scale.values)
    points = np.column_stack([users.means(suggested), means])
    return UserMap(is_tsne=False, points=points[_extremes(means, users.sums())])


def _extremes(means: Float64Array, counts: Float64Array) -> Int64Array:
    """Return the bottom and the top tenth of the users by mean rating, [2, users], thinned evenly if they are many.

    `means` and `counts` are of each user's ratings. A user whose mean is NaN is left out.
    """
    known = np.flatnonzero(~np.isnan(means))
    # Of the many who gave only top or only bottom ratings, those who did so most often are the more extreme.
    signed_counts = counts[known] * np.sign(means[known] - means[known].mean())
    ranked = known[np.lexsort((signed_counts, means[known]))]
    tenth = max(len(ranked) // 10, 2)
    ranks = np.linspace(0, tenth - 1, min(tenth, _MOST_OF_A_GROUP)).round().astype(int)
    return np.stack([ranked[ranks], ranked[::-1][ranks]])
