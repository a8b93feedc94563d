"""Batches of records as Arrow tables, and one schema for all of them.

A batch's types follow its values, as a sum's scale does, so they can differ between batches.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa

from fastmr import _core
from fastmr._core import Kind
from fastmr.records.arrow import as_printed, decimal_type, field_of, from_arrow, to_arrow
from fastmr.records.columns import named_columns
from fastmr.records.shape import Field, Records

_BINARIES = (pa.binary(), pa.large_binary())
_TEXTS = (pa.string(), pa.large_string(), *_BINARIES)


def table_of(records: Records) -> pa.Table:
    return pa.table({name: to_arrow(c, f) for name, (f, c) in named_columns(records).items()})


def joined(tables: Sequence[pa.Table]) -> pa.Table:
    if len(tables) <= 1:
        return tables[0] if tables else pa.table({})
    schema = common_schema(lambda: tables)
    return pa.concat_tables(conformed(table, schema) for table in tables)


def common_schema(tables: Callable[[], Iterable[pa.Table]]) -> pa.Schema:
    """`tables` gives them afresh at each call. Empty ones count only if all are."""
    types: dict[str, set[pa.DataType]] = {}
    for schema in [t.schema for t in tables() if len(t)] or [t.schema for t in tables()]:
        for field in schema:
            types.setdefault(field.name, set()).add(field.type)

    def columns(name: str) -> Iterator[pa.ChunkedArray]:
        return (table[name] for table in tables() if name in table.schema.names)

    return pa.schema(
        {n: _common_type(found - {pa.null()}, columns(n)) for n, found in types.items()}
    )


def _common_type(types: set[pa.DataType], columns: Iterable[pa.ChunkedArray]) -> pa.DataType:
    if len(types) <= 1:
        return next(iter(types), pa.null())
    exact = {t for t in types if pa.types.is_integer(t) or pa.types.is_decimal(t)}
    if exact == types:
        scale = max(getattr(t, "scale", 0) for t in exact)
        return decimal_type(max(map(_whole_digits, columns)) + scale, scale)
    if all(map(pa.types.is_floating, types - exact)):
        return pa.float64()
    if all(map(pa.types.is_nested, types)):
        with suppress(pa.ArrowException):
            schemas = [pa.schema({"": each}) for each in sorted(types, key=str)]
            return pa.unify_schemas(schemas, promote_options="permissive").field(0).type
    return pa.large_binary() if types & set(_BINARIES) else pa.large_string()


def _whole_digits(column: pa.ChunkedArray) -> int:
    return len(str(_magnitude(column)).lstrip("0"))


def _magnitude(column: pa.ChunkedArray) -> int:
    import pyarrow.compute as pc

    return max(abs(int(value or 0)) for value in pc.min_max(column).as_py().values())


def conformed(table: pa.Table, schema: pa.Schema) -> pa.Table:
    if table.schema == schema:
        return table
    columns = [
        pa.chunked_array([_as_type(a, field.type) for a in table[field.name].chunks], field.type)
        if field.name in table.schema.names
        else pa.nulls(len(table), field.type)
        for field in schema
    ]
    return pa.table(columns, schema)


def to_pandas(table: pa.Table, decimals: bool) -> Any:
    """Whole numbers that a float would round keep their digits, since they may well be IDs."""
    import pandas as pd

    exact = [name for name in table.schema.names if _would_round(table[name])]
    rest = table.drop_columns(exact)
    frame = (rest if decimals else with_floats_for(pa.types.is_decimal, rest)).to_pandas(
        use_threads=False
    )
    nullable = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
    for name in exact:
        column = table[name].to_pandas(types_mapper=nullable.get)
        frame.insert(table.schema.names.index(name), name, column)
    return frame


def _would_round(column: pa.ChunkedArray) -> bool:
    if pa.types.is_decimal(column.type):
        is_whole = column.type.scale <= 0
    else:
        is_whole = pa.types.is_integer(column.type) and column.null_count
    return bool(is_whole) and _magnitude(column) > 2**53


def with_floats_for(is_replaced: Callable[[pa.DataType], bool], table: pa.Table) -> pa.Table:
    types = [pa.float64() if is_replaced(own) else own for own in table.schema.types]
    return conformed(table, pa.schema(zip(table.schema.names, types, strict=True)))


def _as_type(array: pa.Array, wanted: pa.DataType) -> pa.Array:
    if array.type == wanted or array.type == pa.null():
        return array.cast(wanted)
    if wanted == pa.float64():  # Arrow's own cast of a decimal can miss the nearest double.
        column = from_arrow(array, field_of("", array.type).kind)
        return to_arrow(_core.cast(column, Kind.FLOAT64), Field("", Kind.FLOAT64))
    if pa.types.is_integer(array.type) and pa.types.is_decimal(wanted):
        array = array.cast(decimal_type(0, 0))  # Or Arrow would want room for any int64.
    if wanted in _TEXTS and array.type not in _TEXTS:
        array = as_printed(from_arrow(array, field_of("", array.type).kind))
    return array.cast(wanted)
