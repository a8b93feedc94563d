"""How a column writes its numbers: the decimal mark, the mark between groups, and a unit."""

from __future__ import annotations

from collections import Counter
from functools import lru_cache

from fastmr import _core
from fastmr._core import Column, Kind, NumberFormat
from fastmr.errors import InputError, clipped
from fastmr.formats.csv.options import CsvOptions
from fastmr.tuples import NamedTuple

SPACES = " \u00a0\u202f"  # Spreadsheets group digits with no-break spaces.

_AROUND_A_UNIT = "0123456789.,'+-\u2212()\t" + SPACES
_NO_MARKS = str.maketrans("", "", ".,'" + SPACES)
_CURRENCIES = (
    "AED AUD BRL CAD CHF CNY CZK DKK EUR GBP HKD INR JPY KRW MXN NOK NZD PLN RUB SEK SGD TRY USD "
    "ZAR Rs Rp RM kr Kč zł Ft lei Fr 円 元"
)
_MEASURES = "% ‰ ° °C °F mg g kg t lb lbs oz mm cm m km ft mi ml l ms s min h kB KB MB GB TB kWh"
_CELLS_ASKED_FOR_A_UNIT = 25


class NumberStyle(NamedTuple):
    decimal: str = "."
    thousands: str = ""  # " " stands for any of SPACES.
    unit: str = ""

    def unread(self, cells: Column) -> list[int]:
        """The rows that hold no number in this style.

        >>> NumberStyle(".", ",", "$").unread(Column.of(Kind.TEXT, ["($1,00,000.5)", "12,50"]))
        [1]
        """
        return number_format(self).parse(cells, Kind.NUMBER)[1]


# Plainest first.
_STYLES = [
    NumberStyle(decimal, thousands)
    for thousands in ("", ",", ".", " ", "'")
    for decimal in ".,"
    if decimal != thousands
]


@lru_cache(maxsize=256)
def number_format(
    style: NumberStyle,
    missing: tuple[str, ...] = (),
    doubts_point: bool = False,
    refuses_zeros: bool = False,
) -> NumberFormat:
    return NumberFormat(
        ord(style.decimal),
        ord(style.thousands or "\0"),
        style.unit.encode(),
        [word.encode("utf-8", "surrogateescape") for word in missing],
        dressed=True,
        needs_unit=style.unit in _MEASURES.split(),  # Beside 50%, what would 0.5 be?
        doubts_point=doubts_point,
        refuses_zeros=refuses_zeros,
    )


class Evidence(NamedTuple):
    """What one column's cells show of its style."""

    styles: list[NumberStyle]  # Those that read the most cells, plainest first.
    unread: list[int]  # The rows that the first of them does not read.
    doubtful: str = ""  # A cell like 1.234, which two of them read differently.

    @property
    def decimal(self) -> str:
        """The decimal mark, or "" if the cells leave it open."""
        marks = {style.decimal for style in self.styles}
        return marks.pop() if len(marks) == 1 else ""


def evidence_of(cells: Column, options: CsvOptions, unit: str | None = None) -> Evidence:
    """Weigh the styles that the options leave open. With no `unit`, find one if there is one."""
    styles = styles_for(options.decimal, options.thousands)
    numbers, unread, _ = number_format(styles[0]).parse(cells, Kind.NUMBER)
    if unit is None:
        unit = _usual_unit([cells[row] for row in unread[:_CELLS_ASKED_FOR_A_UNIT]])
    if unit:
        styles = [style._replace(unit=unit) for style in styles]
    if not unread and numbers.kind == Kind.NUMBER and _core.largest_scale(numbers) == 0:
        return Evidence(styles, [])
    if not unread:  # So the only rival is the style in which that mark groups digits.
        mark = styles[0].decimal
        rivals = [style for style in styles if style.thousands == mark and not style.unread(cells)]
        best = [(style, unread) for style in styles if style.decimal == mark or style in rivals]
    else:
        tried = _unread_in_each(styles, cells)
        fewest = min(len(rows) for _, rows in tried)
        best = [(style, rows) for style, rows in tried if len(rows) == fewest]
    first, unread = best[0]
    doubtful = ""
    if rival := next((each for each in best if each[0].decimal != first.decimal), None):
        passed = {*unread, *rival[1]}
        marked = (cell or "" for row, cell in enumerate(cells.to_list()) if row not in passed)
        doubtful = next((cell for cell in marked if _has_mark(cell.replace(unit, ""))), "")
    return Evidence([style for style, _ in best], unread, doubtful)


def _unread_in_each(
    styles: list[NumberStyle], cells: Column
) -> list[tuple[NumberStyle, list[int]]]:
    """Styles that differ only in marks which no cell has read alike, so one of them is tried."""
    text = bytes(cells.packed().values)
    present = {mark for mark in ".,'" if ord(mark) in text}
    if any(space.encode() in text for space in SPACES):
        present.add(" ")
    found: dict[tuple[str, ...], list[int]] = {}
    tried = []
    for style in styles:
        marks = tuple(mark if mark in present else "" for mark in (style.decimal, style.thousands))
        if marks not in found:
            found[marks] = style.unread(cells)
        tried.append((style, found[marks]))
    return tried


def styles_for(decimal: str | None, thousands: str | None) -> list[NumberStyle]:
    if thousands and thousands in SPACES:
        thousands = " "
    styles = [
        s for s in _STYLES if decimal in (None, s.decimal) and thousands in (None, s.thousands)
    ]
    if not styles:
        raise InputError(
            f"numbers cannot have decimal={decimal!r} and thousands={thousands!r}",
            "decimal is a point or a comma; thousands is the other one, a space or an apostrophe",
        )
    return styles


def unit_of(cell: str) -> str:
    """The currency or measure that stands beside a number, or "".

    >>> [unit_of(cell) for cell in ("(US$1,200)", "Rs. 5", "12 kg", "m5", "A12")]
    ['US$', 'Rs.', 'kg', '', '']
    """
    unit = cell.strip(_AROUND_A_UNIT)
    if not unit or len(unit) > 4 or unit == cell.strip():
        return ""
    if unit in _CURRENCIES.split():
        return unit + "." * (f"{unit}." in cell)
    if unit in _MEASURES.split():
        return unit if unit == "%" or cell.rstrip(" )").endswith(unit) else ""
    import unicodedata

    sign = unit.lstrip("ABCDEFGHIJKLMNOPQRSTUVWXYZ")
    return unit if len(sign) == 1 and unicodedata.category(sign) == "Sc" else ""


def looks_numeric(cell: str) -> bool:
    """Whether `cell` is a number in any style, give or take its grouping."""
    digits = cell.replace(unit_of(cell), "").strip(SPACES + "+-\u2212()").translate(_NO_MARKS)
    return digits.isdigit() and digits.isascii()


def in_doubt(cell: str, where: str) -> InputError:
    mark = "," if "," in cell else "."
    return InputError(
        f'{where}: "{clipped(cell)}" may be a whole number with grouped digits, or a fraction',
        f"pass --thousands '{mark}' (thousands=) for the first, or --decimal '{mark}' (decimal=) "
        "for the second",
    )


def _usual_unit(cells: list[str]) -> str:
    units = Counter(filter(None, map(unit_of, cells)))
    return max(units, key=units.__getitem__, default="")


def _has_mark(cell: str) -> bool:
    return "." in cell or "," in cell
