"""Advice from figures alone: a cluster's slots, a shuffle's size, loads from its counters."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

from fastmr.errors import JobError, counted
from fastmr.lab.figures import paragraph, rounded, times
from fastmr.sizes import parse_size, size_text

BYTES_PER_REDUCER = 256 << 20
SMALL_PART = 64 << 20
EVEN = 1.2  # Skew is worth a cure once the heaviest load is more than this times the mean.
FEW_KEYS = 16  # With no more keys than this, what matters is which of them share a reducer.
FEW_KEYS_SEARCH = 64  # Counts up to this are worth trying to keep so few keys apart.

Cause: TypeAlias = Literal["hot key", "few keys", "unlucky hashing", "partitioner"]
Cure: TypeAlias = Literal["balanced", "salted"]


class Advice(NamedTuple):
    """A reducer count to use, with the reasons. It prints as sentences, with the count first.

    `cause` and `cure` are None where the loads are even, or where the figures do not tell.
    """

    reducers: int | None
    reasons: list[str]
    cause: Cause | None = None
    cure: Cure | None = None

    def __repr__(self) -> str:
        return "\n".join(map(paragraph, self.reasons))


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
        raise JobError(
            "the slowest reducer's minutes mean nothing without the loads", "add --loads"
        )
    count, reasons = target(slots, size), []
    if keys and (keys <= FEW_KEYS or keys < (count or 0)):
        most = count if count and (slots or keys > FEW_KEYS) else max(count or 0, FEW_KEYS_SEARCH)
        count, why = _for_few_keys(keys, most)
        reasons.append(f"Start from {counted(count, 'reducer')}. {why}")
    elif count:
        reasons.append(f"Start from {counted(count, 'reducer')}. {target_reason(slots, size)}")
    elif keys:
        reasons.append(f"With {keys:,} keys, the count depends on --slots and --size.")
    if loads is not None:
        reasons += _read_loads(loads, minutes)
    if slots and slots > 2 and count == target(slots, size):
        reasons.append(_waves_reason(slots))
    if reducers:
        reasons.append(_files_reason(reducers, size))
    if not reasons:
        raise JobError(
            "there are no figures to advise on",
            hint="give any of --slots 120, --size 8GB, --keys 6, --reducers 400, --loads 49x2k 9m",
        )
    return Advice(count, reasons)


def require_positive(**figures: float | None) -> None:
    for name, figure in figures.items():
        if figure is not None and not 0 < figure < 2**63:
            raise JobError(f"{name} must be above 0 and below 2**63, got {figure}")


def _waves(slots: int) -> tuple[int, int]:
    """The counts for one wave and for two. Each leaves some slots free for retries."""
    # With only two slots, keeping one free would double the time.
    return max(slots * 95 // 100, min(slots, 2)), slots * 175 // 100


def target(slots: int | None, size: int | None) -> int | None:
    """The count that fills the fewest waves while keeping each reducer's input small."""
    by_size = -(-size // BYTES_PER_REDUCER) if size else None
    if not slots:
        return by_size
    one_wave, two_waves = _waves(slots)
    return one_wave if (by_size or 0) <= slots else max(two_waves, by_size or 0)


def target_reason(slots: int | None, size: int | None) -> str:
    count = target(slots, size) or 1
    if slots and count in _waves(slots):
        waves = "one wave" if count <= slots else "two waves"
        return f"A cluster with {counted(slots, 'slot')} runs {count:,} in {waves}."
    return (
        f"At up to {size_text(BYTES_PER_REDUCER)} each, {size_text(size or 0)} of map output "
        f"needs {counted(count, 'reducer')}."
    )


def _waves_reason(slots: int) -> str:
    one_wave, two_waves = _waves(slots)
    return (
        f"One wave is 0.95 x the slots ({one_wave:,}), which leaves room for a retry. Two waves "
        f"are 1.75 x the slots ({two_waves:,}), and suit a job that would otherwise give each "
        f"reducer more than {size_text(BYTES_PER_REDUCER)}."
    )


def _for_few_keys(keys: int, most: int) -> tuple[int, str]:
    """Without the keys themselves, their hashes can only be treated as random."""
    if keys == 1:
        return 1, "A key is never split, so only one reducer can get work."
    # As in the birthday problem, keys all differ about half of the time at this count.
    even_odds = round(keys * (keys - 1) / math.log(4) + keys / 3)
    count = min(even_odds, most)
    why = f"At most {keys:,} can get work, but hashing often puts several keys on one reducer."
    if count == even_odds:
        why += " This count has about an even chance of keeping them all apart."
    return count, f"{why} Run `fastmr skew` on the data to replace this estimate with a count."


def _files_reason(reducers: int, size: int | None) -> str:
    reason = (
        f"Every reducer writes a file, so a daily job with {counted(reducers, 'reducer')} makes "
        f"{reducers * 365:,} files a year"
    )
    if not size:
        return f"{reason}."
    reason += f", from {size_text(size / reducers)} each."
    if reducers > 1 and size / reducers < SMALL_PART:
        reason += (
            " Such small files are wasteful: each one costs a task's start-up, an entry in the "
            "NameNode's memory and a map task in the next job."
        )
    return reason


def _read_loads(loads: Sequence[int], minutes: float | None) -> list[str]:
    if len(loads) < 2 or min(loads) < 0 or not any(loads):
        raise JobError(
            "the loads must be the record counts of two or more reducers",
            "none may be negative, and at least one must be above 0",
        )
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
        return [*reasons, "That is even enough, so no cure for skew would save much."]
    even = f"Spread evenly, each would have {mean:,.0f} records"
    if minutes:
        even += (
            f" and take about {rounded(minutes * mean / heaviest)} minutes instead of "
            f"{rounded(minutes)}, if time is proportional to records"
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
