"""Advice drawn from a sweep: which count to use, what is wrong at a count, and what cures it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from fastmr.lab.advice import rules
from fastmr.lab.advice.rules import EVEN, Advice, Cause, Cure
from fastmr.lab.figures import counted, share, times
from fastmr.lab.loads import Loads

if TYPE_CHECKING:
    from fastmr.lab.profile.profile import Profile

_NEARLY_AS_GOOD = 1.1  # A smaller count wins if its heaviest load is within this of the best.
_AS_EVEN = 1.02  # Among counts this close in imbalance, the nearest wins.
_LONGEST_SEARCH = 256  # Up to here, every count below the aim is worth a look.
_FEW_KEYS = 16  # Some count a little above so few keys may part them all.


def counts_to_consider(profile: Profile, asked: Sequence[int], slots: int | None) -> set[int]:
    """The counts asked for and, where they cost no further map pass, those that could beat them."""
    counts = set(asked)
    if profile.one_pass:
        aim = _aim(profile, asked, slots)
        counts.update(_nearby(aim), _nearby(_judged(profile, asked) or aim))
        if _key_bound(profile, aim):
            counts.update(range(1, min(aim, _LONGEST_SEARCH)))
        if profile.num_keys <= _FEW_KEYS:
            counts.update(range(1, 2 * profile.num_keys + 1))
    return counts


def advise_on(
    profile: Profile, asked: Sequence[int], known: Sequence[Loads], slots: int | None
) -> Advice:
    """Advise someone who asked about some counts, from the loads of `counts_to_consider`."""
    usable = {loads.reducers: loads for loads in known if not loads.rejected}
    if not usable:
        return Advice(None, ["The partitioner rejects every one of these counts."])
    if not profile.records:
        return Advice(1, ["The mapper emits nothing, so every reducer is empty: use 1."])
    best, reason = _choose(profile, usable, _aim(profile, asked, slots), slots)
    reasons = [reason]
    judged = usable.get(_judged(profile, asked) or 0, best)
    cause, cure = _diagnose(profile, judged, reasons)
    rival = _evenest_near(judged.reducers, usable)
    if cure and cause != "hot key" and rival is not best and rival.heaviest < judged.heaviest:
        reasons.append(
            f"Of the counts near {judged.reducers:,}, {rival.reducers:,} spreads most evenly: "
            f"{times(rival.imbalance)} the mean, with {rival.heaviest:,} records at most."
        )
    if profile.floor and profile.num_keys <= max(usable):
        reasons.append(_few_keys(profile, usable))
    if slots:
        reasons.append(rules.waves_reason(slots))
    reasons.append(rules.size_reason(profile.shuffled_bytes or 1))
    most = max(best.reducers, judged.reducers)
    if most > (rules.aim(None, profile.shuffled_bytes) or 1):
        reasons[-1] += " " + rules.files_reason(most, profile.shuffled_bytes)
    if not slots:
        reasons.append("Give the cluster's slots (--slots N) for a count that fits its waves.")
    return Advice(best.reducers, reasons, cause, cure)


def _judged(profile: Profile, asked: Sequence[int]) -> int | None:
    """The count that the user has in mind, if there is one."""
    if len(asked) == 1:
        return asked[0]
    own = profile.job.num_reducers
    return own if own > 1 and own in asked else None


def _aim(profile: Profile, asked: Sequence[int], slots: int | None) -> int:
    if slots:
        return rules.aim(slots, profile.shuffled_bytes) or 1
    if _key_bound(profile, max(asked)):
        return max(asked)
    by_size = rules.aim(None, profile.shuffled_bytes) or 1
    return _judged(profile, asked) or max(by_size, min(asked))


def _key_bound(profile: Profile, reducers: int) -> bool:
    """Whether the largest key alone outweighs an even share."""
    return profile.floor * reducers > profile.records


def _nearby(count: int) -> range:
    reach = min(max(count // 10, 2), 10)
    return range(max(count - reach, min(count, 2)), count + reach + 1)  # 1 is even, and no rival.


def _evenest_near(count: int, usable: dict[int, Loads], most: int | None = None) -> Loads:
    """The nearby count that spreads best, preferring those near `count` and up to `most`."""
    near = [usable[n] for n in _nearby(count) if n in usable and n <= (most or n)]
    near = near or [usable[min(usable, key=lambda n: abs(n - count))]]
    least = min(loads.imbalance for loads in near)
    evenest = (loads for loads in near if loads.imbalance <= least * _AS_EVEN)
    return min(evenest, key=lambda loads: (abs(loads.reducers - count), loads.imbalance))


def _choose(
    profile: Profile, usable: dict[int, Loads], aim: int, slots: int | None
) -> tuple[Loads, str]:
    if _key_bound(profile, aim):
        within = [usable[n] for n in sorted(usable) if n <= max(aim, min(usable))]
        lightest = min(loads.heaviest for loads in within)
        best = next(loads for loads in within if loads.heaviest <= lightest * _NEARLY_AS_GOOD)
        if best.heaviest == profile.floor:
            why = f"the floor that {profile.hottest(1)[0].quoted} sets, so more cannot help"
        else:
            why = (
                f"the least of the counts tried up to {aim:,}"
                if best.heaviest == lightest
                else f"within 10% of the best count tried up to {aim:,} ({lightest:,})"
            ) + f". No count can get below {profile.floor:,}"
    else:
        # One reducer too many would start a wave of its own.
        best = _evenest_near(aim, usable, most=slots and slots * -(-aim // slots))
        why = f"{times(best.imbalance)} the mean"
        if best.reducers != aim and aim in usable:
            why += f", the most even near {aim:,} (which gives {times(usable[aim].imbalance)})"
    return best, (
        f"Use {counted(best.reducers, 'reducer')}: the heaviest then has "
        f"{counted(best.heaviest, 'record')}, {why}."
    )


def _diagnose(
    profile: Profile, loads: Loads, reasons: list[str]
) -> tuple[Cause | None, Cure | None]:
    """Add to `reasons` why `loads` are uneven, if they are, and what to do."""
    count = loads.reducers
    at = f"At {counted(count, 'reducer')} the heaviest has {times(loads.imbalance)} the mean"
    if loads.imbalance <= EVEN:
        if count > 1:
            reasons.append(f"{at}: the loads are even, and need no cure.")
        return None, None
    if not profile.floor:
        why = (
            "as the combiner leaves them" if profile.keeps_keys_whole else "as they are partitioned"
        )
        reasons.append(f"{at}. That is the records {why}: no one key sets a floor.")
        return None if profile.keeps_keys_whole else "partitioner", None

    largest = profile.hottest(1)[0]
    outweighs = profile.floor > EVEN * loads.mean
    others = (profile.records - profile.floor) / max(profile.num_keys - 1, 1)
    cause: Cause | None = None
    if outweighs and profile.floor > 2 * others:
        cause = "hot key"
        reasons.append(
            f"{at}, because of a hot key: {largest.quoted} holds "
            f"{share(profile.floor, profile.records)} of all records, "
            f"{times(profile.floor / loads.mean)} an even share, and no count splits a key. "
            "Salting (--salted) spreads it over several reducers; a combiner would shrink it."
        )
    elif not profile.can_balance:
        reasons.append(f"{at}, because of the job's own partitioner: change its rule or bounds.")
        return "partitioner", None
    elif (balanced := profile.balanced_loads(count)).heaviest * _NEARLY_AS_GOOD < loads.heaviest:
        cause = "unlucky hashing"
        sharing = loads.keys[loads.records.index(loads.heaviest)]
        reasons.append(
            f"{at}, because of {cause} and not one hot "
            f"key: {counted(sharing, 'key')} share that reducer. The Balanced partitioner "
            f"(--balanced) would bring it from {loads.heaviest:,} records to {balanced.heaviest:,}."
        )
    else:
        cause = "few keys"
        reasons.append(
            f"{at}, because the keys are too few and too large to share out evenly. Only "
            "salting (--salted), which splits keys, can do much better."
        )
    return cause, "salted" if cause in ("hot key", "few keys") else "balanced"


def _few_keys(profile: Profile, usable: dict[int, Loads]) -> str:
    reason = rules.keys_reason(profile.num_keys)
    one_each = usable.get(profile.num_keys)
    lightest = min(usable.values(), key=lambda loads: (loads.heaviest, loads.reducers))
    if one_each and lightest.heaviest < one_each.heaviest:
        reason += (
            f" Yet keys are not dealt out in turn: {one_each.reducers:,} reducers leave one with "
            f"{one_each.heaviest:,} records, and {lightest.reducers:,} leave none above "
            f"{lightest.heaviest:,}, at the price of {counted(lightest.empty, 'empty part')}."
        )
    return reason
