"""`mrjob.parse`: reading what a sandboxed task reported."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from fastmr.compat.mrjob.py2 import to_unicode

_COUNTER = re.compile(r"reporter:counter:([^,]*),([^,]*),(-?\d+)\s*")
_STATUS = "reporter:status:"


def parse_mr_job_stderr(
    stderr: bytes | Iterable[bytes], counters: dict[str, dict[str, int]] | None = None
) -> dict[str, Any]:
    """Sort a task's standard error into its "counters", "statuses" and "other" lines."""
    counters, statuses, other = {} if counters is None else counters, [], []
    for line in map(to_unicode, stderr.splitlines(True) if isinstance(stderr, bytes) else stderr):
        if found := _COUNTER.fullmatch(line):
            group = counters.setdefault(found[1], {})
            group[found[2]] = group.get(found[2], 0) + int(found[3])
        elif line.startswith(_STATUS):
            statuses.append(line.removeprefix(_STATUS).rstrip("\r\n"))
        else:
            other.append(line)
    return {"counters": counters, "statuses": statuses, "other": other}
