"""The mappers of `select`: one keeps the input's order, and the others give rows to a sort."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from fastmr import _core
from fastmr._core import Column, KeyCodec, Kind, Operator
from fastmr._rows import ExactKeys, KeyCounts, RowPacker
from fastmr.errors import InputError, JobError, OutOfRoom, clipped
from fastmr.formats.loop import Outlet
from fastmr.formats.source import ColumnRef, Reader, Source, Want, position_of
from fastmr.records.kept import sliced
from fastmr.records.shape import REAL_KINDS, Field, Records, Reduced, Shape, Side
from fastmr.steps.base import BoundMapper, Demand, MapStep
from fastmr.steps.columns.view import View
from fastmr.steps.native import NativeMapper
from fastmr.steps.rows.packed import POSITION, Numbered, packed_field, table_shape, unpacked
from fastmr.steps.task import Task
from fastmr.tuples import NamedTuple


class Choice(NamedTuple):
    """Which rows and columns are wanted, and in what order."""

    view: View
    columns: Sequence[ColumnRef] | None = None  # None is all but those that are `left_out`.
    groups: Sequence[ColumnRef] = ()
    order: Sequence[tuple[str, bool]] = ()  # Names, and whether each descends.
    limit: int | None = None  # For each group.
    left_out: Sequence[str] = ()

    def reader(self, source: Source) -> tuple[Reader, list[Field], Sequence[Field]]:
        """A reader of the keys (groups, then order) and the rows' cells; and the fields of each."""
        table = self.view.over(source)
        names = table.names()
        keys = [Want(column) for column in self.groups]
        keys += [Want(name, "ordered") for name, _ in self.order]
        for want in keys:
            position_of(want.column or 0, names)
        if self.columns is None:
            own = [name for name in names if name not in self.left_out] or names
            cells = [Want(name, optional=True) for name in own]
        else:
            cells = [Want(column) for column in self.columns]
        reader = table.select([*keys, *cells])
        fields = list(reader.fields[: len(keys)])
        for field in fields:
            if field.kind == Kind.OBJECT:
                raise JobError(
                    f'the column "{clipped(field.name)}" holds '
                    f"{clipped(str(field.arrow or 'Python objects'))}, which cannot be compared",
                    "use a column of text, numbers, booleans or dates",
                )
        return reader, fields, reader.fields[len(keys) :]


class InInputOrder(MapStep):
    """For a choice with no `order`. It needs no shuffle, but remembers every group in memory."""

    tabular = True

    def __init__(self, choice: Choice) -> None:
        self._choice = choice

    def bind(self, source: Source, demand: Demand) -> tuple[Reader, BoundMapper]:
        reader, groups, cells = self._choice.reader(source)
        shape, limit = table_shape(cells), self._choice.limit
        if limit is None:
            return reader, _Every(shape)
        return reader, _FirstOfEach(shape, groups, limit) if groups else _First(shape, limit)


class _Every(NativeMapper):
    in_one_task = True

    def __init__(self, shape: Shape) -> None:
        self.shape = shape

    def operators(self, task: Task) -> list[Operator]:
        return []


class _First(_Every):
    stateless = False  # So that how far it reads, and what faults it meets, is always the same.

    def __init__(self, shape: Shape, limit: int) -> None:
        super().__init__(shape)
        self._limit = limit

    def written(self, batches: Iterator[Records], memory: int) -> Iterator[Reduced]:
        left = self._limit
        while left > 0 and (records := next(batches, None)):
            yield sliced(records, 0, min(left, records.size))
            left -= records.size


class _FirstOfEach(_Every):
    def __init__(self, shape: Shape, groups: Sequence[Field], limit: int) -> None:
        super().__init__(shape)
        self._row = packed_field(shape.value.fields)
        self._groups = groups
        self._limit = limit

    def operators(self, task: Task) -> list[Operator]:
        count = len(self._groups)
        return [*_comparable(self._groups, count), RowPacker(count)]

    def outlet(self) -> Outlet[Records]:
        keyed = Shape(Side((Field("group", Kind.RAW),)), Side((self._row,)))
        codec = KeyCodec((field.kind, False, field.nullable, 0) for field in self._groups)
        count = len(self._groups)

        def records(columns: list[Column], rows: int, locate: Any) -> Records:
            return Records(keyed, [codec.encode(columns[:count])], columns[count:], rows)

        return Outlet(records)

    def written(self, batches: Iterator[Records], memory: int) -> Iterator[Reduced]:
        seen = KeyCounts(self._limit)
        for records in batches:
            if 4 * seen.nbytes > memory:  # It doubles as it grows, and the threads need room too.
                del seen  # Or the error would keep it alive.
                raise OutOfRoom
            rows = seen.first_rows(records.keys[0])
            if len(rows):
                yield partial(unpacked, records.values[0].take(rows), self._row)


class ByKeys(MapStep):
    """Gives each row, packed, under the columns of its group and then those of its order.

    If it is `numbered`, the row's position in the input comes before it.
    """

    tabular = True

    def __init__(self, choice: Choice, numbered: bool = False) -> None:
        self._choice = choice
        self._numbered = numbered

    def bind(self, source: Source, demand: Demand) -> tuple[Reader, BoundMapper]:
        reader, keys, cells = self._choice.reader(source)
        values = (POSITION,) * self._numbered + (packed_field(cells),)
        reader = Numbered(reader, len(keys)) if self._numbered else reader
        choice = self._choice
        return reader, _Keyed(keys, values, len(choice.groups), choice.order, choice.limit)


class _Keyed(NativeMapper):
    def __init__(
        self,
        keys: Sequence[Field],
        values: tuple[Field, ...],
        groups: int,
        order: Sequence[tuple[str, bool]],
        limit: int | None,
    ) -> None:
        self._keys, self._groups, self._limit = keys, groups, limit
        self._descending = [False] * groups + [descending for _, descending in order]
        fields = (_comparable_field(field, i >= groups) for i, field in enumerate(keys))
        self.shape = Shape(Side(tuple(fields), as_tuple=True), Side(values, as_tuple=True))

    def operators(self, task: Task) -> list[Operator]:
        key, value = self.shape.key.fields, self.shape.value.fields
        operators = _comparable(self._keys, self._groups)
        if self._limit is not None:
            from fastmr.steps.first_rows import top_rows

            pairs = zip(key, self._descending, strict=True)
            fields = [(field.kind, descending, field.nullable, 0) for field, descending in pairs]
            operators.append(top_rows(fields, self._groups, self._limit))
        return [*operators, RowPacker(len(key) + len(value) - 1)]


def _comparable_field(field: Field, is_ordered: bool) -> Field:
    if not is_ordered:
        return field
    # As TEXT, a missing value would come first in a descending order.
    kind = Kind.RAW if field.kind == Kind.TEXT else field.kind
    return Field(field.name, kind if field.categories is None else Kind.INT64, nullable=True)


def _comparable(fields: Sequence[Field], groups: int) -> list[Operator]:
    """They leave the first columns of a chunk as the kinds that `_comparable_field` gives."""
    ranks = any(field.categories is not None for field in fields[groups:])
    if ranks or any(field.kind in REAL_KINDS for field in fields):
        return [_Comparable(fields, groups)]
    if any(field.kind in (Kind.NUMBER, Kind.INT64) for field in fields):
        return [ExactKeys(len(fields), _Comparable(fields, groups).converted)]
    return []


class _Comparable(Operator):
    def __init__(self, fields: Sequence[Field], groups: int) -> None:
        self._fields = fields
        self._groups = groups

    def receive(self, columns: list[Column], rows: int, locate: Any) -> None:
        self.following.send(self.converted(columns), rows, locate)

    def converted(self, columns: list[Column]) -> list[Column]:
        for i, field in enumerate(self._fields):
            if field.categories is not None and i >= self._groups:
                from fastmr.records.categories import ranks_of

                columns[i] = ranks_of(columns[i], field)
            elif field.kind in REAL_KINDS:
                from fastmr._tables import with_one_zero

                columns[i] = with_one_zero(columns[i])
            elif columns[i].kind in (Kind.OBJECT, Kind.NUMBER):
                columns[i] = _exact(columns[i], field)
        return columns


def _exact(numbers: Column, field: Field) -> Column:
    """A key holds neither doubles among exact numbers, nor numbers that are too wide for a cell."""
    from decimal import Decimal

    from fastmr.records.numbers import DOUBLE_SCALE

    if numbers.kind == Kind.NUMBER and _core.largest_scale(numbers) != DOUBLE_SCALE:
        return numbers
    values = [Decimal(repr(v)) if isinstance(v, float) else v for v in numbers.to_list()]
    try:
        exact = Column.of(field.kind, values)
    except (OverflowError, TypeError, ValueError):
        exact = numbers
    if exact is numbers or exact.kind != field.kind:
        name = clipped(field.name)
        raise InputError(
            f'the column "{name}" holds a number that is too long to be compared exactly',
            f"pass --type '{name}:float' (types=) to compare it as a float, or '{name}:text'",
        )
    return exact
