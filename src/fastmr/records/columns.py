"""Records as a table's columns: flat, and each with a name of its own."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, TypeAlias

from fastmr import _core
from fastmr._core import Column, Kind
from fastmr.records.shape import REAL_KINDS, TEXT_KINDS, Field, Records

Named: TypeAlias = dict[str, tuple[Field, Column]]

MOST_MEMBERS = 1000  # Dicts with more different keys are maps, and stay whole.


def named_columns(records: Records) -> Named:
    """The items of a Python step's dicts and named tuples keep their names.

    Those of other tuples become `value_0`, `value_1` and so on.
    """
    named: Named = {}
    fields = (*records.shape.key.fields, *records.shape.value.fields)
    wholes = zip(fields, (*records.keys, *records.values), strict=True)
    flat = [each for whole in wholes for each in _flattened(*whole)]
    has_members = any(not field.name.startswith(("key", "value")) for field, _ in flat)
    for field, column in flat:
        if (
            has_members and field.name in ("key", "value") and _is_all_none(column)
        ):  # As in `yield None, row`.
            continue
        name, copies = field.name, 1
        while name in named:
            copies += 1
            name = f"{field.name}_{copies}"
        named[name] = field, column
    return named


def _is_all_none(column: Column) -> bool:
    return column.kind == Kind.OBJECT and len(column) > 0 and not any(column.packed().values)


def _flattened(field: Field, column: Column) -> Iterator[tuple[Field, Column]]:
    if column.kind == Kind.NOTHING:
        return
    if column.kind != Kind.OBJECT or field.arrow is not None:
        yield field, column
    elif plain := _core.unbox_alike(column):
        yield field, plain
    elif members := _members(column):
        others, named = members
        if others is not None:
            yield field, others
        for name, member in named.items():
            yield field._replace(name=name), _core.unbox_alike(member) or member
    else:
        others, items = _tuples_apart(column)
        if others is not None:
            yield field, others
        for i, item in enumerate(items):
            yield from _flattened(field._replace(name=f"{field.name}_{i}"), item)


def _members(column: Column) -> tuple[Column | None, dict[str, Column]] | None:
    """The values that are neither dicts nor named tuples, if any, and the columns of the rest."""
    if not _core.holds_pickles(column):
        return None
    values = column.to_list()
    rows = list(map(_as_row, values))
    names = dict.fromkeys(chain.from_iterable(filter(None, rows)))
    if not names or len(names) > MOST_MEMBERS or not all(type(name) is str for name in names):
        return None
    others = [value if row is None else None for value, row in zip(values, rows, strict=True)]
    has_others = any(value is not None for value in others)
    named = {
        n: Column.of(Kind.OBJECT, (row.get(n) if row else None for row in rows)) for n in names
    }
    return Column.of(Kind.OBJECT, others) if has_others else None, named


def _as_row(value: Any) -> dict[Any, Any] | None:
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return dict(zip(value._fields, value, strict=True))
    return value if type(value) is dict else None  # A Counter, say, is a value and not a row.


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

    def as_text(records: Records) -> list[Column]:
        table = named_columns(records)
        blank: Any = None, Column.counting(records.size, 0, 0, Kind.NOTHING)
        columns = (table.get(name, blank)[1] for name in names)
        return list(map(printed, columns))

    return names, map(as_text, batches)


def printed(column: Column) -> Column:
    """Unlike in Hadoop's parts, fifty million is not written as 5.0E7."""
    if column.kind in TEXT_KINDS:
        return column
    text = _core.as_text([column])
    is_numbers = column.kind == Kind.OBJECT and _core.unbox_numbers(column)[0] is not None
    if not (is_numbers or column.kind in (*REAL_KINDS, Kind.NUMBER)):
        return text
    from fastmr._tables import plain_digits

    return plain_digits(text)
