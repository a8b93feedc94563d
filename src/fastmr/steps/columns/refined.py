"""An input with only the rows that pass a filter, and with days and months among its columns."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from fastmr import _tables
from fastmr._core import Column, Kind
from fastmr.errors import InputError, clipped
from fastmr.formats.plain import as_wanted, wanted_field
from fastmr.formats.source import Reader, Rows, Skipped, Source, Split, Tally, Want
from fastmr.records.shape import Field, Place
from fastmr.steps.columns.dates import Period

if TYPE_CHECKING:
    from fastmr.steps.columns.where import Condition, Test

Problems: TypeAlias = dict[int, str]  # For each bad row.

_DATE_HINT = 'correct the value, or give its format: Day("time", "%d/%m/%Y"), or --date-format'


class Refined(Source):
    """`select` takes a Day or a Month wherever it takes a column."""

    def __init__(self, source: Source, where: Sequence[Sequence[Condition]]) -> None:
        self._source = source
        self._where = where

    def names(self) -> Sequence[str]:
        return self._source.names()

    def splits(self) -> list[Split]:
        return self._source.splits()

    def select(self, wants: Sequence[Want]) -> Reader:
        return _RefinedReader(self._source, wants, self._where)


class _RefinedReader(Reader):
    def __init__(
        self, source: Source, wants: Sequence[Want], where: Sequence[Sequence[Condition]]
    ) -> None:
        tested: list[tuple[Any, Any]] = [(c.column, c.use) for clause in where for c in clause]
        self._wants = [*wants, *(Want(*column_and_use) for column_and_use in tested)]
        plain = [
            Want(want.column.column, "cell") if isinstance(want.column, Period) else want
            for want in self._wants
        ]
        distinct = list(dict.fromkeys(plain))
        self._reader = source.select(distinct)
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
        read = self._reader.fields[position]
        if isinstance(want.column, Period):
            return wanted_field(want.column.field(read), want._replace(use="text"))
        return read

    def pieces(self, split: Split) -> Sequence[Split]:
        return self._reader.pieces(split)

    def bundled(self, pieces: Sequence[Split]) -> Sequence[Split]:
        return self._reader.bundled(pieces)

    def is_small(self, piece: Split) -> bool:
        return self._reader.is_small(piece)

    def samples(self, splits: Sequence[Split]) -> Sequence[Split]:
        return self._reader.samples(splits)

    def confirm_start(self, piece: Split) -> None:
        self._reader.confirm_start(piece)

    def settled(self, splits: Sequence[Split]) -> Reader:
        reader = copy.copy(self)
        reader._reader = self._reader.settled(splits)
        return reader

    def read(self, piece: Split, tally: Tally, threads: int = 1) -> Iterator[Rows]:
        for rows in self._reader.read(piece, tally, threads):
            if self._clauses:
                bad: Problems = {}
                flags = [[self._flags(rows, i, test, bad) for i, test in c] for c in self._clauses]
                rows = self._kept(rows, flags, bad, tally)
            bad = {}
            columns = [self._column(rows, i, bad) for i in range(len(self.fields))]
            rows = rows._replace(columns=columns)
            yield self._kept(rows, [[]], bad, tally) if bad else rows

    def _flags(self, rows: Rows, i: int, test: Test, bad: Problems) -> Any:
        column = self._column(rows, i, bad)
        if test.parsed_as is not None:
            moments, malformed = _tables.parse_moments(column, test.parsed_as)
            self._note_bad_dates(column, self._fields[i], None, malformed, rows.locate, bad)
            column = moments
        return test.flags(column)

    def _column(self, rows: Rows, i: int, bad: Problems) -> Column:
        period, position = self._wants[i].column, self._positions[i]
        column, read = rows.columns[position], self._reader.fields[position]
        if not isinstance(period, Period):
            return column
        periods, malformed = period.of(column, read)
        self._note_bad_dates(column, read, period.format, malformed, rows.locate, bad)
        return as_wanted(periods, self._fields[i], rows.locate)

    def _note_bad_dates(
        self,
        column: Column,
        field: Field,
        format: str | None,
        malformed: Sequence[int],
        locate: Callable[[int], Place],
        bad: Problems,
    ) -> None:
        if not malformed:
            return
        texts = as_wanted(column, Field(field.name, Kind.TEXT), locate)
        what = f"{clipped(field.name)} is not a date like {clipped(format or '2024-03-31')}"
        for row in malformed:
            bad[row] = f'{what}: "{clipped(texts[row])}"'
            if not self._reader.skips_bad_rows:
                where, line = locate(row)
                raise InputError(f"{where}: {bad[row]}", _DATE_HINT, line)

    def _kept(self, rows: Rows, flags: list[list[Any]], bad: Problems, tally: Tally) -> Rows:
        if bad:
            tally.skip(len(bad), (Skipped(rows.locate(row), bad[row]) for row in bad))
            good = bytes(row not in bad for row in range(rows.size))
            flags = [[*clause, good] for clause in flags]
        kept = _tables.passing_rows(flags, rows.size)
        if len(kept) == rows.size:
            return rows
        columns = [column.take(kept) for column in rows.columns]
        return Rows(columns, len(kept), lambda row: rows.locate(kept[row]))
