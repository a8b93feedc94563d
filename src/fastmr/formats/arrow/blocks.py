"""Reading Arrow's arrays as blocks of rows: what tables and Parquet files have in common."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa

from fastmr._core import Column, Kind
from fastmr.errors import InputError, clipped, printable
from fastmr.formats.plain import as_wanted, wanted_field
from fastmr.formats.source import ColumnRef, Reader, Rows, Tally, Want, position_of
from fastmr.records.arrow import Converter, field_of
from fastmr.records.shape import Field, Place


def name_in(column: ColumnRef, names: Sequence[str]) -> str:
    name = names[position_of(column, names)]
    if names.count(name) > 1:
        raise InputError(f'the input has several columns named "{clipped(name)}"', "rename them")
    return name


class ArrowReader(Reader):
    def __init__(
        self,
        wants: Sequence[Want],
        names: Sequence[str],
        type_of: Callable[[str], Any],
        categories_of: Callable[[str], tuple[Any, ...] | None],
    ) -> None:
        """`type_of` gives a column's Arrow type, or None if it is a Column of Python objects."""
        self._wanted = [None if w.column is None else name_in(w.column, names) for w in wants]
        self.types = {name: type_of(name) for name in self._wanted if name is not None}
        self._stored = {
            name: Field(name, Kind.OBJECT)
            if given is None
            else field_of(name, given)._replace(categories=categories_of(name))
            for name, given in self.types.items()
        }
        self.fields = tuple(map(self._field, self._wanted, wants))

    def _field(self, name: str | None, want: Want) -> Field:
        field = wanted_field(Field("row", Kind.INT64) if name is None else self._stored[name], want)
        if field.kind == Kind.FLOAT32 and want.kind is None and want.use == "number":
            return field._replace(kind=Kind.FLOAT64)  # As in SQL, they are added as doubles.
        return field

    def block_maker(self, origin: str, tally: Tally) -> Callable[[Any, int, int], Rows]:
        """A function from arrays by name, the first row's number and a size, to a block."""
        converters = {name: Converter(field.kind) for name, field in self._stored.items()}

        def block(arrays: Any, first: int, size: int) -> Rows:
            def locate(row: int) -> Place:
                return Place(f"{origin}row {first + row}")

            stored: dict[str | None, Column] = {}
            for name, convert in converters.items():
                array = arrays[name]
                try:
                    stored[name] = array if isinstance(array, Column) else convert(array)
                except pa.ArrowException as error:
                    what = f'{origin}column "{clipped(name)}"'
                    raise InputError(f"{what} cannot be read: {printable(str(error))}") from None
            if None in self._wanted:
                stored[None] = Column.counting(size, first)
            tally.counters["MAP_INPUT_RECORDS"] += size
            wanted = zip(self._wanted, self.fields, strict=True)
            return Rows([as_wanted(stored[name], f, locate) for name, f in wanted], size, locate)

        return block
