"""Getting numbers out of columns of any kind."""

from __future__ import annotations

from collections.abc import Callable

from fastmr import _core
from fastmr._core import Column, Kind
from fastmr.errors import InputError, JobError, clipped
from fastmr.records.shape import TEXT_KINDS, Place

DOUBLE_SCALE = 254  # What `largest_scale` gives if any number is a double.

_DESCRIPTIONS = {
    Kind.INT32: "a whole number of at most 32 bits",
    Kind.INT64: "a whole number of at most 64 bits",
}


def expected_number(kind: Kind) -> str:
    return _DESCRIPTIONS.get(kind, "a number")


def not_a_number(place: Place, what: str, text: str, kind: Kind, hint: str) -> InputError:
    expected = expected_number(kind)
    return InputError(
        f'{place.where}: {what} is not {expected}: "{clipped(text)}"', hint, place.line
    )


def as_numbers(
    column: Column, what: str, locate: Callable[[int], Place], kind: Kind = Kind.NUMBER
) -> Column:
    """Parse text as `kind`, and unbox Python numbers. Other columns are numbers already."""
    if column.kind in TEXT_KINDS:
        numbers, malformed = _core.parse_numbers(column, kind)
        if malformed:
            text = column.viewed_as(Kind.TEXT)[malformed[0]]
            raise not_a_number(locate(malformed[0]), what, text, kind, "correct the value")
        return numbers
    if column.kind == Kind.OBJECT:
        unboxed, row = _core.unbox_numbers(column)
        if unboxed is None:
            raise JobError(
                f"{locate(row).where}: {what} is not a number: {column[row]!r:.60}",
                "yield an int, a float or a Decimal; for one item of a tuple, give its position, "
                "as in Sum(1)",
            )
        return unboxed
    if column.kind == Kind.BINARY:
        raise JobError(f"{what} holds bytes, not numbers")
    return column


def narrowed(numbers: Column, kind: Kind) -> Column:
    """The numbers as `kind`, unless one of them does not fit."""
    try:
        return numbers if numbers.kind == Kind.OBJECT else _core.cast(numbers, kind)
    except OverflowError:
        return numbers
