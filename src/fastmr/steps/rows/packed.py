"""Whole rows as single values, and putting them back in the order in which they were read."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from functools import partial

from fastmr._core import Batch, BatchFeed, Column, Feed, KeyCodec, Kind, Operator
from fastmr._rows import unpack_rows
from fastmr.formats.source import Reader, Rows, Source, Split, Tally, Want
from fastmr.formats.wrapped import WrappedReader
from fastmr.records.shape import Field, Records, Reduced, Shape, Side, made
from fastmr.steps.base import BoundMapper, Demand, MapStep, ReduceStep, Shuffled, Stretch
from fastmr.steps.native import NativeMapper
from fastmr.steps.task import Task

POSITION = Field("position", Kind.RAW)  # Rows sort by it into the order of their input.

_POSITIONS = KeyCodec([(Kind.INT64, False, False, 0)] * 3)


def packed_field(cells: Sequence[Field]) -> Field:
    return Field("row", Kind.RAW, cells=tuple(cells))


def table_shape(fields: Sequence[Field]) -> Shape:
    """Of rows that have no key."""
    return Shape(Side(()), Side(tuple(fields), as_tuple=True), quoted=True)


def unpacked(packed: Column, field: Field) -> Records:
    columns = unpack_rows(packed, [cell.kind for cell in field.cells])
    return Records(table_shape(field.cells), (), columns, len(packed))


class Numbered(WrappedReader):
    """Gives each row's position too, as a column that follows the first `keys` columns."""

    def __init__(self, inner: Reader, keys: int) -> None:
        super().__init__(inner)
        self.fields = (*inner.fields[:keys], POSITION, *inner.fields[keys:])
        self._keys = keys

    def feed(self, piece: Split, tally: Tally, threads: int = 1) -> Feed:
        return BatchFeed(self.read(piece, tally, threads))

    def read(self, piece: Split, tally: Tally, threads: int = 1) -> Generator[Rows, None, None]:
        done, keys = 0, self._keys
        with closing(self.inner.read(piece, tally, threads)) as blocks:  # type: ignore[type-var]
            for columns, size, locate in blocks:
                counts = (piece.source, 0), (piece.start, 0), (done, 1)
                positions = _POSITIONS.encode(Column.counting(size, *each) for each in counts)
                yield Rows([*columns[:keys], positions, *columns[keys:]], size, locate)
                done += size


class Piped(MapStep, NativeMapper):
    """A mapper whose reader has been chosen already. `operators` makes those of one thread."""

    def __init__(
        self, reader: Reader, shape: Shape, operators: Callable[[], list[Operator]] = list
    ) -> None:
        self.shape = shape
        self._reader = reader
        self._operators = operators

    def bind(self, source: Source, demand: Demand) -> tuple[Reader, BoundMapper]:
        return self._reader, self

    def operators(self, task: Task) -> list[Operator]:
        return self._operators()


class Unpacking(ReduceStep):
    """Writes the packed rows that are its records' last values, and drops the keys."""

    def __init__(self, chooser: ReduceStep | None = None) -> None:
        """A `chooser` is a reducer that passes on some of the records."""
        self._chooser = chooser
        self.stateless = chooser is None

    def output_shape(self, shape: Shape) -> Shape:
        return table_shape(shape.value.fields[-1].cells)

    def reduce(
        self, stretches: Iterator[Stretch], shuffled: Shuffled | None, task: Task
    ) -> Iterator[Reduced]:
        assert shuffled is not None
        field = shuffled.schema.shape.value.fields[-1]

        def rows(get: Callable[[], Batch | Records]) -> Records:
            return unpacked(get().values[-1], field)

        if self._chooser is None:
            yield from (partial(rows, stretch.gather) for stretch in stretches)
        else:
            chosen = self._chooser.reduce(stretches, shuffled, task)
            yield from (partial(rows, partial(made, each)) for each in chosen)


class ByPosition(MapStep):
    """For an earlier stage's records whose last fields are a position and a packed row."""

    def bind(self, source: Source, demand: Demand) -> tuple[Reader, BoundMapper]:
        count = len(source.names())
        reader = source.select([Want(count - 2), Want(count - 1)])
        return reader, Piped(reader, Shape(Side((POSITION,)), Side(reader.fields[1:])))
