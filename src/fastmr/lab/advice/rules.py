"""Advice from figures alone: a cluster's slots, a shuffle's size, loads from its counters."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

from fastmr.errors import JobError
from fastmr.lab.figures import counted, rounded, times
from fastmr.sizes import parse_size, size_text

BYTES_PER_REDUCER = 256 << 20
SMALL_PART = 64 << 20
EVEN = 1.2  # The heaviest load over the mean, up to which skew is not worth a cure.

Cause: TypeAlias = Literal["hot key", "few keys", "unlucky hashing", "partitioner"]
Cure: TypeAlias = Literal["balanced", "salted"]


class Advice(NamedTuple):
    """A reducer count to use, with the reasons. It prints as plain sentences.

    `cause` and `cure` are None where the loads are even, or where the figures do not tell.
    """

    reducers: int | None
    reasons: list[str]
    cause: Cause | None = None
    cure: Cure | None = None

    def __repr__(self) -> str:
        import textwrap

        return "\n".join(
            textwrap.fill(
                reason, 96, initial_indent="- ", subsequent_indent="  ", break_on_hyphens=False
            )
            for reason in self.reasons
        )


def advise(
    *,
    slots: int | None = None,
    size: int | str | None = None,
    keys: int | None = None,
    reducers: int | None = None,
    loads: Sequence[int] | None = None,
    minutes: float | None = None,
) -> Advice:
    """Advise on a reducer count with no data at hand. With data, `profile` knows more.

    `slots` is how many reducers the cluster runs at once, `size` the map output (bytes, or text
    such as "8GB") and `keys` its distinct keys. `reducers` is a count to judge, `loads` each
    reducer's input records in a past run, and `minutes` the time that the slowest one took.

    >>> advise(slots=120).reducers, advise(size="8GB").reducers
    (114, 32)
    """
    size = parse_size(size) if isinstance(size, str) else size
    require_positive(slots=slots, size=size, keys=keys, reducers=reducers, minutes=minutes)
    if minutes and loads is None:
        raise JobError("minutes are the slowest reducer's, and mean nothing without the loads")
    count = aim(slots, size)
    reasons = [] if loads is None else _read_loads(loads, minutes)
    if slots:
        reasons.append(waves_reason(slots))
    if size:
        reasons.append(size_reason(size))
    if keys:
        count = count and min(count, keys)
        reasons.append(
            f"{keys_reason(keys)} Hashing may put several on one reducer: `fastmr skew` on the "
            "data finds a count that parts them."
        )
    if judged := reducers or (count if size and count != aim(None, size) else None):
        reasons.append(files_reason(judged, size))
    if not reasons:
        raise JobError(
            "there are no figures to advise on",
            hint="give any of --slots 120, --size 8GB, --keys 6, --reducers 400, --loads 49x2k 9m",
        )
    if count:
        reasons.insert(0, f"Start from {counted(count, 'reducer')}.")
    return Advice(count, reasons)


def require_positive(**figures: float | None) -> None:
    for name, figure in figures.items():
        if figure is not None and not 0 < figure < 2**63:
            raise JobError(f"{name} must be above 0 and below 2**63, got {figure}")


def waves(slots: int) -> tuple[int, int]:
    """The counts for one wave and for two, each leaving some slots for retries."""
    return max(slots * 95 // 100, 1), slots * 175 // 100


def aim(slots: int | None, size: int | None) -> int | None:
    """The count that the rules suggest: the fewest waves that keep each reducer's input small."""
    by_size = -(-size // BYTES_PER_REDUCER) if size else None
    if not slots:
        return by_size
    one_wave, two_waves = waves(slots)
    return one_wave if (by_size or 0) <= slots else max(two_waves, by_size or 0)


def waves_reason(slots: int) -> str:
    one_wave, two_waves = waves(slots)
    return (
        f"With {counted(slots, 'slot')}, one wave is {counted(one_wave, 'reducer')} (0.95 x slots: "
        f"all start at once, with room for a retry) and two waves are {two_waves:,} (1.75 x slots: "
        "fast machines take a second task, which evens out the finish)."
    )


def size_reason(size: int) -> str:
    return (
        f"At about {size_text(BYTES_PER_REDUCER)} a reducer, {size_text(size)} of map output needs "
        f"{counted(aim(None, size) or 1, 'reducer')}."
    )


def keys_reason(keys: int) -> str:
    return f"With {counted(keys, 'key')}, at most {counted(keys, 'reducer')} can get work."


def files_reason(reducers: int, size: int | None) -> str:
    reason = (
        f"Every reducer writes a file: {counted(reducers, 'reducer')} a day "
        f"make{'s' if reducers == 1 else ''} {reducers * 365:,} files a year"
    )
    if not size:
        return f"{reason}."
    reason += f", from {size_text(size / reducers)} each."
    if reducers > 1 and size / reducers < SMALL_PART:
        reason += (
            " That is small: each costs a task's start-up, an entry in the NameNode's memory and "
            "a map task in the next job."
        )
    return reason


def _read_loads(loads: Sequence[int], minutes: float | None) -> list[str]:
    if len(loads) < 2 or min(loads) < 0 or not any(loads):
        raise JobError("loads must be the records of two or more reducers, 0 or more, not all 0")
    working = sorted(filter(None, loads))
    heaviest, typical, mean = working[-1], working[(len(working) - 1) // 2], sum(loads) / len(loads)
    reasons = [
        f"The heaviest of {len(loads):,} reducers has {counted(heaviest, 'record')}: "
        f"{times(heaviest / typical)} the typical one ({typical:,}) and "
        f"{times(heaviest / mean)} the mean."
    ]
    if idle := len(loads) - len(working):
        reasons.append(
            f"{counted(idle, 'reducer')} got nothing: there are few keys, or the partitioner "
            "never picks those parts."
        )
    if heaviest <= EVEN * mean:
        return [*reasons, "That is even enough: no cure for skew would save much."]
    even = f"Spread evenly, each would have {mean:,.0f} records"
    if minutes:
        even += (
            f" and take about {rounded(minutes * mean / heaviest)} minutes instead of "
            f"{rounded(minutes)}, if time goes with records"
        )
    if heaviest > 5 * typical:
        verdict = (
            "A gap this wide points to a hot key. More reducers cannot help, since a key is never "
            "split: add a combiner, or salt the key. `fastmr skew` on the data names it."
        )
    else:
        verdict = (
            "This may be a hot key or unlucky hashing, which another count or the Balanced "
            "partitioner would cure. `fastmr skew` on the data tells which."
        )
    return [*reasons, f"{even}.", verdict]
