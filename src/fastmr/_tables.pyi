"""The contracts of the kernels for tables and reports. Flags are a byte a row, 0 or 1."""

from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum
from typing import Any, Never, TypeAlias, final

from typing_extensions import Buffer as _Buffer
from typing_extensions import disjoint_base

from fastmr._core import Buffer, Column, Kind, Operator

_Bytes: TypeAlias = _Buffer | Any

def unpack_bits(bits: _Bytes, start: int, count: int) -> Buffer:
    """Turn part of an Arrow bitmap into flags."""

def pack_bits(flags: _Bytes) -> Buffer: ...
def rebased_offsets(text: Column, narrow: bool) -> tuple[Buffer, bool]:
    """A packed column's offsets from 0, in 32 bits if `narrow`; and whether any value is empty."""

def from_decimal128(data: _Bytes, scale: int, valid: Buffer | None) -> Column | None:
    """Return NUMBERs, with 0 for those that are not `valid`; or None if one is too wide."""

def to_decimal128(numbers: Column, scale: int) -> Buffer | None:
    """Return Arrow's decimals, or None if a number does not fit a cell at this scale."""

def compare(column: Column, constants: Column, below: bool, equal: bool, above: bool) -> Buffer:
    """Flag the values that are below, equal to or above a constant. A missing one is none of these.

    Given several constants, in order, a value is `equal` if it is any of them.
    """

def is_blank(column: Column, wanted: bool, or_empty: bool) -> Buffer:
    """Flag the values that are missing or, if not `wanted`, those that are not."""

@final
class Comparison:
    """A test of one of a chunk's columns. `accepts` is as for `compare`.

    With `names_missing`, a blank value counts as one of the constants. A column of another kind
    than the constants goes to `in_python`, which returns a flag for each row.
    """

    def __init__(
        self,
        position: int,
        constants: Column | None,
        accepts: tuple[bool, bool, bool],
        names_missing: bool,
        or_empty: bool,
        in_python: Callable[[Column], _Bytes],
    ) -> None: ...

@final
class Filter(Operator):
    """Passes on the columns at `positions`, of the rows that meet all the tests of any clause.

    With no clauses, every row passes.
    """

    def __init__(
        self, clauses: Sequence[Sequence[Comparison]], positions: Iterable[int]
    ) -> None: ...

class Unit(IntEnum):
    """What a `DateReader` makes of a moment."""

    MOMENT = 0
    HOUR = 1
    DAY = 2
    WEEK = 3
    MONTH = 4
    YEAR = 5

ERA_SECONDS: int

@disjoint_base
class DateReader(Operator):
    """Adds a column of `kind`: the moments of the one at `position`, or their periods.

    Text is read by `pattern`, or as ISO 8601. Numbers are times since 1970, in units of which
    `10 ** epoch_digits` make a second. A chunk in which some value has no date goes to `receive`.

    With `changes`, times are moved from UTC to a zone's clock. Given an era, which is a count of
    ERA_SECONDS, it lists its first second and each at which the clocks change, with their offsets.
    """

    def __init__(
        self,
        position: int,
        kind: Kind,
        unit: Unit = ...,
        pattern: bytes | None = None,
        epoch_digits: int = 0,
        changes: Callable[[int], Sequence[tuple[int, int]]] | None = None,
    ) -> None: ...
    def read(self, column: Column) -> tuple[Column, list[int]]:
        """Return what it would add, and the rows that hold no date of the years 1 to 9999."""

@final
class NoKey(Operator):
    """Puts a column of NOTHING in front of the others."""

    def __init__(self, *args: Never, **kwargs: Never) -> None: ...

def with_one_zero(reals: Column) -> Column:
    """Turn -0.0 into 0.0, which SQL, unlike Hadoop, takes for the same."""

def parse_moments(
    text: Column, kind: Kind, pattern: bytes | None = None
) -> tuple[Column, list[int]]:
    """Read ISO 8601, or a `strptime` pattern. Return moments and the rows that hold no moment.

    Blanks are missing. DATE and TIMESTAMP are as written; only INSTANT heeds an offset.
    """

def plain_digits(numbers: Column) -> Column:
    """Printed numbers without their exponents, unless those are beyond 20."""

def format_csv(columns: Iterable[Column], guard: bool = True) -> tuple[Buffer, int]:
    """Print text as CSV, with an apostrophe before whatever a spreadsheet would run.

    It also gives the number of those apostrophes. Without `guard` there are none.
    """
