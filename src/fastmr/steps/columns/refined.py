"""An input with only the rows that pass `where`, and with days or months among its columns."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from fastmr import _tables
from fastmr._core import Column, Kind, Operator, cast
from fastmr.errors import InputError, clipped
from fastmr.formats.plain import as_wanted, wanted_field
from fastmr.formats.source import Reader, Skipped, Source, Tally, Want
from fastmr.formats.wrapped import WrappedReader, WrappedSource
from fastmr.records.shape import Field, Place
from fastmr.steps.columns.dates import EPOCH_DIGITS, EPOCH_HINT, Period

if TYPE_CHECKING:
    from fastmr.steps.columns.where import Condition, Test

_DATE_HINT = 'correct the value, or give its format: Day("time", "%d/%m/%Y"), or --date-format'


class Refined(WrappedSource):
    """`select` takes a Day, or another period, wherever it takes a column."""

    def __init__(self, source: Source, where: Sequence[Sequence[Condition]]) -> None:
        super().__init__(source)
        self._where = where

    def select(self, wants: Sequence[Want]) -> Reader:
        return _RefinedReader(self.inner, wants, self._where)


class _RefinedReader(WrappedReader):
    def __init__(
        self, source: Source, wants: Sequence[Want], where: Sequence[Sequence[Condition]]
    ) -> None:
        tested: list[tuple[Any, Any]] = [(c.column, c.use) for clause in where for c in clause]
        self._wants = [*wants, *(Want(*column_and_use) for column_and_use in tested)]
        plain = [
            Want(want.column.column, want.column.use) if isinstance(want.column, Period) else want
            for want in self._wants
        ]
        distinct = list(dict.fromkeys(plain))
        super().__init__(source.select(distinct))
        self._positions = [distinct.index(want) for want in plain]
        self._fields = list(map(self._field, self._wants, self._positions))
        self.fields = tuple(self._fields[: len(wants)])
        self._clauses: list[list[tuple[int, Test]]] = []
        if where:
            from fastmr.steps.columns.where import Test

            numbered = enumerate(self._fields[len(wants) :], len(wants))
            self._clauses = [
                [(i, Test(c, field)) for c, (i, field) in zip(clause, numbered, strict=False)]
                for clause in where
            ]

    def _field(self, want: Want, position: int) -> Field:
        read = self.inner.fields[position]
        if isinstance(want.column, Period):
            return wanted_field(want.column.field(read), want._replace(use="text"))
        return read

    def operators(self, tally: Tally) -> list[Operator]:
        """Dates are added as further columns. Those of keys are read only in rows that pass."""
        operators = self.inner.operators(tally)
        skips = tally if self.inner.skips_bad_rows else None
        fields = list(self.inner.fields)

        def add(position: int, period: Period | None, field: Field) -> int:
            operators.append(_Dates(position, fields[position], period, field, skips))
            fields.append(field)
            return len(fields) - 1

        def position_of(i: int, position: int) -> int:
            period = self._wants[i].column
            if not isinstance(period, Period):
                return position
            own, field = period.field(fields[position]), self._fields[i]
            position = add(position, period, own)
            if field.kind != own.kind:
                operators.append(AsWanted(position, field))
            return position

        def comparison(i: int, test: Test) -> _tables.Comparison:
            position = position_of(i, self._positions[i])
            if test.parsed_as is not None:
                position = add(position, None, Field("", test.parsed_as))
            return test.comparison(position)

        positions = self._positions[: len(self.fields)]
        if self._clauses:
            clauses = [[comparison(*each) for each in clause] for clause in self._clauses]
            kept = list(dict.fromkeys(positions))
            operators.append(_tables.Filter(clauses, kept))
            fields[:], positions = [fields[at] for at in kept], list(map(kept.index, positions))
        positions = [position_of(*each) for each in enumerate(positions)]
        return [*operators, _tables.Filter([], positions)]


class _Dates(_tables.DateReader):
    """Adds a column of periods or, with no `period`, of moments. It skips or refuses bad dates."""

    def __init__(
        self, position: int, source: Field, period: Period | None, field: Field, skips: Tally | None
    ) -> None:
        settings = {"kind": field.kind} if period is None else period.reading(source)
        super().__init__(position, **settings)
        self._position = position
        self._source = source
        self._period = period
        self._skips = skips

    def receive(self, columns: list[Column], rows: int, locate: Callable[[int], Place]) -> None:
        column = columns[self._position]
        added, malformed = self.read(
            cast(column, Kind.FLOAT64) if column.kind == Kind.OBJECT else column
        )
        columns.append(added)
        if not malformed:
            self.following.send(columns, rows, locate)
            return
        self._set_aside(column, malformed, locate)
        kept = Column.of(Kind.INDEX, sorted(set(range(rows)).difference(malformed)))
        columns = [column.take(kept) for column in columns]
        self.following.send(columns, len(kept), lambda row: locate(kept[row]))

    def _set_aside(
        self, column: Column, malformed: Sequence[int], locate: Callable[[int], Place]
    ) -> None:
        name, example = self._source.name, self._period and self._period.format
        texts = as_wanted(column, Field(name, Kind.TEXT), locate)
        what = f"{clipped(name)} is not a date like {clipped(example or '2024-03-31')}"
        hint = _DATE_HINT
        if example in EPOCH_DIGITS:
            what, hint = f"{clipped(name)} is no {example} time of the years 1 to 9999", EPOCH_HINT
        elif not example and texts[malformed[0]].strip().isdigit():
            hint += f"; {EPOCH_HINT}"
        bad = (Skipped(locate(row), f'{what}: "{clipped(texts[row])}"') for row in malformed)
        if self._skips is None:
            (where, line), problem = next(bad)
            raise InputError(f"{where}: {problem}", hint, line)
        self._skips.skip(len(malformed), bad)


class AsWanted(Operator):
    """Converts a computed column to the kind that a step wants, or that the job declares."""

    def __init__(self, position: int, field: Field) -> None:
        self._position = position
        self._field = field

    def receive(self, columns: list[Column], rows: int, locate: Callable[[int], Place]) -> None:
        columns[self._position] = as_wanted(columns[self._position], self._field, locate)
        self.following.send(columns, rows, locate)
