"""Hours, days, weeks, months and years, as columns that are worked out from others."""

from __future__ import annotations

import re
from functools import partial
from typing import Any, ClassVar

from fastmr._core import Kind
from fastmr.errors import JobError, clipped
from fastmr.formats.source import ColumnRef, Use
from fastmr.records.shape import NUMBER_KINDS, TEXT_KINDS, Field

MOMENT_KINDS = (Kind.DATE, Kind.TIMESTAMP, Kind.INSTANT, Kind.TIMESTAMP_NS, Kind.INSTANT_NS)

# The formats of times since 1970. So many powers of ten of their units make a second.
EPOCH_DIGITS = {"epoch": 0, "epoch-ms": 3, "epoch-us": 6, "epoch-ns": 9}
EPOCH_HINT = (
    "for times since 1970, give the format (--date-format) as epoch if they are seconds, or as "
    "epoch-ms, epoch-us or epoch-ns"
)

_CODES = "YymbBdjaAHIMSfpz%"


class Period:
    """The stretch of the calendar in which a column's dates or timestamps fall."""

    label: ClassVar[str]
    kind: ClassVar[Kind]

    def __init__(
        self,
        column: ColumnRef,
        format: str | None = None,
        *,
        name: str | None = None,
        time_zone: str | None = None,
    ) -> None:
        if not isinstance(column, (str, int)):
            raise JobError(f"a {self.label}'s column is a name or a position, not {column!r:.60}")
        if format is not None and format not in EPOCH_DIGITS:
            codes = re.findall("%(.?)", format, re.DOTALL)
            if not {"Y", "y"} & set(codes) or not set(codes) <= set(_CODES) or "\0" in format:
                raise JobError(
                    f'"{clipped(format)}" is not a format for dates',
                    "write one with a year, such as %d/%m/%Y, from these codes: %"
                    + " %".join(_CODES)
                    + f"; or, for times since 1970, one of {', '.join(EPOCH_DIGITS)}",
                )
        self.column = column
        self.format = format
        self.name = name
        self.time_zone = time_zone
        if time_zone is not None:
            from fastmr.records.zones import zone_named

            zone_named(time_zone)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.column!r})"

    @property
    def use(self) -> Use:
        """How a column of text must be read."""
        return "number" if self.format in EPOCH_DIGITS else "present" if self.format else "date"

    def field(self, source: Field) -> Field:
        is_epoch = self.format in EPOCH_DIGITS
        if source.kind not in (*MOMENT_KINDS, *(NUMBER_KINDS if is_epoch else TEXT_KINDS)):
            raise JobError(
                f"{self!r} needs dates, timestamps or text, "
                f"but {source.name} is {source.kind.name}",
                EPOCH_HINT if source.kind in NUMBER_KINDS else None,
            )
        return Field(self.name or self.label, self.kind, nullable=True)

    def reading(self, source: Field) -> dict[str, Any]:
        """The settings of the `DateReader` that finds these periods in such a column."""
        from fastmr._tables import Unit

        settings: dict[str, Any] = {"kind": self.kind, "unit": Unit[self.label.upper()]}
        has_times = True
        if self.format in EPOCH_DIGITS:
            settings["epoch_digits"] = EPOCH_DIGITS[self.format]
        elif self.format is not None and source.kind in TEXT_KINDS:
            settings["pattern"] = self.format.encode()
            has_times = "%H" in self.format or "%I" in self.format
        if has_times and (self.time_zone or source.zone):
            from datetime import UTC

            from fastmr.records.zones import clock_changes, zone_named

            zone = zone_named(self.time_zone) if self.time_zone else source.zone
            settings["changes"] = partial(clock_changes, zone or UTC)
        return settings


class Day(Period):
    """A key, named `day`: the date of a timestamp, in its own time zone.

    Text is read as ISO 8601 and its date taken as written, unless a `format` such as
    `"%d/%m/%Y %H:%M"` is given. Numbers are times since 1970 if the format is `"epoch"` (seconds),
    `"epoch-ms"`, `"epoch-us"` or `"epoch-ns"`.

    With a `time_zone`, such as `"Asia/Kolkata"`, each time is first moved to that zone's clock. A
    time that names no zone or offset of its own is taken to be in UTC.
    """

    label = "day"
    kind = Kind.DATE


class Hour(Period):
    """A key, named `hour`: the timestamp at which the hour began. It reads as `Day` does."""

    label = "hour"
    kind = Kind.TIMESTAMP


class Week(Period):
    """A key, named `week`: the ISO week, as text like `2024-W09`. It reads as `Day` does."""

    label = "week"
    kind = Kind.TEXT


class Month(Period):
    """A key, named `month`: text like `2024-03`. It reads its column as `Day` does."""

    label = "month"
    kind = Kind.TEXT


class Year(Period):
    """A key, named `year`: a whole number. It reads its column as `Day` does."""

    label = "year"
    kind = Kind.INT64
