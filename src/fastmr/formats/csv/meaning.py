"""What a CSV column holds. Every metric, filter, ordering and mapper asks this one answer.

It comes from the cells and the user's options, and never from what the job does with the column.
"""

import re
from collections.abc import Callable
from typing import Literal

from fastmr import _core
from fastmr._core import Column, Kind, NumberFormat
from fastmr.errors import InputError, clipped
from fastmr.formats.csv.number_style import (
    Evidence,
    NumberStyle,
    evidence_of,
    in_doubt,
    number_format,
    unit_of,
)
from fastmr.formats.csv.options import CsvOptions
from fastmr.records.shape import NUMBER_KINDS
from fastmr.tuples import NamedTuple

ISO = "ISO 8601"
PARSED_MOMENTS = (Kind.DATE, Kind.TIMESTAMP, Kind.INSTANT)  # Text is not read to nanoseconds.

_FEW_WORDS = 3  # So few different words may only stand in for numbers, as "pending" does.
_CELLS_CLASSED = 64
NINES = bytes.maketrans(b"012345678", b"999999999")
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = (
    r"(?i)([a-z]{3,9},? )?(\d{1,4}([-/.])\d\d?\3\d{1,4}(?![.\d])"
    rf"|\d{{1,4}}(st|nd|rd|th)?[-/. ]*{_MONTH}[-/., ]*\d\d|{_MONTH}[-/., ]+\d)"
)
_GROUPED_MONEY = r"[$£₹¥] ?\d+,"  # Nobody writes these with three places after a comma.
_CODE = r"[\W\d]*\d[\W\d]*(?i:[a-z]{1,2}|(?<= )[a-z]+)?"
_SORTS_AS_TEXT = rb"9999[-/.]?[WQ]?9[-/.: 9TZ]*|99:99(:99(\.9+)?)?"


class Meaning(NamedTuple):
    """A "code" is digits that are neither a number nor a date, such as 9:30 or 1.10.2."""

    name: str
    file: str  # The one that showed it.
    type: Literal["text", "number", "date", "code", "empty"]
    style: NumberStyle  # In which it is read, should a job need numbers.
    missing: tuple[str, ...]  # The words that mean missing, unless it is text.
    declared: Kind | None = None  # By the user.
    date_format: str | None = None  # A pattern or ISO. None if the dates are in an unknown one.
    date_kind: Kind = Kind.DATE
    example: str = ""
    is_mixed: bool = False  # Some cells are not of its type.
    has_leading_zeros: bool = False
    is_surely_text: bool = False  # A number among its cells would not change that.
    shape: bytes = b""  # Such as 99:99, if all cells have it and so sort properly as text.
    doubtful: str = ""  # A cell like 1,234 that nothing in the input explains.
    doubts_point: bool = False  # Nothing has shown whether a later 1.234 would be a fraction.
    json_form: Literal["", "string", "literal"] = ""  # How it was written, if in JSON Lines.
    json_objects: tuple[str, ...] = ()  # The names of the objects that it lay in, outermost first.

    def __str__(self) -> str:
        """Such as `number (decimal ",", thousands ".", unit "€")`."""
        details = {"format": self.date_format} if self.type == "date" else {}
        if self.type == "number":
            details = self.style._asdict()
        listed = ", ".join(f'{name} "{value}"' for name, value in details.items() if value)
        return f"{self.type} ({listed})" if listed else self.type

    def blank(self) -> "Meaning":
        """With only what the user said, and nothing that any cell showed."""
        return Meaning(self.name, self.file, "empty", NumberStyle(), self.missing, self.declared)

    def number_format(self, refuses_zeros: bool = False) -> NumberFormat:
        if self.doubtful:
            raise in_doubt(self.doubtful, self.file)
        return number_format(self.style, self.missing, self.doubts_point, refuses_zeros)

    def without_missing(self, cells: Column) -> tuple[Column, int]:
        """The cells with blanks and missing words marked missing, and how many were such words."""
        return number_format(NumberStyle(), self.missing).without_missing(cells)

    def moments(self, cells: Column) -> tuple[Column, list[int]]:
        """The dates or timestamps, and the rows that hold none."""
        from fastmr._tables import parse_moments

        pattern = self.date_format
        if pattern in (ISO, None):  # A time of day must not be dropped unless the user says so.
            pattern = "%Y-%m-%d" if self.date_kind == Kind.DATE and not self.declared else None
        kind = Kind.DATE if self.date_kind == Kind.DATE else Kind.INSTANT
        moments, malformed = parse_moments(cells, kind, pattern.encode() if pattern else None)
        return moments.viewed_as(self.date_kind), malformed

    def order_kind(self) -> Kind:
        """The kind in which its values can be compared."""
        if self.declared is not None:
            return self.declared
        if self.type == "number":
            return Kind.NUMBER
        if self.type == "date" and self.date_format:
            return self.date_kind
        if self.type in ("text", "empty") or self.shape:
            return Kind.TEXT
        raise self.unordered(self.example, self.file)

    def out_of_order(self, cells: Column) -> int:
        """The first row that shows text to be the wrong way to compare the column, or -1."""
        if not self.shape:
            return -1 if self.is_surely_text else _core.first_figure(cells)
        shapes = bytes(cells.packed().values).translate(NINES)
        if not shapes.replace(self.shape, b""):
            return -1
        listed = enumerate(cells.to_list())
        return next((row for row, cell in listed if cell and shape_of(cell) != self.shape), -1)

    def in_order(self, cells: Column) -> Column:
        """Cells that are held as written, as a column of `order_kind` to sort them by."""
        kind, malformed = self.order_kind(), list[int]()
        if kind in NUMBER_KINDS:
            values, malformed, _ = self.number_format().parse(cells, kind)
        elif kind in PARSED_MOMENTS:
            values, malformed = self.moments(self.without_missing(cells)[0])
        else:
            words = self.missing if self.shape else ()
            values, _ = self._replace(missing=words).without_missing(cells)
            malformed = [row] if (row := self.out_of_order(values)) >= 0 else []
        if malformed:
            raise self.unordered(cells[malformed[0]], "")
        return values

    def constant(self, given: object, kind: Kind, operator: str) -> object:
        """A filter's constant, given as text, in this column's terms. Or raise ValueError."""
        if isinstance(given, bool) and self.json_form == "literal" and kind == Kind.TEXT:
            return "true" if given else "false"
        if not isinstance(given, str) or self.declared == Kind.TEXT or not given:
            return given
        if kind in NUMBER_KINDS:
            return given.replace(self.style.unit, "", 1)
        shape, is_ordering = shape_of(given), operator[0] in "<>"
        if self.shape:
            if is_ordering and not self.shape.startswith(shape):
                raise ValueError(given)
            if not shape.startswith(b"9999-99-99"):
                return given
        if self.type != "date" or not any(map(str.isdigit, given)):
            return given
        if shape == b"9999-99" and operator in (">=", "<"):
            given, shape = f"{given}-01", b"9999-99-99"
        is_iso = shape.startswith(b"9999-99-99")
        if self.date_format is None and (is_iso or is_ordering):
            raise self.unordered(self.example, self.file)
        if is_iso or self.date_format == ISO:
            from datetime import datetime

            return datetime.fromisoformat(given)
        if self.date_format is None:
            return given
        moments, malformed = self.moments(Column.of(Kind.TEXT, [given]))
        if malformed:
            raise ValueError(given)
        return moments[0]

    def unordered(self, cell: str, where: str, line: str | None = None) -> InputError:
        name = clipped(self.name)
        held = f'"{clipped(cell)}"'
        if self.example and cell != self.example:
            held = f'both "{clipped(self.example)}" and {held}'
        hint = f"pass --type '{name}:text' (types=) to compare it as text"
        if self.type == "date":
            hint = f"give the dates' form as --date-format (date_format=), such as %d/%m/%Y; {hint}"
        elif self.type != "code":
            hint = f"name the words that mean missing with --na (na=), or {hint}"
        problem = f'column "{name}" holds {held}, so its order is not known'
        return InputError(f"{where}: {problem}" if where else problem, hint, line)


def shape_of(cell: str) -> bytes:
    return cell.encode("utf-8", "surrogateescape").translate(NINES)


def settle(
    blank: Meaning,
    cells: Column,
    options: CsvOptions,
    decimals_nearby: Callable[[], set[str]],
    delimiter: str,
    unit: str | None = None,
) -> Meaning:
    """Fill in a `blank` meaning from a sample of the column's cells.

    `decimals_nearby` gives the marks that other columns or files show, in case these show none.
    """
    cells, _ = blank.without_missing(cells)
    shapes = bytes(cells.packed().values).translate(NINES)
    if b"9" not in shapes and blank.declared is None and (words := {*cells.to_list()} - {None}):
        is_sure = len(words) > _FEW_WORDS
        return blank._replace(type="text", example=min(words), is_surely_text=is_sure)
    evidence = evidence_of(cells, options, unit)
    meaning = _typed(blank, cells, evidence, options.date_format)
    if evidence.decimal or meaning.type in ("text", "date", "code"):
        return meaning._replace(style=_grouped(evidence, evidence.decimal, options))
    nearby = decimals_nearby()
    if (
        not nearby
        and delimiter != ";"
        and evidence.doubtful
        and re.search(_GROUPED_MONEY, evidence.doubtful)
    ):
        nearby = {"."}
    # Where commas separate the fields, a quoted 1,2 is as likely a list as a fraction.
    if len(nearby) == 1 and (nearby == {"."} or delimiter != "," or not evidence.doubtful):
        style = _grouped(evidence, nearby.copy().pop(), options)
        if style.decimal == "," == delimiter:
            style = style._replace(thousands="")
        return meaning._replace(style=style)
    # Without a sign of a decimal comma, such as a semicolon, 1.234 is a fraction.
    doubts_point = delimiter == ";" or "," in nearby
    doubtful = evidence.doubtful if doubts_point or "," in evidence.doubtful else ""
    return meaning._replace(style=evidence.styles[0], doubtful=doubtful, doubts_point=doubts_point)


def _grouped(evidence: Evidence, decimal: str, options: CsvOptions) -> NumberStyle:
    """Once the decimal mark is known, the other mark can only group digits."""
    style = next((s for s in evidence.styles if s.decimal == decimal), evidence.styles[0])
    if style.thousands or options.thousands is not None or style.decimal != decimal:
        return style
    return style._replace(thousands=",."[decimal == ","])


def _typed(blank: Meaning, cells: Column, evidence: Evidence, date_format: str | None) -> Meaning:
    first = bytes(cells.validity or b"\1" * len(cells)).find(1)
    meaning = blank._replace(example=cells[first].strip() if first >= 0 else "")
    if blank.declared in NUMBER_KINDS:
        return meaning._replace(type="number")
    if blank.declared is not None and blank.declared not in PARSED_MOMENTS:
        return meaning._replace(type="text", is_surely_text=True)
    if date_format and _are_dates(cells, date_format, all_numbers=not evidence.unread):
        return _as_dates(meaning, date_format, [])
    if blank.declared is not None:
        return _as_dates(meaning, ISO, [])
    if first < 0:
        return meaning
    if not evidence.unread:
        strict = number_format(evidence.styles[0], refuses_zeros=True)
        zeros = bool(strict.parse(cells, Kind.NUMBER)[1])
        return meaning._replace(type="number", has_leading_zeros=zeros)
    listed = cells.to_list()
    distinct = [cell for cell in dict.fromkeys(listed) if cell]
    others = list(dict.fromkeys(map(listed.__getitem__, evidence.unread)))
    numbers = len(distinct) - len(others)
    classed: dict[str, list[str]] = {"iso": [], "date": [], "code": [], "word": []}
    classes: dict[bytes, str] = {}  # Cells that differ only in their digits are of one class.
    for cell in map(str.strip, others[:_CELLS_CLASSED]):
        if (shape := shape_of(cell)) not in classes:
            classes[shape] = _class_of(cell)
        classed[classes[shape]].append(cell)
    words, share = len(classed["word"]), len(others) / len(others[:_CELLS_CLASSED])
    if words > _FEW_WORDS and 2 * words * share > len(distinct):
        return meaning._replace(type="text", is_surely_text=True)
    usual = max(("iso", "date", "code"), key=lambda name: len(classed[name]))
    if numbers and numbers >= len(classed[usual]) * share:
        example = min(set(distinct).difference(others))
        return meaning._replace(type="number", is_mixed=True, example=example)
    if not classed[usual]:
        return meaning._replace(type="text")
    meaning = meaning._replace(is_mixed=len(classed[usual]) * share < len(distinct) - 0.5)
    meaning = meaning._replace(example=classed[usual][0])
    if usual == "iso":
        return _as_dates(meaning, ISO, classed["iso"])
    shape, *more = set(map(shape_of, distinct))
    shape = shape if not more and re.fullmatch(_SORTS_AS_TEXT, shape) else b""
    return meaning._replace(type="date" if usual == "date" else "code", shape=shape)


def _class_of(cell: str) -> str:
    if not any(map(str.isdigit, cell)):
        return "word"
    if shape_of(cell[:10]) == b"9999-99-99" and cell[10:11] in "Tt ":
        return "iso"
    if re.match(_DATE, cell):
        return "date"
    return "code" if unit_of(cell) or re.fullmatch(_CODE, cell) else "word"


def _are_dates(cells: Column, date_format: str, all_numbers: bool) -> bool:
    from fastmr._tables import parse_moments

    dates, malformed = parse_moments(cells, Kind.DATE, date_format.encode())
    found = len(dates) - bytes(dates.validity or b"").count(0)
    return found > (len(malformed) if all_numbers else 0)


def _as_dates(meaning: Meaning, date_format: str, cells: list[str]) -> Meaning:
    if date_format == ISO:
        has_time = any(len(cell) > 10 for cell in cells)
        has_zone = any(mark in cell[11:] for cell in cells for mark in "+-ZzU")
    else:
        has_time, has_zone = "%H" in date_format or "%I" in date_format, "%z" in date_format
    kind = Kind.INSTANT if has_zone else Kind.TIMESTAMP if has_time else Kind.DATE
    return meaning._replace(
        type="date", date_format=date_format, date_kind=meaning.declared or kind
    )
