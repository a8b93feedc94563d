"""Reading typed columns through cursors: what tables and Parquet files have in common."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from copy import copy
from typing import Any, NamedTuple

import pyarrow as pa

from fastmr._columnar import ColumnCursor, Cursor, CursorFeed
from fastmr._core import Column, Feed, Kind, Operator
from fastmr.errors import InputError, clipped, printable
from fastmr.formats.loop import NativeReader
from fastmr.formats.plain import BYTE_KINDS, Conversion, wanted_field
from fastmr.formats.source import ColumnRef, Rows, Split, Tally, Want, position_of
from fastmr.records.arrow import array_cursor, field_of, from_arrow
from fastmr.records.shape import Field, Place
from fastmr.thresholds import THRESHOLDS

SPLIT_ROWS = 1 << 23
BLOCK_ROWS = (1 << 17) - 32  # With its padding, a column is just under a size that is pooled.


class Segment(NamedTuple):
    """Some rows, with a cursor for each column that is read."""

    cursors: list[Cursor]
    first: int
    rows: int


def name_in(column: ColumnRef, names: Sequence[str]) -> str:
    name = names[position_of(column, names)]
    if names.count(name) > 1:
        raise InputError(f'the input has several columns named "{clipped(name)}"', "rename them")
    return name


class ArrowReader(NativeReader):
    def __init__(
        self,
        wants: Sequence[Want],
        names: Sequence[str],
        type_of: Callable[[str], Any],
        categories_of: Callable[[str], tuple[Any, ...] | None],
    ) -> None:
        """`type_of` gives a column's Arrow type, or None if it is a Column of Python objects."""
        wanted = [None if w.column is None else name_in(w.column, names) for w in wants]
        self.types = {name: type_of(name) for name in wanted if name is not None}
        stored: dict[str | None, Field] = {
            name: Field(name, Kind.OBJECT)
            if given is None
            else field_of(name, given)._replace(categories=categories_of(name))
            for name, given in self.types.items()
        }
        if None in wanted:
            stored[None] = Field("row", Kind.INT64)
        self.fields = tuple(map(_wanted_field, map(stored.__getitem__, wanted), wants))
        self._chunk_rows = THRESHOLDS.table_chunk_rows
        self._positions = list(map(list(stored).index, wanted))
        self.kinds = {name: field.kind for name, field in stored.items()}  # As cursors give them.
        for name, field in zip(wanted, self.fields, strict=True):
            if wanted.count(name) == 1 and _are_held_alike(self.kinds[name], field.kind):
                self.kinds[name] = field.kind
        self._converts = [self.kinds[name] for name in wanted] != [f.kind for f in self.fields]

    @abstractmethod
    def segments(self, piece: Split) -> Generator[Segment, None, None]:
        """Their cursors are for the columns in `types`, in that order."""

    def operators(self, tally: Tally) -> list[Operator]:
        return [Conversion(self.fields)] if self._converts else []

    def read(self, piece: Split, tally: Tally, threads: int = 1) -> Generator[Rows, None, None]:
        """Python does best with far larger blocks than the native operators do."""
        in_blocks = copy(self)
        in_blocks._chunk_rows = BLOCK_ROWS
        return NativeReader.read(in_blocks, piece, tally, threads)

    def cursor_over(self, name: str, given: Any, arrays: Iterable[Any], origin: str) -> Cursor:
        """For a column whose values are in `arrays`: chunked arrays of the `given` type."""
        subject, kind = f'{origin}column "{clipped(name)}" cannot be read', self.kinds[name]
        native = array_cursor(arrays, given, kind, subject)
        return native or ColumnCursor(_converted(arrays, kind, subject), subject)

    def feed(self, piece: Split, tally: Tally, threads: int = 1) -> Feed:
        def counted() -> Generator[Segment, None, None]:
            with closing(self.segments(piece)) as segments:
                for segment in segments:
                    if None in self.kinds:
                        segment.cursors.append(ColumnCursor(_row_numbers(*segment[1:]), ""))
                    yield segment
                    tally.counters["MAP_INPUT_RECORDS"] += segment.rows

        def place(first: int, row: int) -> Place:
            return Place(f"{f'{piece.file.name}: ' if piece.file else ''}row {first + row}")

        return CursorFeed(counted(), self._positions, place, self._chunk_rows)


def _wanted_field(stored: Field, want: Want) -> Field:
    field = wanted_field(stored, want)
    if field.kind == Kind.FLOAT32 and want.kind is None and want.use == "number":
        return field._replace(kind=Kind.FLOAT64)  # As in SQL, they are added as doubles.
    return field


def _are_held_alike(stored: Kind, wanted: Kind) -> bool:
    return {stored, wanted} <= {*BYTE_KINDS} or (stored, wanted) == (Kind.FLOAT32, Kind.FLOAT64)


def _row_numbers(first: int, rows: int) -> Iterator[Column]:
    for start in range(0, rows, BLOCK_ROWS):
        yield Column.counting(min(BLOCK_ROWS, rows - start), first + start)


def _converted(arrays: Iterable[Any], kind: Kind, subject: str) -> Iterator[Column]:
    for chunk in (chunk for array in arrays for chunk in array.chunks):
        for start in range(0, len(chunk), BLOCK_ROWS):
            try:
                column = from_arrow(chunk.slice(start, BLOCK_ROWS), kind)
            except pa.ArrowException as error:
                raise InputError(f"{subject}: {printable(str(error))}") from None
            yield column
