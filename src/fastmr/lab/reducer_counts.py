"""Lists of reducer counts, as `-r` and `sweep` take them."""

from __future__ import annotations

import operator
import re
from collections.abc import Iterable

from fastmr.errors import JobError, clipped
from fastmr.job import MAX_REDUCERS

# A sweep holds three numbers for every reducer of every count; this allows 1 to 3,000.
MAX_SWEEP_REDUCERS = 5_000_000


def parse_counts(text: str) -> list[int]:
    """Read reducer counts: numbers and ranges, with an optional step after a colon.

    >>> parse_counts("1-4,8,100-200:50")
    [1, 2, 3, 4, 8, 100, 150, 200]
    """
    counts: list[int] = []
    for piece in text.split(","):
        match = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9})(?::([1-9]\d{0,8}))?)?", piece.strip())
        span = match and range(int(match[1]), int(match[2] or match[1]) + 1, int(match[3] or 1))
        if not span:
            raise JobError(
                f'cannot read the reducer counts "{clipped(text)}"',
                hint="give a count, a list or a range: 10, or 1,2,4,8, or 1-64, or 100-500:50",
            )
        counts += span[: MAX_SWEEP_REDUCERS + 1 - len(counts)]  # More would be refused anyway.
    return counts


def checked_counts(counts: Iterable[int]) -> list[int]:
    """The distinct counts, in rising order."""
    found, total = set[int](), 0
    for count in counts if isinstance(counts, Iterable) else [counts]:
        if not hasattr(count, "__index__") or not 0 <= count <= MAX_REDUCERS:
            raise JobError(f"a reducer count must be from 0 to {MAX_REDUCERS:,}, not {count!r:.40}")
        total += 0 if count in found else count
        found.add(operator.index(count))
        if total > MAX_SWEEP_REDUCERS:
            raise JobError(
                f"a sweep's counts may add up to {MAX_SWEEP_REDUCERS:,} reducers at most",
                "take a shorter range, or a step, as in -r 100-10000:100",
            )
    if not found:
        raise JobError("a sweep needs at least one reducer count")
    return sorted(found)
