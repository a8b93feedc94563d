"""Giving a step the kind that it wants from a column that has a kind already."""

from __future__ import annotations

from collections.abc import Callable

from fastmr import _core
from fastmr._core import Column, Kind
from fastmr.errors import InputError, JobError
from fastmr.formats.source import Want
from fastmr.records.numbers import as_numbers
from fastmr.records.shape import NUMBER_KINDS, TEXT_KINDS, Field, Place

_BYTE_KINDS = (*TEXT_KINDS, Kind.BINARY)


def wanted_field(field: Field, want: Want) -> Field:
    kind = want.kind
    if kind is None and field.kind in TEXT_KINDS:
        kind = {"real": Kind.FLOAT64, "number": Kind.NUMBER}.get(want.use)
    if kind is None or kind == field.kind:
        return field
    is_blankable = field.kind in TEXT_KINDS and kind in NUMBER_KINDS
    return Field(field.name, kind, field.nullable or is_blankable)


def as_wanted(column: Column, field: Field, locate: Callable[[int], Place]) -> Column:
    kind = field.kind
    if column.kind == kind:
        return column
    if kind == Kind.NOTHING:
        return Column.counting(len(column), 0, 0, kind)
    if kind in _BYTE_KINDS:
        text = column if column.kind in _BYTE_KINDS else _core.as_text([column])
        return text.with_validity(column.validity).viewed_as(kind)
    if kind not in NUMBER_KINDS:
        raise JobError(f"the column {field.name} cannot be read as {kind.name}")
    numbers = as_numbers(column, f"the {field.name}", locate, kind)
    if kind == Kind.NUMBER and numbers.kind == Kind.OBJECT:  # Too wide for cells.
        return numbers
    try:
        return _core.cast(numbers, kind)
    except OverflowError as error:
        raise InputError(f"column {field.name}: {error}", "declare a wider type") from None
