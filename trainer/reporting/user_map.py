"""What the model knows of high- and low-scoring users: Figure 4 of the HUAN paper, or the default model's own."""

from dataclasses import dataclass

import numpy as np
from markupsafe import Markup
from sklearn.manifold import TSNE

from trainer.data.text import Integers
from trainer.evaluation.metrics import Floats
from trainer.inference import TrainedModel
from trainer.models.abilities import SeparatesTextFromHistory
from trainer.reporting import charts
from trainer.reporting.ledger import Ledger, LeftOut, Names

_LEAST_USERS, _MOST_OF_A_GROUP = 6, 250


@dataclass(frozen=True)
class UserMap:
    is_tsne: bool
    points: int
    chart: Markup


def user_map(ledger: Ledger, trained: TrainedModel) -> UserMap | LeftOut:
    users, embedding = ledger.users, trained.model.id_vectors().get("user_id")
    if not len(users):
        return LeftOut("The reviews do not say who wrote them.")
    if embedding is None and not isinstance(trained.model, SeparatesTextFromHistory):
        return LeftOut(f"The {trained.name} model learns no vector for a reviewer.")
    if np.count_nonzero(users.sums(ledger.in_train)) < _LEAST_USERS:
        return LeftOut(f"The model was trained on fewer than {_LEAST_USERS} reviewers.")
    if embedding is not None:
        low, high = extreme_users(ledger)
        names, vectors = embedding
        numbers = {name: number for number, name in enumerate(names)}
        vectors = vectors[[numbers[users.names[user]] for user in (*low, *high)]]
        points = TSNE(perplexity=min(30, (len(vectors) - 1) / 3), init="random", random_state=0).fit_transform(vectors)
        return UserMap(True, len(points), charts.user_groups(points[: len(low)], points[len(low) :]))
    if not len(trained.history):
        return LeftOut("The model's history folder has been removed.")
    low, high = extreme_users(ledger)
    points = _text_and_ratings(trained, users)
    labels = "mean rating that their text suggests", "mean rating that they gave"
    return UserMap(False, len(low) + len(high), charts.user_groups(points[low], points[high], labels))


def extreme_users(ledger: Ledger) -> tuple[Integers, Integers]:
    """The bottom and top tenth by mean rating in the train split, thinned evenly if they are many."""
    counts, totals = ledger.users.sums(ledger.in_train), ledger.users.sums(np.where(ledger.in_train, ledger.ratings, 0))
    known = np.flatnonzero(counts)
    means = totals[known] / counts[known]
    # Of the many who gave only top marks, those who did so most often come last.
    ranked = known[np.lexsort((counts[known] * np.sign(means - means.mean()), means))]
    tenth = max(len(ranked) // 10, 2)
    places = np.linspace(0, tenth - 1, min(tenth, _MOST_OF_A_GROUP)).round().astype(int)
    return ranked[places], ranked[::-1][places]


def _text_and_ratings(trained: TrainedModel, users: Names) -> Floats:
    """[users, 2]. The history's rows are the ledger's first."""
    rows = np.arange(len(trained.history))
    authors = Names(users.names, users.numbers[rows])
    suggested = trained.history.take("text_probabilities", rows) @ np.array(trained.fitted.scale.values)
    sums = np.column_stack([authors.sums(suggested), authors.sums(trained.history.take("rating", rows))])
    points: Floats = sums / authors.sums().clip(min=1)[:, None]
    return points
