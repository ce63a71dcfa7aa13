"""The order in which a recurrent layer visits rows."""

import numpy as np

from schemas.ragged import owners_of, positions_of
from trainer.data.batch import Segments


class Packing:
    """The order of a PackedSequence: step by step, longest segment first, so that those still running come first.

    A segment is a run of rows, such as a sentence's tokens. A second direction reads each segment from its own end. For
    segments of 2 and 3 rows, the sizes are 2, 2, 1, and the first direction visits rows 2, 0, then 3, 1, then 4.
    """

    def __init__(self, segments: Segments, directions: int) -> None:
        lengths = segments.lengths
        sizes = len(lengths) - np.cumsum(np.bincount(lengths))[:-1]  # [steps]: the segments longer than each step

        # A visit is one segment at one step. These arrays have an entry for each visit, in order.
        step = owners_of(sizes)
        longest_first = np.argsort(-lengths, kind="stable")
        segment = longest_first[positions_of(sizes)]  # A step's nth visit is to the nth longest segment.
        forward_row = segments.starts[segment] + step
        backward_row = segments.starts[segment] + lengths[segment] - 1 - step
        previous_visit = np.arange(len(step)) - sizes[step - 1]  # It means nothing at step 0, which is cut off below.

        rows = np.stack([forward_row, backward_row][:directions], axis=1)
        # The inverse permutation: where each row's state in each direction lies among the visits' states.
        slots = np.empty(rows.size, np.int64)
        slots[(rows * directions + np.arange(directions)).ravel()] = np.arange(rows.size)

        self.sizes: list[int] = sizes.tolist()  # How many segments run at each step.
        self.rows = segments.tensor(rows)  # [visits, directions]: the row that each visit reads
        self.slots = segments.tensor(slots)  # [rows * directions]: the way back to reading order
        self.previous = segments.tensor(previous_visit[sizes[0] :])  # Each later visit's predecessor in its segment.
