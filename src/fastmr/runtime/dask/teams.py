"""Letting one task use the cores of several slots on a machine.

Threads that fold into the same tables sort and ship each key once, where separate tasks would each
do so. The task runs on one worker, the team's leader, and the team's other slots stay free.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple


class Teams(NamedTuple):
    size: int  # In threads.
    leaders: list[str]  # The address of a worker for each team.


def host_of(address: str) -> str:
    return address.rpartition(":")[0]


def teams_of(workers: Mapping[str, Mapping[str, Any]], slots: int, most: int) -> Teams | None:
    """Teams of up to `most` threads that use all of `slots`, if the workers are alike."""
    hosts: dict[str, list[str]] = {}
    for address, worker in sorted(workers.items()):
        hosts.setdefault(host_of(address), []).extend([address] * worker["threads"])
    if len({(worker["threads"], worker["memory"]) for worker in workers.values()}) > 1:
        return None
    threads = next(iter(workers.values()))["threads"]
    most = max(threads, min(most, *(worker["cores"] for worker in workers.values())))
    counts = [slots, *map(len, hosts.values())]
    # A worker leads at most one team, since that takes all its memory.
    sizes = [n for n in range(threads, most + 1, threads) if not any(each % n for each in counts)]
    if max(sizes, default=1) == 1:
        return None
    leaders = [address for own in hosts.values() for address in own[:: sizes[-1]]]
    return Teams(sizes[-1], leaders[: slots // sizes[-1]])
