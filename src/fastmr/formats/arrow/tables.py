"""Tables in memory: pyarrow's, pandas', Polars', any Arrow stream, or a dict of arrays.

A column is converted only once a step has asked for it.
"""

from __future__ import annotations

import sys
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from fastmr._columnar import ColumnCursor
from fastmr._core import Column, Kind, kind_of
from fastmr.errors import InputError, clipped, printable
from fastmr.formats.arrow.blocks import SPLIT_ROWS, ArrowReader, Segment
from fastmr.formats.source import Reader, Source, Split, Want
from fastmr.records.arrow import without_views
from fastmr.records.categories import categories_of, is_ordered
from fastmr.thresholds import THRESHOLDS

_BYTES_PER_CELL = 8

# A Column holds Python objects that Arrow has no one type for.
Stored: TypeAlias = "pa.ChunkedArray | Column"


def open_table(given: Any) -> Source:
    if isinstance(given, Mapping):
        return _Arrays(given)
    if isinstance(given, (pa.Table, pa.RecordBatch)):
        return _Arrays(given, given.schema.names)
    if _is_frame_of("pandas", given):
        return _PandasFrame(given)
    if _is_frame_of("polars", given):
        return _Arrays(given, given.columns)
    return _Stream(given)


def _is_frame_of(library: str, given: object) -> bool:
    return library in sys.modules and isinstance(given, sys.modules[library].DataFrame)


def as_stored(values: Any, name: str) -> Stored:
    """Convert an array or a sequence. Outside Arrow, NaN and NaT are how a value is missing."""
    if isinstance(values, (pa.ChunkedArray, Column)):
        return values
    if (
        isinstance(values, (str, bytes, Mapping))
        or getattr(values, "ndim", 1) != 1
        or (not hasattr(values, "__len__"))
    ):
        raise InputError(f'column "{clipped(name)}" is not a one-dimensional array or a list')
    is_arrow = hasattr(values, "__arrow_c_stream__") and not hasattr(values, "iloc")
    if isinstance(values, np.ndarray) and not values.dtype.isnative:
        values = values.astype(values.dtype.newbyteorder())
    if isinstance(values, np.ndarray) and _has_inner_nul(values):
        values = values.tolist()
    try:
        if getattr(getattr(values, "dtype", None), "is_object", bool)():  # Polars gives pointers.
            return as_stored(values.to_list(), name)
        if is_arrow:
            return pa.chunked_array(values)
        array = values if isinstance(values, pa.Array) else pa.array(values, from_pandas=True)
        if _is_coerced(values, array):
            return Column.of(Kind.OBJECT, _objects(values))
        return array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])
    except (pa.ArrowException, OverflowError, TypeError, UnicodeError):
        return Column.of(Kind.OBJECT, _objects(values))


def _objects(values: Iterable[Any]) -> Iterator[Any]:
    is_missing = getattr(sys.modules.get("pandas"), "isna", lambda value: value != value)
    return (None if np.isscalar(gap := is_missing(v)) and gap else v for v in values)


def _has_inner_nul(values: Any) -> bool:
    """Arrow would end NumPy's fixed-width text there."""
    if values.dtype.kind not in "SU":
        return False
    units = np.ascontiguousarray(values).view(np.uint8 if values.dtype.kind == "S" else np.uint32)
    return bool(np.count_nonzero(units) != np.strings.str_len(np.asarray(values)).sum())


def _is_coerced(values: Any, array: Any) -> bool:
    """Whether Arrow forced Python objects into the first one's type, as a datetime into a date."""
    if isinstance(values, pa.Array) or str(getattr(values, "dtype", "object")) != "object":
        return False
    if not (pa.types.is_temporal(array.type) or pa.types.is_binary(array.type)):
        return False
    present = (value for value in _objects(values) if value is not None)
    return len({(kind_of(value), str(getattr(value, "tzinfo", None))) for value in present}) > 1


class _Table(Source):
    def __init__(self, names: Sequence[str]) -> None:
        self._names = list(names)
        self._columns: dict[str, Stored] = {}

    def names(self) -> Sequence[str]:
        return self._names

    def _categories_of(self, name: str) -> tuple[Any, ...] | None:
        column: Any = self._columns.get(name)
        return categories_of(column.chunks) if is_ordered(getattr(column, "type", None)) else None

    def splits(self) -> list[Split]:
        sizes = {name: len(column) for name, column in self._columns.items()}
        if len(set(sizes.values())) > 1:
            listed = ", ".join(f'"{clipped(name)}" has {size:,}' for name, size in sizes.items())
            raise InputError(f"the columns differ in length: {listed}")
        rows = max(sizes.values(), default=0)
        return _RowRange(self._columns, 0, rows).cut(SPLIT_ROWS)


class _Arrays(_Table):
    """Whatever gives a column for a name."""

    def __init__(self, table: Any, labels: Sequence[Any] | None = None) -> None:
        self._table = table
        self._labels = list(table if labels is None else labels)
        super().__init__([str(label) for label in self._labels])

    def select(self, wants: Sequence[Want]) -> Reader:
        if self._names and all(want.column is None for want in wants):
            self._type_of(self._names[0])  # For the number of rows.
        return _TableReader(wants, self._names, self._type_of, self._categories_of)

    def _type_of(self, name: str) -> Any:
        if name not in self._columns:
            self._columns[name] = as_stored(self._column(self._names.index(name)), name)
        return getattr(self._columns[name], "type", None)

    def _column(self, position: int) -> Any:
        return self._table[self._labels[position]]


class _PandasFrame(_Arrays):
    """Named levels of the index count as columns, as they do in `groupby`."""

    def __init__(self, frame: Any) -> None:
        levels = [name for name in frame.index.names if name is not None and name not in frame]
        super().__init__(frame, [*frame.columns, *levels])

    def _column(self, position: int) -> Any:
        if position < len(self._table.columns):
            return self._table.iloc[:, position]
        return self._table.index.get_level_values(self._labels[position])


class _Stream(_Table):
    """A stream can be read only once, so the columns that the job needs are kept in memory."""

    def __init__(self, given: Any) -> None:
        try:
            self._batches = pa.RecordBatchReader.from_stream(given)
        except pa.ArrowException as error:
            raise InputError(
                f"a {type(given).__name__} is not a table: {printable(str(error))}",
                'name its column, as in {"amount": values}',
            ) from None
        self._wanted: set[str] = set()
        super().__init__(self._batches.schema.names)

    def select(self, wants: Sequence[Want]) -> Reader:
        reader = _TableReader(wants, self._names, self._type_of, self._categories_of)
        self._wanted |= set(reader.types)
        return reader

    def _type_of(self, name: str) -> Any:
        return self._batches.schema.field(name).type

    def _categories_of(self, name: str) -> tuple[Any, ...] | None:
        if not is_ordered(self._type_of(name)):
            return None
        if self._columns:
            return super()._categories_of(name)
        table = self._read(self._names)  # Only the batches themselves hold the categories.
        self._batches = table.to_reader()
        return categories_of(table[name].chunks)

    def _read(self, names: Sequence[str]) -> pa.Table:
        schema = pa.schema(map(self._batches.schema.field, names))
        try:
            return pa.Table.from_batches([b.select(names) for b in self._batches], schema)
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"the input stream failed: {printable(str(error))}") from error

    def splits(self) -> list[Split]:
        if not self._columns:
            names = sorted(self._wanted) or self._names[:1]
            self._columns = dict(zip(names, self._read(names).columns, strict=True))
        return super().splits()


class _RowRange:
    """Some rows of a table. Only they are pickled, not the buffers that they are part of."""

    def __init__(self, columns: Mapping[str, Stored], first: int, size: int) -> None:
        self.columns = columns
        self.first = first
        self.size = size

    def __reduce__(self) -> tuple[Any, ...]:
        own = {
            name: column if isinstance(column, Column) else _compacted(column)
            for name, column in self.columns.items()
        }
        return _RowRange, (own, self.first, self.size)

    def part(self, start: int, stop: int) -> _RowRange:
        if stop - start == self.size:
            return self
        columns = {
            name: column.slice(start, stop) if isinstance(column, Column) else column[start:stop]
            for name, column in self.columns.items()
        }
        return _RowRange(columns, self.first + start, stop - start)

    def parts(self, rows: int) -> list[_RowRange]:
        starts = range(0, self.size or 1, rows)
        return [self.part(start, min(start + rows, self.size)) for start in starts]

    def cut(self, rows: int) -> list[Split]:
        return [part.as_split() for part in self.parts(rows)]

    def as_split(self) -> Split:
        row_bytes = _BYTES_PER_CELL * len(self.columns)
        return Split(0, self.first * row_bytes, self.size * row_bytes, None, self)


def _compacted(column: pa.ChunkedArray) -> pa.ChunkedArray:
    column = column.cast(without_views(column.type))
    return pa.chunked_array([pa.concat_arrays([chunk]) for chunk in column.chunks], column.type)


class _TableReader(ArrowReader):
    def pieces(self, split: Split) -> Sequence[Split]:
        pieces: list[Split] = split.payload.cut(THRESHOLDS.table_piece_rows)
        return pieces

    def samples(self, splits: Sequence[Split]) -> Sequence[Split]:
        step = max(sum(split.payload.size for split in splits) // 256, 256)
        parts = (part for split in splits for part in split.payload.parts(step))
        return [part.part(0, min(part.size, 256)).as_split() for part in parts]

    def segments(self, piece: Split) -> Generator[Segment, None, None]:
        part = piece.payload
        cursors = [
            ColumnCursor([column], name)
            if isinstance(column := part.columns[name], Column)
            else self.cursor_over(name, column.type, [column], "")
            for name in self.types
        ]
        yield Segment(cursors, part.first, part.size)


def in_one_piece(column: Stored) -> pa.Array | Column:
    if isinstance(column, Column):
        return column
    if column.num_chunks == 1:
        return column.chunk(0)
    if pa.types.is_dictionary(column.type):  # Joining would have to unify their dictionaries.
        chunks = column.cast(without_views(column.type)).chunks
        return pa.concat_arrays([chunk.dictionary_decode() for chunk in chunks])
    return pa.concat_arrays(column.chunks)
