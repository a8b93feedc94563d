"""Figures as people type them and read them."""

from __future__ import annotations

import re

from fastmr.errors import JobError, clipped

_MULTIPLES = {"": 1, "k": 10**3, "lakh": 10**5, "m": 10**6, "crore": 10**7, "b": 10**9}
_NUMBER = r"(\d{1,18}(?:\.\d{1,18})?)"
_LOAD = re.compile(rf"(?:(\d{{1,6}})[x*])?{_NUMBER}({'|'.join(_MULTIPLES)})")
_GROUPED_DIGITS = re.compile(r"(\d+[x*])?\d{1,3}(,\d{2,3})*,\d{3}")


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


def paragraph(text: str) -> str:
    import textwrap

    return textwrap.fill(text, 96, break_on_hyphens=False)
