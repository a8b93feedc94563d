"""The cores and memory that this process may really use."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from functools import cache

_MEMBERSHIP = "/proc/self/cgroup"
_CGROUPS = "/sys/fs/cgroup"


def usable_cores() -> int:
    """The cores in the affinity mask, or a container's quota, rounded up, if that is less."""
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    return min([cores, *_core_quotas()])


@cache
def usable_memory() -> int:
    """The machine's memory in bytes, or a container's limit if that is less."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for folder, is_unified in _control_groups("memory"):
        for name in ("memory.max", "memory.high") if is_unified else ("memory.limit_in_bytes",):
            limits += _numbers(f"{folder}/{name}")
    return min(limits)


@cache
def _core_quotas() -> list[int]:
    quotas = []
    for folder, is_unified in _control_groups("cpu"):
        names = ("cpu.max",) if is_unified else ("cpu.cfs_quota_us", "cpu.cfs_period_us")
        match [number for name in names for number in _numbers(f"{folder}/{name}")]:
            case [quota, period]:
                quotas.append(math.ceil(quota / period))
    return quotas


def _control_groups(controller: str) -> Iterator[tuple[str, bool]]:
    """The folders of this process's group and of those above it, and whether they are v2."""
    for line in _text(_MEMBERSHIP).splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers and controller not in controllers.split(","):
            continue
        root = f"{_CGROUPS}/{controller}" if controllers else _CGROUPS
        names = group.rstrip("/").split("/")
        for depth in range(len(names), 0, -1):
            yield root + "/".join(names[:depth]), not controllers


def _numbers(path: str) -> list[int]:
    """The limits in a control file, where "max" and -1 mean none."""
    return [int(word) for word in _text(path).split() if word.isdigit()]


def _text(path: str) -> str:
    try:
        with open(path, "rb", buffering=0) as file:
            return os.fsdecode(file.readall())
    except OSError:
        return ""
