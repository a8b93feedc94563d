"""Time zones, by the rules of Python's `zoneinfo`. Arrow's own know no summer time after 2037."""

from __future__ import annotations

import datetime
import re
from bisect import bisect_left
from functools import lru_cache

import numpy as np

from fastmr._core import Column, Kind
from fastmr.errors import InputError, clipped

_DAY = 86400
_ERA = 256 * _DAY  # A zone's changes are looked up, and remembered, for so many seconds at a time.
_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
_FIRST_SECOND, _LAST_SECOND = -719160 * _DAY, 2932894 * _DAY  # Just within Python's years.


def zone_named(name: str | None, column: str) -> datetime.tzinfo | None:
    """The zone for a name like `Asia/Kolkata` or `+05:30`. UTC needs none."""
    if name in (None, "", "UTC"):
        return None
    if re.fullmatch(r"Z|[+-]\d\d(:?\d\d)?", name):
        return datetime.time.fromisoformat(f"00:00{name}").tzinfo
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise InputError(
            f'column "{clipped(column)}" is in the time zone "{clipped(name)}", which is unknown',
            "use a name like Asia/Kolkata; if this is one, install the tzdata package",
        ) from None


def local_times(instants: Column, zone: datetime.tzinfo) -> Column:
    """What the zone's clocks show at each instant, to the second, as timestamps with no zone."""
    per_second = 10**9 if instants.kind == Kind.INSTANT_NS else 10**6
    seconds = np.asarray(instants.values) // per_second
    present = seconds if instants.validity is None else seconds[np.asarray(instants.validity) != 0]
    if len(present):
        first, last = int(present.min()) // _ERA, int(present.max()) // _ERA
        eras = range(first, last + 1) if last - first < 64 else np.unique(present // _ERA).tolist()
        starts, offsets = np.array([change for era in eras for change in _changes(zone, era)]).T
        seconds += offsets[np.searchsorted(starts, seconds, "right") - 1]
    return Column.wrap(Kind.TIMESTAMP, seconds * 10**6).with_validity(instants.validity)


@lru_cache(4096)
def _changes(zone: datetime.tzinfo, era: int) -> list[tuple[int, int]]:
    """The era's first second and each at which the clocks change, with the offset from then on."""

    def offset_at(second: int) -> int:
        elapsed = datetime.timedelta(seconds=min(max(second, _FIRST_SECOND), _LAST_SECOND))
        offset = (_EPOCH + elapsed).astimezone(zone).utcoffset()
        return int(offset.total_seconds()) if offset else 0

    changes = [(era * _ERA, offset_at(era * _ERA))]
    for day in range(era * _ERA, (era + 1) * _ERA, _DAY):
        if (after := offset_at(day + _DAY)) != changes[-1][1]:
            into_day = bisect_left(
                range(day, day + _DAY), True, key=lambda s: offset_at(s) == after
            )
            changes.append((day + into_day, after))
    return changes
