"""Time zones, by the rules of Python's `zoneinfo`. Arrow's own know no summer time after 2037."""

from __future__ import annotations

import datetime
import re
from bisect import bisect_left
from functools import lru_cache

from fastmr._tables import ERA_SECONDS
from fastmr.errors import InputError, clipped

_DAY = 86400
_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
_FIRST_SECOND, _LAST_SECOND = -719160 * _DAY, 2932894 * _DAY  # Just within Python's years.


def zone_named(name: str | None, column: str | None = None) -> datetime.tzinfo | None:
    """The zone for a name like `Asia/Kolkata` or `+05:30`. UTC needs none."""
    if name in (None, "", "UTC"):
        return None
    if re.fullmatch(r"Z|[+-]\d\d(:?\d\d)?", name):
        return datetime.time.fromisoformat(f"00:00{name}").tzinfo
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        zone = f'the time zone "{clipped(name)}"'
        raise InputError(
            f'column "{clipped(column)}" is in {zone}, which is unknown'
            if column
            else f"{zone} is unknown",
            "use a name like Asia/Kolkata; if this is one, install the tzdata package",
        ) from None


@lru_cache(4096)
def clock_changes(zone: datetime.tzinfo, era: int) -> list[tuple[int, int]]:
    """The era's first second and each at which the clocks change, with the offset from then on."""

    def offset_at(second: int) -> int:
        elapsed = datetime.timedelta(seconds=min(max(second, _FIRST_SECOND), _LAST_SECOND))
        offset = (_EPOCH + elapsed).astimezone(zone).utcoffset()
        return int(offset.total_seconds()) if offset else 0

    changes = [(era * ERA_SECONDS, offset_at(era * ERA_SECONDS))]
    for day in range(era * ERA_SECONDS, (era + 1) * ERA_SECONDS, _DAY):
        if (after := offset_at(day + _DAY)) != changes[-1][1]:
            into_day = bisect_left(
                range(day, day + _DAY), True, key=lambda s: offset_at(s) == after
            )
            changes.append((day + into_day, after))
    return changes
