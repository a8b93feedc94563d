"""The one reducer count to use for a profile and a cluster.

Nothing here knows which counts the user asked to see, so they cannot change the answer.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from fastmr.errors import counted
from fastmr.job import MAX_REDUCERS
from fastmr.lab.advice import rules
from fastmr.lab.figures import times
from fastmr.lab.loads import Loads
from fastmr.lab.report.timeline import schedule
from fastmr.sizes import size_text

if TYPE_CHECKING:
    from fastmr.lab.profile.profile import Profile

NEARLY_AS_GOOD = 1.1  # Loads that differ by less than this factor count as equal.
_AS_EVEN = 1.05  # Among counts whose imbalance is this close, the one nearest the target wins.
_LONGEST_SEARCH = 256


class Choice(NamedTuple):
    reducers: int | None  # None if the partitioner accepts none of the counts that were tried.
    sentences: str


def choose(profile: Profile, slots: int | None) -> Choice:
    if not profile.records:
        return Choice(1, "Use 1 reducer. The mapper emits nothing, so every reducer is empty.")
    size = profile.shuffled_bytes
    target = min(rules.target(slots, size) or 1, MAX_REDUCERS)
    # One reducer more than the slots can hold would start a wave of its own.
    most = slots * -(-target // slots) if slots else None
    has_few_keys = profile.num_keys <= rules.FEW_KEYS
    if profile.one_pass and (has_few_keys or _largest_key_decides(profile, target)):
        last = max(min(most or target, _LONGEST_SEARCH), rules.FEW_KEYS_SEARCH * has_few_keys)
        counts = {*range(1, last + 1), target}
        if len(tried := _usable(profile, counts)) > 1:
            return _fewest_that_finish_first(profile, tried, slots)
    else:
        near = _nearby(target) if profile.one_pass else [target]
        counts = {count for count in near if count <= (most or count)}
        if tried := _usable(profile, counts):
            return _most_even(tried, target, rules.target_reason(slots, size))
    for loads in _usable(profile, [profile.job.num_reducers or 1]):
        return _use(loads, "That is the job's own count, and its partitioner rejects the others.")
    return Choice(None, "No count can be advised, because the partitioner rejects those tried.")


def _nearby(count: int) -> range:
    """One reducer is always even, so it is compared with no other count."""
    reach = min(max(count // 10, 2), 10) if count > 1 else 0
    return range(max(count - reach, min(count, 2)), count + reach + 1)


def _usable(profile: Profile, counts: Iterable[int]) -> list[Loads]:
    return [loads for loads in profile.loads_of(counts) if loads.records]


def _largest_key_decides(profile: Profile, reducers: int) -> bool:
    """Whether one key is more work than an even share."""
    return profile.heaviest_key.work * reducers > profile.work


def _fewest_that_finish_first(profile: Profile, tried: list[Loads], slots: int | None) -> Choice:
    def finish(loads: Loads) -> float:
        return max(span.end for span in schedule(loads.work, slots or loads.reducers))

    ends = list(map(finish, tried))
    soon_enough = min(ends) * NEARLY_AS_GOOD
    best = next(loads for loads, end in zip(tried, ends, strict=True) if end <= soon_enough)
    key = profile.heaviest_key
    if max(best.keys) == 1:
        why = "Each key then has a reducer to itself, so more reducers cannot help."
    elif finish(best) <= key.work * NEARLY_AS_GOOD:
        why = f"More would hardly help, because one reducer must take all of {key.quoted}."
    else:
        where = f" on {counted(slots, 'slot')}" if slots else ""
        why = f"None of the {len(tried):,} counts tried would finish much sooner{where}."
    return _use(best, why)


def _most_even(tried: list[Loads], target: int, why: str) -> Choice:
    to_beat = max(min(tried, key=lambda loads: abs(loads.reducers - target)).work)
    tried = [loads for loads in tried if max(loads.work) <= to_beat]
    least = min(loads.work_imbalance for loads in tried)
    even = (loads for loads in tried if loads.work_imbalance <= least * _AS_EVEN)
    best = min(even, key=lambda loads: (abs(loads.reducers - target), loads.work_imbalance))
    if best.reducers != target:
        why += (
            f" Of the counts near that, {best.reducers:,} spreads these keys most evenly "
            f"({times(best.imbalance)} the mean)."
        )
    return _use(best, why)


def _use(loads: Loads, why: str) -> Choice:
    text = f"Use {counted(loads.reducers, 'reducer')}. {why}"
    if loads.reducers > 1:
        text += (
            f" No reducer gets more than {counted(loads.heaviest, 'record')} or "
            f"{size_text(max(loads.bytes))}."
        )
    return Choice(loads.reducers, text)
