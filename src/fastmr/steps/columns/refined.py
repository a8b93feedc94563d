"""An input with only the rows that pass a filter, and with days and months among its columns."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from fastmr import _tables
from fastmr._core import Column, Kind, Operator
from fastmr.errors import InputError, clipped
from fastmr.formats.plain import as_wanted, wanted_field
from fastmr.formats.source import Reader, Skipped, Source, Tally, Want
from fastmr.formats.wrapped import WrappedReader, WrappedSource
from fastmr.records.shape import Field, Place
from fastmr.steps.columns.dates import Day, Month, Period

if TYPE_CHECKING:
    from fastmr.steps.columns.where import Condition, Test

_DATE_HINT = 'correct the value, or give its format: Day("time", "%d/%m/%Y"), or --date-format'


class Refined(WrappedSource):
    """`select` takes a Day or a Month wherever it takes a column."""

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
            Want(want.column.column, "present" if want.column.format else "date")
            if isinstance(want.column, Period)
            else want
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

        def add(step: type[_Dates], position: int, period: Period | None, field: Field) -> int:
            operators.append(step(position, fields[position], period, field, skips))
            fields.append(field)
            return len(fields) - 1

        def position_of(i: int, position: int) -> int:
            period, source, field = self._wants[i].column, fields[position], self._fields[i]
            if not isinstance(period, Period):
                return position
            is_native = (
                type(period) in (Day, Month) and field.kind == period.kind and not source.zone
            )
            return add(_NativeDates if is_native else _Dates, position, period, field)

        def comparison(i: int, test: Test) -> _tables.Comparison:
            position = position_of(i, self._positions[i])
            if test.parsed_as is not None:
                position = add(_NativeDates, position, None, Field("", test.parsed_as))
            return test.comparison(position)

        positions = self._positions[: len(self.fields)]
        if self._clauses:
            clauses = [[comparison(*each) for each in clause] for clause in self._clauses]
            kept = list(dict.fromkeys(positions))
            operators.append(_tables.Filter(clauses, kept))
            fields[:], positions = [fields[at] for at in kept], list(map(kept.index, positions))
        positions = [position_of(*each) for each in enumerate(positions)]
        return [*operators, _tables.Filter([], positions)]


class _Dates(Operator):
    """Adds a column of periods or, with no `period`, of moments. It skips or refuses bad dates."""

    def __init__(
        self, position: int, source: Field, period: Period | None, field: Field, skips: Tally | None
    ) -> None:
        self._position = position
        self._source = source
        self._period = period
        self._field = field
        self._skips = skips

    def receive(self, columns: list[Column], rows: int, locate: Callable[[int], Place]) -> None:
        column = columns[self._position]
        malformed: Sequence[int]
        if self._period is None:
            added, malformed = _tables.parse_moments(column, self._field.kind)
        else:
            added, malformed = self._period.of(column, self._source)
        columns.append(as_wanted(added, self._field, locate))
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
        bad = (Skipped(locate(row), f'{what}: "{clipped(texts[row])}"') for row in malformed)
        if self._skips is None:
            (where, line), problem = next(bad)
            raise InputError(f"{where}: {problem}", _DATE_HINT, line)
        self._skips.skip(len(malformed), bad)


class _NativeDates(_Dates, _tables.DateReader):
    """The same, for which Python sees only the chunks that hold a bad date."""

    def __init__(
        self, position: int, source: Field, period: Period | None, field: Field, skips: Tally | None
    ) -> None:
        super().__init__(position, source, period, field, skips)
        pattern = period.format.encode() if period and period.format else None
        _tables.DateReader.__init__(self, position, field.kind, pattern)
