"""Ordering rows by columns of any kind, as SQL would."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fastmr import _core, _tables
from fastmr._core import Column, KeyCodec, KeyOrder, Kind
from fastmr.errors import JobError
from fastmr.records.kept import sliced
from fastmr.records.numbers import DOUBLE_SCALE
from fastmr.records.shape import REAL_KINDS, Records, Shape, Side, side_of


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


class ColumnOrder:
    """A comparator that orders rows by some of their columns. Missing values come last."""

    def __init__(
        self, by: Sequence[tuple[int, bool]], batches: Sequence[Records], groups: int = 0
    ) -> None:
        """`by` has positions, and whether each descends. `batches` are all that it will order.

        The first `groups` of the columns are compared as they are written, so 007 is not 7.
        """
        self._by = by
        self._as_written = {position for position, _ in by[:groups]}
        self._doubles: set[int] = set()  # Columns that hold some, and so are compared as doubles.
        self._ranks: dict[int, dict[object, int]] = {}  # For columns that hold Python objects.
        objects: set[int] = set()
        for records in batches if by else ():
            for position, _ in by:
                column = self._column(records, position)
                if column.kind == Kind.OBJECT:
                    objects.add(position)
                elif column.kind in REAL_KINDS or (
                    column.kind == Kind.NUMBER and _core.largest_scale(column) == DOUBLE_SCALE
                ):
                    self._doubles.add(position)
        for position in objects:
            self._ranks[position] = _ranks(self._column(each, position) for each in batches)
        self.codec = self._codec(self._encodable(sliced(batches[0], 0, 0))) if batches else None

    def sort_keys(self, records: Records) -> Column:
        if not self._by:
            return Column.of(Kind.RAW, [b""] * records.size)
        columns = self._encodable(records)
        return self._codec(columns).encode(columns)

    def _codec(self, columns: Sequence[Column]) -> KeyCodec:
        pairs = zip(columns, self._by, strict=True)
        return KeyCodec((column.kind, descending, True, 0) for column, (_, descending) in pairs)

    def _column(self, records: Records, position: int) -> Column:
        if position in self._as_written:
            return (*records.keys, *records.values)[position]
        return _meant(records, position)

    def _encodable(self, records: Records) -> list[Column]:
        return [self._comparable(self._column(records, at), at) for at, _ in self._by]

    def _comparable(self, column: Column, position: int) -> Column:
        if position in self._ranks:
            values, ranks = column.to_list(), self._ranks[position]
            ranked = Column.of(Kind.INT64, (ranks.get(value, 0) for value in values))
            return ranked.with_validity(bytes(value is not None for value in values))
        if position in self._doubles:
            return _tables.with_one_zero(_core.cast(column, Kind.FLOAT64))
        # TEXT would put missing values first when descending.
        return column.viewed_as(Kind.RAW) if column.kind == Kind.TEXT else column


def order_of(columns: Sequence[Column], descending: Sequence[bool]) -> KeyOrder:
    """A stable order of some columns' rows."""
    shape = Shape(Side(()), side_of("value", [column.kind for column in columns], True))
    records = Records(shape, (), columns, len(columns[0]))
    return KeyOrder(ColumnOrder(list(enumerate(descending)), [records]).sort_keys(records))


def _meant(records: Records, position: int) -> Column:
    """A column as it should be compared, which may not be as it prints."""
    column = (*records.keys, *records.values)[position]
    field = (*records.shape.key.fields, *records.shape.value.fields)[position]
    if field.categories is not None:
        from fastmr.records.categories import ranks_of

        return ranks_of(column, field)
    if field.meaning and column.kind == Kind.TEXT:
        meant: Column = field.meaning.in_order(column)
        return meant
    if field.blank_is_missing:
        return column.with_validity(_tables.is_blank(column, False, True))
    return column


def _ranks(columns: Iterable[Column]) -> dict[object, int]:
    try:
        values = {value for column in columns for value in column.to_list()} - {None}
        return {value: rank for rank, value in enumerate(sorted(values))}
    except TypeError as error:
        raise JobError(f"the values cannot be put in order: {error}") from None
