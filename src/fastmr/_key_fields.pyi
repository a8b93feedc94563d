from collections.abc import Sequence

from fastmr._core import Column
from fastmr.steps.partition.key_fields import Selection

def field_partitions(
    keys: Column, separator: bytes, selections: Sequence[Selection], num_reducers: int
) -> Column:
    """The reducer that Hadoop's KeyFieldBasedPartitioner picks for each key, as an INDEX column."""

def sort_keys(keys: Column, separator: bytes, selections: Sequence[Selection]) -> Column:
    """Bytes for each key that order, and tie, as the keys do under KeyFieldBasedComparator.

    Where that comparator is no order at all, this is the nearest one: keys that lack a selected
    field come first and compare as text, and so does `007` come before both `7` and `7.0`.
    """
