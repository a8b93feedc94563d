from collections.abc import Sequence

from fastmr._core import Column
from fastmr.steps.partition.key_fields import Selection

def cut_lines(block: bytes, separator: bytes, key_fields: int) -> tuple[Column, Column]:
    """Cut each line into a key, up to separator number `key_fields`, and the value after it.

    Lines end at LF, CRLF or CR. A line with too few separators is all key, as is every line when
    `key_fields` is 0.
    """

def field_partitions(
    keys: Column, separator: bytes, selections: Sequence[Selection], num_reducers: int
) -> Column:
    """The reducer that Hadoop's KeyFieldBasedPartitioner picks for each key, as an INDEX column."""

def sort_keys(keys: Column, separator: bytes, selections: Sequence[Selection]) -> Column:
    """Bytes for each key that order, and tie, as the keys do under KeyFieldBasedComparator.

    Where that comparator is no order at all, this is the nearest one: keys that lack a selected
    field come first and compare as text, and so does `007` come before both `7` and `7.0`.
    """
