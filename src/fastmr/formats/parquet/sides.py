"""Which columns of a Parquet part are the key and which the value, so that it can be loaded again.

The parts' metadata says so under `fastmr.sides`. A side is a column's name, null for none, a list
for a tuple, {"named": list} for a dict with those keys, or {"either": [name, list or named]} where
a Python step gave other values too.
"""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator, Sequence
from itertools import count, takewhile
from typing import Any

from fastmr._core import Column, Kind
from fastmr.errors import InputError, clipped
from fastmr.formats.plain import as_wanted, wanted_field
from fastmr.formats.source import Reader, Rows, Source, Split, Tally, Want
from fastmr.records.shape import Field, Shape, Side

_NAME = b"fastmr.sides"
_VERSION = 1
_WHOLE = ("\0key", "\0value")  # What a mapper asks for to get a side that is not flat.


def metadata_for(
    shape: Shape, key_columns: Collection[str], names: Sequence[str]
) -> dict[bytes, str]:
    key = _layout(shape.key, [name for name in names if name in key_columns])
    value = _layout(shape.value, [name for name in names if name not in key_columns], True)
    return {_NAME: json.dumps({"version": _VERSION, "key": key, "value": value})}


def _layout(side: Side, names: Sequence[str], may_be_dict: bool = False) -> Any:
    if side.kinds == (Kind.OBJECT,) and not side.as_tuple:
        nested = _nested(side.fields[0].name, names)
        if sorted(_leaves(nested)) == sorted(names):
            return nested
        own = side.fields[0].name
        named = {"named": [name for name in names if name != own]}
        if may_be_dict:
            return {"either": [own, named]} if own in names else named
    return list(names) if side.as_tuple or len(names) > 1 else next(iter(names), None)


def _nested(name: str, names: Sequence[str]) -> Any:
    """The items of a tuple are in the columns `name_0`, `name_1` and so on."""

    def is_stored(item: str) -> bool:
        return any(each == item or each.startswith(f"{item}_") for each in names)

    items = [_nested(i, names) for i in takewhile(is_stored, (f"{name}_{n}" for n in count()))]
    if name in names:
        return {"either": [name, items]} if items else name
    return items or None


def _leaves(layout: Any) -> list[str]:
    if isinstance(layout, (list, dict)):
        items = layout.get("named") or layout["either"] if isinstance(layout, dict) else layout
        return [name for item in items for name in _leaves(item)]
    return [] if layout is None else [str(layout)]


def with_sides(table: Source, metadata: dict[bytes, bytes] | None, file_name: str) -> Source:
    """Parts without the metadata give pairs if their columns have a Python step's names."""
    names = table.names()
    layouts = [_nested("key", names), _nested("value", names)]
    if metadata and _NAME in metadata:
        try:
            stated = json.loads(metadata[_NAME])
            if stated["version"] != _VERSION:
                raise ValueError(f"its version is {stated['version']}")
            layouts = [stated["key"], stated["value"]]
            _leaves(layouts)
        except (ValueError, TypeError, KeyError, RecursionError) as error:
            raise InputError(
                f"{file_name}: its fastmr.sides metadata cannot be read: {clipped(str(error))}",
                "upgrade fastmr if a later version wrote the file, or read it with Parquet",
            ) from None
    return _Pairs(table, layouts) if sorted(_leaves(layouts)) == sorted(names) else table


class _Pairs(Source):
    def __init__(self, table: Source, layouts: Sequence[Any]) -> None:
        self._table, self._layouts = table, dict(zip(_WHOLE, layouts, strict=True))
        self.paths = table.paths
        self.key_columns, self.value_columns = (
            _leaves(layout) if _is_flat(layout) else [whole]
            for whole, layout in self._layouts.items()
        )

    def names(self) -> Sequence[str]:
        return self._table.names()

    def splits(self) -> list[Split]:
        return self._table.splits()

    def select(self, wants: Sequence[Want]) -> Reader:
        if not any(want.column in _WHOLE for want in wants):
            return self._table.select(wants)
        layouts = [self._layouts.get(str(want.column), want.column) for want in wants]
        return _TupleReader(self._table, wants, layouts)


def _is_flat(layout: Any) -> bool:
    if isinstance(layout, list):
        return len(layout) > 1 and all(isinstance(item, str) for item in layout)
    return isinstance(layout, str)


class _TupleReader(Reader):
    def __init__(self, table: Source, wants: Sequence[Want], layouts: Sequence[Any]) -> None:
        self._layouts, self._names = layouts, _leaves(list(layouts))
        self._table = table.select([Want(name) for name in self._names])
        own = [
            self._table.fields[self._names.index(layout)]
            if isinstance(layout, str)
            else Field(str(want.column).lstrip("\0"), Kind.OBJECT)
            for want, layout in zip(wants, layouts, strict=True)
        ]
        self.fields = tuple(map(wanted_field, own, wants))

    def pieces(self, split: Split) -> Sequence[Split]:
        return self._table.pieces(split)

    def is_small(self, piece: Split) -> bool:
        return self._table.is_small(piece)

    def read(self, piece: Split, tally: Tally, threads: int = 1) -> Iterator[Rows]:
        for rows in self._table.read(piece, tally, threads):
            stored = dict(zip(self._names, rows.columns, strict=True))
            columns = (
                stored[layout]
                if isinstance(layout, str)
                else Column.of(Kind.OBJECT, _values(layout, stored, rows.size))
                for layout in self._layouts
            )
            wanted = zip(columns, self.fields, strict=True)
            yield rows._replace(columns=[as_wanted(c, field, rows.locate) for c, field in wanted])


def _values(layout: Any, columns: dict[str, Column], rows: int) -> list[Any]:
    if isinstance(layout, dict) and "named" in layout:
        names = layout["named"]
        return [dict(zip(names, row, strict=True)) for row in _values(names, columns, rows)]
    if isinstance(layout, dict):
        others, tuples = (_values(each, columns, rows) for each in layout["either"])
        return [own if other is None else other for other, own in zip(others, tuples, strict=True)]
    if isinstance(layout, list):
        return list(zip(*(_values(item, columns, rows) for item in layout), strict=True))
    return [None] * rows if layout is None else columns[layout].to_list()
