"""Giving a step the kind that it wants from a column that has a kind already."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from fastmr import _core
from fastmr._core import Column, Kind, Operator
from fastmr.errors import InputError, JobError
from fastmr.formats.source import Want
from fastmr.records.numbers import as_numbers
from fastmr.records.shape import NUMBER_KINDS, TEXT_KINDS, Field, Place

BYTE_KINDS = (*TEXT_KINDS, Kind.BINARY)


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
    if kind in BYTE_KINDS:
        text = column if column.kind in BYTE_KINDS else _core.as_text([column])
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


class Conversion(Operator):
    """Passes on each column as its field has it."""

    def __init__(self, fields: Sequence[Field]) -> None:
        self._fields = fields

    def receive(self, columns: list[Column], rows: int, locate: Callable[[int], Place]) -> None:
        wanted = zip(columns, self._fields, strict=True)
        self.following.send([as_wanted(*each, locate) for each in wanted], rows, locate)
