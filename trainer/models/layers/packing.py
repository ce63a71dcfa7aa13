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
        sizes = len(lengths) - np.cumsum(np.bincount(lengths))[:-1]  # [steps]
        step = owners_of(sizes)  # [rows]
        rank = positions_of(sizes)
        segment = np.argsort(-lengths, kind="stable")[rank]
        first = segments.starts[segment]
        rows = np.stack([first + step, first + lengths[segment] - 1 - step][:directions], axis=1)
        slots = np.empty(rows.size, np.int64)
        slots[(rows * directions + np.arange(directions)).ravel()] = np.arange(rows.size)

        self.sizes: list[int] = sizes.tolist()  # How many segments run at each step.
        self.rows = segments.tensor(rows)  # [rows, directions]: the row that each visit reads
        self.slots = segments.tensor(slots)  # [rows * directions]: the way back to reading order
        # [rows after the first step]: the visit before each
        self.previous = segments.tensor((np.arange(len(step)) - sizes[step - 1])[sizes[0] :])
