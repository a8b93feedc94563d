"""Which marks a file's numbers use for the decimal point and between groups of digits."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from fastmr.errors import InputError, clipped

SPACES = " \u00a0\u202f"  # Spreadsheets group digits with no-break spaces.


class NumberStyle(NamedTuple):
    decimal: str
    thousands: str  # "" for none; " " stands for any of SPACES.

    def reads(self, cell: str) -> bool:
        """Whether `cell` is a number in this style.

        >>> NumberStyle(".", ",").reads("1,00,000.5"), NumberStyle(".", ",").reads("12,50")
        (True, False)
        """
        return _is_digits(cell.replace(self.decimal, "", 1)) or bool(_grammar(self).fullmatch(cell))


# Plainest first.
STYLES = [
    NumberStyle(decimal, thousands)
    for thousands in ("", ",", ".", " ", "'")
    for decimal in ".,"
    if decimal != thousands
]


def looks_numeric(cell: str) -> bool:
    """Whether `cell` is a number in any style, give or take its grouping."""
    return _is_digits(cell.strip(SPACES + "+-").translate(_NO_MARKS))


_NO_MARKS = str.maketrans("", "", ".,'" + SPACES)


def settle_style(
    cells: Sequence[str], decimal: str | None, thousands: str | None, delimiter: str, file: str
) -> NumberStyle:
    """The style that reads most of `cells`, among those that the user's options leave open."""
    if thousands and thousands in SPACES:
        thousands = " "
    styles = [
        s for s in STYLES if decimal in (None, s.decimal) and thousands in (None, s.thousands)
    ]
    if not styles:
        raise InputError(
            f"numbers cannot have decimal={decimal!r} and thousands={thousands!r}",
            "decimal is a point or a comma; thousands is the other one, a space or an apostrophe",
        )
    marked = [cell for cell in cells if cell and not cell.isdigit()]
    # Only in a file with semicolons, the mark of a decimal-comma locale, is 1.234 in doubt.
    trusts_point = delimiter != ";" and styles[0] == STYLES[0]
    if not marked or (trusts_point and all(map(styles[0].reads, marked))):
        return styles[0]
    scores = [sum(map(style.reads, marked)) for style in styles]
    best, *rivals = [s for s, score in zip(styles, scores, strict=True) if score == max(scores)]
    if best == STYLES[0] and trusts_point:
        return best
    for rival in (rival for rival in rivals if rival.decimal != best.decimal):
        for cell in marked:
            if ("," in cell or "." in cell) and best.reads(cell) and rival.reads(cell):
                raise in_doubt(cell, file)
    return best


def in_doubt(cell: str, where: str) -> InputError:
    mark = "," if "," in cell else "."
    return InputError(
        f'{where}: "{clipped(cell)}" may be a whole number with grouped digits, or a fraction',
        f"pass --thousands '{mark}' (thousands=) for the first, or --decimal '{mark}' (decimal=) "
        "for the second",
    )


def _is_digits(text: str) -> bool:
    return text.isdigit() and text.isascii()


@cache
def _grammar(style: NumberStyle) -> re.Pattern[str]:
    point = re.escape(style.decimal)
    whole = r"\d+"
    if style.thousands:
        gap = f"[{SPACES if style.thousands == ' ' else style.thousands}]"
        whole += rf"|[1-9]\d?\d?(?:{gap}\d\d\d)+|[1-9]\d?(?:{gap}\d\d)+{gap}\d\d\d"
    number = rf"(?:(?:{whole})(?:{point}\d*)?|{point}\d+)(?:[eE][+-]?\d+)?"
    return re.compile(rf"[ \t]*[+-]?{number}[ \t]*", re.ASCII)
