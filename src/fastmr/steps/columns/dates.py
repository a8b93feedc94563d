"""Days and months, as columns that are worked out from others."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import ClassVar

from fastmr._core import Column, Kind
from fastmr.errors import JobError, clipped
from fastmr.formats.source import ColumnRef
from fastmr.records.shape import TEXT_KINDS, Field

MOMENT_KINDS = (Kind.DATE, Kind.TIMESTAMP, Kind.INSTANT, Kind.TIMESTAMP_NS, Kind.INSTANT_NS)

_CODES = "YymbBdjaAHIMSfpz%"


class Period:
    """The stretch of the calendar in which a column's dates or timestamps fall."""

    label: ClassVar[str]
    kind: ClassVar[Kind]

    def __init__(
        self, column: ColumnRef, format: str | None = None, *, name: str | None = None
    ) -> None:
        if not isinstance(column, (str, int)):
            raise JobError(f"a {self.label}'s column is a name or a position, not {column!r:.60}")
        if format is not None:
            codes = re.findall("%(.?)", format, re.DOTALL)
            if not {"Y", "y"} & set(codes) or not set(codes) <= set(_CODES) or "\0" in format:
                raise JobError(
                    f'"{clipped(format)}" is not a format for dates',
                    "write one with a year, such as %d/%m/%Y, from these codes: %"
                    + " %".join(_CODES),
                )
        self.column = column
        self.format = format
        self.name = name

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.column!r})"

    def field(self, source: Field) -> Field:
        if source.kind not in (*TEXT_KINDS, *MOMENT_KINDS):
            raise JobError(
                f"{self!r} needs dates, timestamps or text, but {source.name} is {source.kind.name}"
            )
        return Field(self.name or self.label, self.kind, nullable=True)

    def of(self, column: Column, source: Field) -> tuple[Column, Sequence[int]]:
        """The periods, and the rows that have a value but no period."""
        from fastmr import _tables

        if column.kind in TEXT_KINDS:
            pattern = None if self.format is None else self.format.encode()
            return _tables.parse_moments(column, Kind.DATE, pattern)
        if source.zone is not None:
            from fastmr.records.zones import local_times

            column = local_times(column, source.zone)
        return (column if column.kind == Kind.DATE else _tables.days_of(column)), ()


class Day(Period):
    """A key, named `day`: the date of a timestamp, in its own time zone.

    Text is read as ISO 8601 and its date taken as written, unless a `format` such as
    `"%d/%m/%Y %H:%M"` is given.
    """

    label = "day"
    kind = Kind.DATE


class Month(Period):
    """A key, named `month`: text like `2024-03`. It reads its column as `Day` does."""

    label = "month"
    kind = Kind.TEXT

    def of(self, column: Column, source: Field) -> tuple[Column, Sequence[int]]:
        from fastmr import _tables

        days, malformed = super().of(column, source)
        months, unfit = _tables.months_of(days)
        return months, malformed or unfit
