import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from dist_kbp.kb.steps import by_partition


def row_groups(sizes):
    rows = pa.table({"part": np.repeat(np.arange(len(sizes)), sizes), "row": np.arange(sum(sizes))})
    return rows, list(by_partition(rows.to_batches(2048)))


@given(st.lists(st.sampled_from([0, 1, 7, 2047, 2048, 2049, 9000, 150_000]), min_size=1, max_size=8))
def test_row_groups_keep_every_row_in_order_and_are_neither_tiny_nor_huge(sizes):
    rows, groups = row_groups(sizes)
    assert pa.concat_tables([rows[:0], *groups]) == rows
    assert all(len(group) >= 2048 for group in groups[:-1]) and all(0 < len(group) < 70_000 for group in groups)


def test_a_large_partition_has_a_row_group_to_itself():
    assert [len(group) for group in row_groups([5000, 9000, 3000])[1]] == [5000, 9000, 3000]
