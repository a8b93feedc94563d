"""Records as a table's columns: flat, and each with a name of its own."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

from fastmr import _core
from fastmr._core import Column, Kind
from fastmr.records.shape import REAL_KINDS, TEXT_KINDS, Field, Records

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
    if column.kind == Kind.NOTHING:
        return
    if column.kind != Kind.OBJECT or field.arrow is not None:
        yield field, column
    elif plain := _core.unbox_alike(column):
        yield field, plain
    else:
        others, items = _tuples_apart(column)
        if others is not None:
            yield field, others
        for i, item in enumerate(items):
            yield from _flattened(field._replace(name=f"{field.name}_{i}"), item)


def _tuples_apart(column: Column) -> tuple[Column | None, list[Any]]:
    """The values that are no tuples, if any, and a column for each item of those that are."""
    if length := _core.tuple_length(column):
        return None, [_core.tuple_item(column, i)[0] for i in range(length)]
    values = column.to_list()
    tuples = [value if isinstance(value, tuple) else () for value in values]
    if not any(tuples):
        return column, []
    others = [None if isinstance(value, tuple) else value for value in values]
    items = [
        Column.of(Kind.OBJECT, (row[i] if i < len(row) else None for row in tuples))
        for i in range(max(map(len, tuples)))
    ]
    has_others = any(value is not None for value in others)
    return Column.of(Kind.OBJECT, others) if has_others else None, items


def printed_columns(batches: Sequence[Records]) -> tuple[list[str], Iterator[list[Column]]]:
    """The names of all the batches' columns, and each batch's as text."""
    names = list(dict.fromkeys(name for records in batches for name in named_columns(records)))

    def printed(records: Records) -> list[Column]:
        table = named_columns(records)
        blank: Any = None, Column.counting(records.size, 0, 0, Kind.NOTHING)
        columns = (table.get(name, blank)[1] for name in names)
        return list(map(_printed, columns))

    return names, map(printed, batches)


def _printed(column: Column) -> Column:
    """Unlike in Hadoop's parts, fifty million is not written as 5.0E7."""
    if column.kind in TEXT_KINDS:
        return column
    text = _core.as_text([column])
    is_numbers = column.kind == Kind.OBJECT and _core.unbox_numbers(column)[0] is not None
    if not (is_numbers or column.kind in (*REAL_KINDS, Kind.NUMBER)):
        return text
    from fastmr._tables import plain_digits

    return plain_digits(text)
