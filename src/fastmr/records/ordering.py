"""Ordering rows by columns of any kind, as SQL would."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from fastmr import _core, _tables
from fastmr._core import Column, KeyCodec, KeyOrder, Kind
from fastmr.errors import JobError
from fastmr.records.numbers import DOUBLE_SCALE
from fastmr.records.shape import REAL_KINDS


class SortKey(NamedTuple):
    name: str
    descending: bool = False


def sort_key(text: str) -> SortKey:
    """Read a column's name and its direction.

    >>> sort_key("sum_amount desc")
    SortKey(name='sum_amount', descending=True)
    >>> sort_key("-sum_amount") == sort_key("sum_amount desc")
    True
    """
    if text.startswith("-"):
        return SortKey(text[1:], True)
    name, _, direction = text.rpartition(" ")
    if name and direction.lower() in ("asc", "desc"):
        return SortKey(name, direction.lower() == "desc")
    return SortKey(text)


def order_of(columns: Sequence[Column], descending: Sequence[bool]) -> KeyOrder:
    """A stable order in which missing values come last, whichever the direction."""
    columns = [_encodable(column) for column in columns]
    codec = KeyCodec(
        (column.kind, reverse, column.validity is not None, 0)
        for column, reverse in zip(columns, descending, strict=True)
    )
    return KeyOrder(codec.encode(columns))


def _encodable(column: Column) -> Column:
    if column.kind == Kind.TEXT:  # Which would put missing values first when descending.
        return column.viewed_as(Kind.RAW)
    if column.kind == Kind.NUMBER and _core.largest_scale(column) == DOUBLE_SCALE:
        column = _core.cast(column, Kind.FLOAT64)
    if column.kind in REAL_KINDS:
        return _tables.with_one_zero(column)
    if column.kind != Kind.OBJECT:
        return column
    values = column.to_list()
    try:
        ranks = {value: rank for rank, value in enumerate(sorted(set(values) - {None}))}
    except TypeError as error:
        raise JobError(f"the values cannot be put in order: {error}") from None
    ranked = Column.of(Kind.INT64, (ranks.get(value, 0) for value in values))
    return ranked.with_validity(bytes(value is not None for value in values))
