"""Figures as people type them and read them."""

from __future__ import annotations

import operator
import re
from collections.abc import Iterable

from fastmr.errors import JobError, clipped
from fastmr.job import MAX_REDUCERS

# A sweep holds three numbers for every reducer of every count; this allows 1 to 3,000.
MAX_SWEEP_REDUCERS = 5_000_000

_MULTIPLES = {"": 1, "k": 10**3, "lakh": 10**5, "m": 10**6, "crore": 10**7, "b": 10**9}
_NUMBER = r"(\d{1,18}(?:\.\d{1,18})?)"
_LOAD = re.compile(rf"(?:(\d{{1,6}})[x*])?{_NUMBER}({'|'.join(_MULTIPLES)})")
_GROUPED_DIGITS = re.compile(r"(\d+[x*])?\d{1,3}(,\d{2,3})*,\d{3}")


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


def parse_loads(words: list[str]) -> list[int]:
    """Read each reducer's record count.

    If spaces separate the loads, commas may group digits. Otherwise commas separate the loads.

    >>> parse_loads(["2x2lakh", "9,00,00,000"]), parse_loads(["100,200,1.5k"])
    ([200000, 200000, 90000000], [100, 200, 1500])
    """
    spaced = [word.strip(",") for word in " ".join(words).lower().split()]
    loads: list[int] = []
    for word in spaced:
        grouped = len(spaced) > 1 and _GROUPED_DIGITS.fullmatch(word)
        for piece in [word.replace(",", "")] if grouped else word.split(","):
            match = _LOAD.fullmatch(piece)
            if not match or re.match(r"0\d", match[2]):
                raise JobError(
                    f'cannot read the load "{clipped(word)}"',
                    hint="separate loads with spaces: 200000 1,500,000 2.5m 49x2lakh 9crore",
                )
            loads += [round(float(match[2]) * _MULTIPLES[match[3]])] * int(match[1] or 1)
    return loads


def rounded(number: float) -> str:
    """
    >>> rounded(450.0), rounded(1.33), rounded(2.0), rounded(0.0123)
    ('450', '1.3', '2', '0.012')
    """
    return f"{number:,.0f}" if number >= 10 else f"{number:.2g}"


def seconds_text(seconds: float) -> str:
    return f"{seconds:,.2f} s" if seconds >= 1 else f"{rounded(seconds * 1000)} ms"


def times(ratio: float) -> str:
    return f"{ratio:,.0f}x" if ratio >= 100 else f"{ratio:.{1 if ratio >= 10 else 2}f}x"


def share(part: float, whole: float) -> str:
    return f"{100 * part / (whole or 1):.3g}%" if part * 10_000 >= whole else "<0.01%"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def paragraph(text: str) -> str:
    import textwrap

    return textwrap.fill(text, 96, break_on_hyphens=False)
