"""Why the loads at one reducer count are uneven, and which cure would even them out."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from fastmr.errors import counted
from fastmr.lab.advice.counts import NEARLY_AS_GOOD
from fastmr.lab.advice.rules import EVEN, Cause, Cure
from fastmr.lab.figures import share, times
from fastmr.lab.loads import Loads
from fastmr.sizes import size_text

if TYPE_CHECKING:
    from fastmr.lab.profile.profile import Profile

_HOT = 2  # A hot key is at least this many times the work of the average other key.


class Diagnosis(NamedTuple):
    sentences: str
    cause: Cause | None = None
    cure: Cure | None = None


def diagnose(profile: Profile, loads: Loads) -> Diagnosis:
    """Work decides the cause. The sentences quote records, or bytes where those are the trouble."""
    at = f"With {counted(loads.reducers, 'reducer')}"
    at += f" and the keys {profile.cure}" if profile.cure else ""
    if loads.work_imbalance <= EVEN:
        ending = "so the cure has worked" if profile.cure else "and needs no cure"
        return Diagnosis(f"{at}, the work is spread evenly, {ending}.")
    by_bytes = loads.is_skewed_by_bytes
    unit = "bytes" if by_bytes else "records"
    ratio = loads.byte_imbalance if by_bytes else loads.imbalance
    at += f", the heaviest gets {times(ratio)} the mean number of {unit}"
    if not profile.keeps_keys_whole:
        return Diagnosis(f"{at}, because of how the partitioner deals them out.", "partitioner")
    if not profile.one_pass:
        return Diagnosis(f"{at}, even after the combiner.")

    key = profile.heaviest_key
    average_other = (profile.work - key.work) / max(profile.num_keys - 1, 1)
    its_share = max(key.work / profile.work, key.bytes / profile.bytes if by_bytes else 0)
    if its_share > EVEN / loads.reducers and key.work > _HOT * average_other:
        held = share(key.bytes, profile.bytes) if by_bytes else share(key.records, profile.records)
        return Diagnosis(
            f"{at}, because of a hot key: {key.quoted} holds {held} of all {unit}. Salting "
            "(--salted) would spread it over several reducers, and a combiner would shrink it.",
            "hot key",
            "salted",
        )
    if not profile.can_balance:
        advice = "because of the job's own partitioner. Change its rule or its boundaries"
        return Diagnosis(f"{at}, {advice}.", "partitioner")
    balanced, work = profile.balanced_loads(loads.reducers), loads.work
    if max(balanced.work) * NEARLY_AS_GOOD < max(work):
        before, after = (
            size_text(max(each.bytes)) if by_bytes else counted(each.heaviest, "record")
            for each in (loads, balanced)
        )
        return Diagnosis(
            f"{at}, because of unlucky hashing: "
            f"{counted(loads.keys[work.index(max(work))], 'key')} land on it. The Balanced "
            f"partitioner (--balanced) would bring it from {before} to {after}.",
            "unlucky hashing",
            "balanced",
        )
    return Diagnosis(
        f"{at}, because there are too few keys to share out evenly. Only salting (--salted), "
        "which splits keys, can do much better.",
        "few keys",
        "salted",
    )
