"""The contracts of the kernels that keep the first rows of each group."""

from typing import final

from fastmr._core import Column, KeyCodec, Operator

@final
class TopRows(Operator):
    """Drops rows that cannot be among the first `limit` of their group. It may keep others too.

    A chunk starts with the columns that `groups` encodes, and then those that `order` encodes.
    Of rows that tie, the earlier comes first. It takes at most about `memory` bytes.
    """

    def __init__(self, groups: KeyCodec, order: KeyCodec, limit: int, memory: int) -> None: ...

def first_rows(names: Column, bounds: Column, limit: int) -> tuple[Column, Column, int, int]:
    """Find the first `limit` records of each run of equal names. Name `i` has a batch's key `i`.

    Return those records and their keys, as INDEX, and how many are of the first and the last run.
    """
