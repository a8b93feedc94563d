"""The contracts of the kernels for joins and for whole rows.

A packed row is all of a row's cells in one RAW value. Only a `RowPacker` may make one.
"""

from collections.abc import Callable, Iterable
from typing import final

from typing_extensions import disjoint_base

from fastmr._core import Column, Kind, Operator

@final
class RowPacker(Operator):
    """Passes on the first `kept` columns, and then one column that packs all the others."""

    def __init__(self, kept: int) -> None: ...

def unpack_rows(packed: Column, kinds: Iterable[Kind]) -> list[Column]:
    """The columns that were packed, which had these kinds. Their text is not copied."""

@final
class JoinKeys(Operator):
    """Replaces the first columns with one key, which is empty if any of them is missing.

    `float_bits` has 32 or 64 for each column whose fractions must be compared as floats of that
    size, and 0 for each of the others.
    """

    def __init__(self, float_bits: Iterable[int]) -> None: ...

@final
class JoinTable:
    """Packed rows by their first cells. Once all are added, any number of threads may read it."""

    def __init__(self, expected: int) -> None: ...
    @staticmethod
    def overhead(rows: int) -> int:
        """The most bytes that it takes for so many rows, beside the rows themselves."""
    def add(self, packed: Column) -> None:
        """The rows are not copied. One whose key is empty is left out."""
    @property
    def repeated_keys(self) -> int: ...
    @property
    def most_matches(self) -> int: ...

@disjoint_base
class HashJoin(Operator):
    """Takes a key and other columns. Passes on those others, and the cells of each match.

    After their keys, the table's rows have cells of these `kinds`. A row with no match is dropped,
    unless `nullable` is given. Its cells are then missing, or empty in text that is not nullable.
    """

    def __init__(
        self, table: JoinTable, kinds: list[Kind], nullable: list[bool] | None
    ) -> None: ...
    @property
    def unmatched(self) -> int: ...
    @property
    def matched_several(self) -> int: ...

@final
class KeyCounts:
    """Remembers how often it has seen each key."""

    def __init__(self, limit: int) -> None: ...
    @property
    def nbytes(self) -> int: ...
    def first_rows(self, keys: Column) -> Column:
        """The rows whose keys have been seen fewer than `limit` times before, as INDEX."""

def empty_and_other_rows(text: Column) -> tuple[Column, Column]: ...

@final
class ExactKeys(Operator):
    """Passes chunks on: through `convert`, if any of the first `count` columns is no fit for a key.

    Such a column holds objects, or NUMBERs of which some are doubles.
    """

    def __init__(self, count: int, convert: Callable[[list[Column]], list[Column]]) -> None: ...
