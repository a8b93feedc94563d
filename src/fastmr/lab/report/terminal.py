"""The lab's findings as text, with bars. Keys come last on a line, whatever their width."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from fastmr.errors import clipped, counted
from fastmr.lab.figures import share, times
from fastmr.lab.loads import Loads
from fastmr.sizes import size_text

if TYPE_CHECKING:
    from fastmr.lab.profile.profile import Profile
    from fastmr.lab.profile.sweep import Sweep

_BAR_WIDTH = 30
_EIGHTHS = " ▏▎▍▌▋▊▉"
_MAX_COUNTS = 64
_MAX_PARTS = 32


def bar(value: float, most: float, width: int = _BAR_WIDTH) -> str:
    """
    >>> bar(1, 4).rstrip(), bar(1, 10**6).rstrip(), bar(0, 0).rstrip()
    ('███████▌', '▏', '')
    """
    whole, eighths = divmod(max(round(8 * width * value / most), 1) if value else 0, 8)
    return ("█" * whole + _EIGHTHS[eighths]).rstrip().ljust(width)


def advised_mark(is_advised: bool) -> str:
    return " ← advised" if is_advised else ""


def table(columns: Mapping[str, Sequence[str]]) -> str:
    return _aligned([list(columns), *zip(*columns.values(), strict=True)])


def _aligned(rows: Sequence[Sequence[str]]) -> str:
    """Align every column to the right, except the last, which is not padded."""
    widths = [*(max(map(len, column)) for column in zip(*rows, strict=True))][:-1]
    return "\n".join("  ".join(map(str.rjust, row, [*widths, 0])).rstrip() for row in rows)


def summary(profile: Profile) -> str:
    text = (
        f"The mapper emits {counted(profile.records, 'record')} ({size_text(profile.bytes)}) with "
        f"{counted(profile.num_keys, 'key')}. {profile.basis}"
    )
    if profile.floor:
        text += (
            f"\nThe floor is {counted(profile.floor, 'record')}, because one reducer must take "
            f"all of {profile.hottest(1)[0].quoted}."
        )
    return text


def sweep_text(sweep: Sweep) -> str:
    sections = [str(sweep.advice), summary(sweep.profile)]
    if len(sweep) > 1 or not sweep[0].records:
        sections.append(_counts(sweep))
    if focus := sweep.focus:
        sections.append(_parts(sweep.profile, focus))
    if sweep.profile.records:
        sections.append(hottest(sweep.profile, focus))
    return "\n\n".join(sections)


def why_no_loads(profile: Profile, loads: Loads) -> str:
    if loads.rejected:
        return f"rejected by the partitioner: {clipped(loads.rejected, 200)}"
    return f"no shuffle: the map output goes unsorted into {counted(profile.splits, 'part')}"


def hottest(profile: Profile, loads: Loads | None = None) -> str:
    keys = profile.hottest()
    parts = profile.parts_of_hottest(loads.reducers) if loads else []
    columns = {
        "records": [f"{key.records:,}" for key in keys],
        "share": [share(key.records, profile.records) for key in keys],
        "bytes": [size_text(key.bytes) for key in keys],
        **({"part": list(map(str, parts))} if parts else {}),
        "key": [key.quoted for key in keys],
    }
    return "Hottest keys\n" + table(columns)


def _counts(sweep: Sweep) -> str:
    step = -(-len(sweep) // _MAX_COUNTS)
    advised = sweep.advice.reducers
    shown = [
        loads
        for position, loads in enumerate(sweep)
        if position == 0 or (len(sweep) - 1 - position) % step == 0 or loads.reducers == advised
    ]
    most = max(max(loads.work, default=0) for loads in shown)
    rows = [
        [
            f"{loads.reducers:,}",
            f"{loads.empty:,}",
            f"{loads.heaviest:,}",
            times(loads.imbalance),
            size_text(max(loads.bytes)),
            bar(max(loads.work), most).rstrip() + advised_mark(loads.reducers == advised),
        ]
        if loads.records
        else [f"{loads.reducers:,}", *"----", why_no_loads(sweep.profile, loads)]
        for loads in shown
    ]
    text = _aligned([["reducers", "empty", "most records", "vs mean", "most bytes", ""], *rows])
    if step > 1:
        text += f"\nThese are {len(shown)} of the {len(sweep):,} counts. --json gives them all."
    return text


def _parts(profile: Profile, loads: Loads) -> str:
    parts: Sequence[int] = range(loads.reducers)
    work = loads.work
    if loads.reducers > _MAX_PARTS:
        by_load = sorted(parts, key=lambda part: -work[part])
        parts = by_load[:15] + by_load[-5:]
    names = {
        part: [clipped(key.text, 20) for key in keys]
        for part, keys in profile.hottest_by_part(loads.reducers).items()
    }
    most = max(work)
    rows = [
        [
            str(part),
            f"{loads.keys[part]:,}",
            f"{loads.records[part]:,}",
            size_text(loads.bytes[part]),
            f"{bar(work[part], most)}  {', '.join(names.get(part, []))}",
        ]
        for part in parts
    ]
    if len(rows) < loads.reducers:
        rows.insert(15, ["…", "", "", "", f"{loads.reducers - len(rows):,} more in between"])
    header = ["part", "keys", "records", "bytes", ""]
    return f"The loads with {counted(loads.reducers, 'reducer')}\n{_aligned([header, *rows])}"
