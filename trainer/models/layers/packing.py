"""The order in which a recurrent layer visits rows."""

import numpy as np

from schemas.ragged import owners_of, positions_of
from trainer.data.batch import Segments


class Packing:
    """Step by step, longest segment first, so that the segments still running are always the first few.

    A second direction reads each segment from its own end.
    """

    def __init__(self, segments: Segments, directions: int) -> None:
        lengths = segments.lengths
        sizes = len(lengths) - np.cumsum(np.bincount(lengths))[:-1]  # [steps]: the segments longer than each step

        # A visit is one segment at one step. These arrays have an entry for each visit, in order.
        step = owners_of(sizes)
        segment = np.argsort(-lengths, kind="stable")[positions_of(sizes)]
        forward_row = segments.starts[segment] + step
        backward_row = segments.starts[segment] + lengths[segment] - 1 - step
        previous_visit = np.arange(len(step)) - sizes[step - 1]

        rows = np.stack([forward_row, backward_row][:directions], axis=1)
        slots = np.empty(rows.size, np.int64)
        slots[(rows * directions + np.arange(directions)).ravel()] = np.arange(rows.size)

        self.sizes: list[int] = sizes.tolist()  # How many segments run at each step.
        self.rows = segments.tensor(rows)  # [visits, directions]: the row that each visit reads
        self.slots = segments.tensor(slots)  # [rows * directions]: the way back to reading order
        self.previous = segments.tensor(previous_visit[sizes[0] :])  # For each visit after the first step.
