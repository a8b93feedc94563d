"""Records as a table's columns: flat, and each with a name of its own."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

from fastmr import _core
from fastmr._core import Column, Kind
from fastmr.records.shape import TEXT_KINDS, Field, Records

Named: TypeAlias = dict[str, tuple[Field, Column]]


def named_columns(records: Records) -> Named:
    """The items of tuples that a Python step yielded become `value_0`, `value_1` and so on."""
    named: Named = {}
    fields = (*records.shape.key.fields, *records.shape.value.fields)
    for whole in zip(fields, (*records.keys, *records.values), strict=True):
        for field, column in _flattened(*whole):
            name, copies = field.name, 1
            while name in named:
                copies += 1
                name = f"{field.name}_{copies}"
            named[name] = field, column
    return named


def _flattened(field: Field, column: Column) -> Iterator[tuple[Field, Column]]:
    values = column.to_list() if column.kind == Kind.OBJECT and field.arrow is None else []
    tuples = [value if isinstance(value, tuple) else () for value in values]
    if not any(tuples):
        if column.kind != Kind.NOTHING:
            yield field, column
        return
    others = [None if isinstance(value, tuple) else value for value in values]
    if any(value is not None for value in others):
        yield field, Column.of(Kind.OBJECT, others)
    for i in range(max(map(len, tuples))):
        items = Column.of(Kind.OBJECT, (row[i] if i < len(row) else None for row in tuples))
        yield from _flattened(field._replace(name=f"{field.name}_{i}"), items)


def printed_columns(batches: Sequence[Records]) -> tuple[list[str], Iterator[list[Column]]]:
    """The names of all the batches' columns, and each batch's as text."""
    tables = list(map(named_columns, batches))
    names = list(dict.fromkeys(name for table in tables for name in table))

    def printed(table: Named, rows: int) -> list[Column]:
        blank: Any = None, Column.counting(rows, 0, 0, Kind.NOTHING)
        columns = (table.get(name, blank)[1] for name in names)
        return [c if c.kind in TEXT_KINDS else _core.as_text([c]) for c in columns]

    return names, map(printed, tables, (records.size for records in batches))
