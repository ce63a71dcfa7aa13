from itertools import accumulate

import numpy as np
import pyarrow as pa
from hypothesis import example, given
from hypothesis import strategies as st

from schemas import ragged


@given(st.lists(st.lists(st.integers(0, 9), max_size=4), max_size=6))
@example([])
@example([[], [1], []])
def test_each_helper_agrees_with_plain_lists(rows):
    lengths, values = ragged.lengths_and_values(pa.chunked_array([[[7]], rows], pa.list_(pa.int64()))[1:])
    offsets, starts = ragged.offsets_of(lengths), ragged.starts_of(lengths)
    assert offsets.tolist() == list(accumulate(map(len, rows), initial=0))
    assert starts.tolist() == offsets[:-1].tolist()
    assert ragged.nest(offsets, values).to_pylist() == rows
    assert ragged.owners_of(lengths).tolist() == [number for number, row in enumerate(rows) for _ in row]
    assert ragged.positions_of(lengths).tolist() == [place for row in rows for place in range(len(row))]
    backwards = np.asarray(values)[ragged.spans(starts[::-1], lengths[::-1])]
    assert backwards.tolist() == [value for row in rows[::-1] for value in row]
