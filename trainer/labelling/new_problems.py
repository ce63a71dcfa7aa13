"""What a MODEL keeps for the search for problems that only recent reviews have.

The *baseline* is a random draw of its reviews. The *arrivals* record which reviews it has seen, and which came last. A
*window* is one way to count reviews as recent: as added last, or as of the last days.
"""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from schemas.arrays import BoolArray
from schemas.dataset import Dataset
from schemas.folder import DamageError
from trainer.data.drawing import in_draw_order
from trainer.folder.reading import OPINIONS, ModelFolder
from trainer.history.keys import places
from trainer.labelling.pool import quick_tone
from trainer.labelling.stored_embedder import stored_encoder
from trainer.novelty import draw
from trainer.novelty.reading import ReviewReader
from trainer.novelty.windows import KEY_COLUMNS, Arrivals, Window, recent_windows, review_keys
from trainer.opinions.classifier import ProblemClassifier
from trainer.opinions.student import Student

BASELINE_FILE, ARRIVALS_FILE = f"{OPINIONS}/baseline.parquet", f"{OPINIONS}/arrivals.npz"


def stored_reader(folder: ModelFolder, *, remembers: bool) -> ReviewReader:
    """Return the model's reader of reviews for that search.

    With `remembers`, the encoder looks up the stored vectors of the model's dataset, and does not compute them again.
    """
    encoder = stored_encoder(folder, remembers=remembers)
    embedder = encoder if folder.embeds_with_encoder else Student.restore(folder.read_opinions)
    classifier = ProblemClassifier.restore(folder.read_opinions)
    return ReviewReader(embedder, encoder, classifier, quick_tone(folder.saved_tone(), embedder))


@dataclass(frozen=True)
class RecentReviews:
    """Which of a dataset's reviews are recent. They are numbered through `shards`, without the pasted copies."""

    dataset: Dataset
    shards: Sequence[str]
    arrivals: Arrivals
    has_arrivals: bool  # Whether any came after the earlier model.
    windows: list[Window]

    @classmethod
    def of(cls, dataset: Dataset, shards: Sequence[str], earlier: ModelFolder | None) -> Self:
        """Find the windows, from the reviews' dates and from which of them the `earlier` model had not seen."""
        keyed = pa.concat_tables(_without_copies(dataset, shards, KEY_COLUMNS))
        keys = review_keys(keyed)  # [reviews]: a hash by which each is known from run to run
        earlier_arrivals = _stored_arrivals(earlier)
        arrivals = Arrivals.after(earlier_arrivals, keys)
        has_arrivals = False
        if earlier_arrivals is not None:
            _, was_seen = places(earlier_arrivals.seen, arrivals.seen)
            has_arrivals = not was_seen.all()
        _, was_added_last = places(arrivals.added, keys)
        windows = recent_windows(keyed["date"].to_numpy(), was_added_last)
        return cls(dataset, shards, arrivals, has_arrivals, windows)

    def draw(self) -> tuple[pa.Table, BoolArray]:
        """Return the reviews to compare, each with its number as `row`, and a mask of those that are the baseline.

        The baseline is drawn from all reviews. Each window is drawn apart, so that it is not lost in a large input. A
        review that is drawn twice is there once.
        """
        # A `Draw` keeps a random sample, of about so many bytes, of the reviews that are added to it.
        baseline = draw.Draw(draw.BASELINE_BYTES)
        window_draws = [draw.Draw(draw.RECENT_BYTES) for _ in self.windows]
        start = 0
        for shard in _without_copies(self.dataset, self.shards, draw.COLUMNS):
            rows = start + np.arange(len(shard))
            start += len(shard)
            numbered = shard.append_column("row", pa.array(rows))
            baseline.add(numbered)
            for window, window_draw in zip(self.windows, window_draws, strict=True):
                window_draw.add(numbered.filter(window.is_recent[rows]))
        drawn = pa.concat_tables(one.reviews for one in (baseline, *window_draws))
        _, firsts = np.unique(drawn["row"].to_numpy(), return_index=True)
        compared = in_draw_order(drawn.take(firsts))
        return compared, np.isin(compared["row"].to_numpy(), baseline.reviews["row"].to_numpy())


def _stored_arrivals(folder: ModelFolder | None) -> Arrivals | None:
    with contextlib.suppress(DamageError):
        if folder and ARRIVALS_FILE in folder.files:
            return Arrivals.from_bytes(folder.read_bytes(ARRIVALS_FILE))
    return None


def _without_copies(dataset: Dataset, shards: Sequence[str], columns: Sequence[str]) -> Iterator[pa.Table]:
    """Yield these columns of each shard, without the reviews that are pasted copies of others."""
    for shard in dataset.scan(shards, [*columns, "copy_of"], "drawing recent reviews"):
        yield shard.filter(shard["copy_of"].is_null())
