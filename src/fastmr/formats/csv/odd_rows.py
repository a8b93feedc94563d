"""Well-formed rows that may not be data: headers that come again, totals and footers.

As data, a row of totals would double each sum, and a header would be a group of its own.
"""

from __future__ import annotations

import re
from contextlib import closing
from typing import NamedTuple

from fastmr import _core
from fastmr._core import Kind, Scan
from fastmr.formats.csv.cells import SKIP_HINT
from fastmr.formats.csv.layout import TOTAL_LABELS, Layout
from fastmr.formats.csv.number_style import evidence_of, looks_numeric, number_format
from fastmr.formats.csv.options import CsvOptions
from fastmr.formats.text.blocks import Block, TextFile

_FOOTER = (
    r"(?i)page \d|\(?\d[\d,.]* (rows?|records?)\b|(sources?|notes?) ?:|©|copyright\b|end of \w"
    r"|(report )?(generated|printed|exported|downloaded) (on|at|by|from)\b"
)
_FOOTER_HINT = (
    "pass the number of lines below the data as --skip-footer (skip_footer=), or 0 if every row "
    f"is data; {SKIP_HINT}"
)
_NAMES_HINT = "if it is data, pass --skip-rows 1 --no-header --names A,B,... (names=)"


class Oddity(NamedTuple):
    problem: str
    hint: str
    may_be_skipped: bool = True


REPEATED_HEADER = Oddity("", "")


def odd_rows(
    file: TextFile, block: Block, layout: Layout, options: CsvOptions
) -> dict[int, Oddity]:
    scan, found = block.scan, dict[int, Oddity]()
    suspects, last = scan.suspects, scan.rows - 1
    may_end_oddly = scan.rows > 0 and (
        last in suspects[-1:] or may_be_footer(_text_of(scan, last), layout)
    )
    final = last if may_end_oddly and _ends_the_data(file, block, layout) else -1
    for row in suspects if final < 0 else {*suspects, final}:
        cells = layout.cells_of(_text_of(scan, row))
        oddity = _as_header(cells, layout)
        if oddity is None and options.skip_footer != 0:
            oddity = _as_footer(cells[: len(layout.names)], row == final, layout, options)
        if oddity is not None:
            found[row] = oddity
    return found


def may_be_footer(text: bytes, layout: Layout) -> bool:
    """Whether the last line starts with an empty cell, or has nothing after its first."""
    delimiter = bytes([layout.delimiter])
    text = text.rstrip(delimiter + b'" \t\r\n')
    line = text[max(text.rfind(b"\n"), text.rfind(b"\r")) + 1 :]
    is_alone = delimiter not in line or (line.startswith(b'"') and line.count(b'"') == 1)
    return line.lstrip(b'" ').startswith(delimiter) or (is_alone and layout.width > 1)


def _text_of(scan: Scan, row: int) -> bytes:
    return bytes(memoryview(scan.text)[slice(*scan.row_span(row))])


def _ends_the_data(file: TextFile, block: Block, layout: Layout) -> bool:
    """Whether no more than blank rows lie between the block's last row and the footer."""
    blank = bytes([layout.delimiter]) + b" \t\r\n"
    text, (_, end) = memoryview(block.scan.text), block.scan.row_span(block.scan.rows - 1)
    if bytes(text[end : layout.data_end - block.offset]).strip(blank):
        return False
    at = block.offset + len(text)
    with closing(file.rest(at)) as rest:
        for chunk in rest:
            if bytes(chunk[: max(0, layout.data_end - at)]).strip(blank):
                return False
            at += len(chunk)
    return True


def _as_header(cells: list[str], layout: Layout) -> Oddity | None:
    filled, header = ([cell for cell in row if cell] for row in (cells, layout.header))
    if all(map(looks_numeric, header)) or sorted(map(str.lower, filled)) != sorted(
        map(str.lower, header)
    ):
        return None
    is_in_place = all(a.lower() == b.lower() for a, b in zip(cells, layout.header, strict=False))
    if not is_in_place:
        hint = f"give files with different orders of columns one by one, not joined; {_NAMES_HINT}"
        return Oddity("the header comes again, in another order", hint, False)
    if (filled == header and len(header) > 1) or any(
        _holds_figures(layout, position) for position, cell in enumerate(cells) if cell
    ):
        return REPEATED_HEADER
    if filled != header and len(header) == 1:
        return None
    return Oddity("this row may be the header again", f"{_NAMES_HINT}; {SKIP_HINT}")


def _as_footer(
    cells: list[str], is_last: bool, layout: Layout, options: CsvOptions
) -> Oddity | None:
    missing = {"", "-", *map(str.lower, options.na)}
    first, *rest = [cell for cell in cells if cell.lower() not in missing] or [""]
    totals = Oddity(f"{'the last' if is_last else 'this'} row seems to hold totals", _FOOTER_HINT)
    if not all(map(looks_numeric, rest)):
        return None
    label, has_blank = first.lower().rstrip(": "), "" in cells
    if rest and label in TOTAL_LABELS:
        # In the middle of a full row, Total may well be a company, and sum a word.
        is_sure = is_last or (has_blank and label != "sum") or label[:3] in ("sub", "gra")
        return totals if is_sure else None
    if rest and has_blank and re.search(r"^(sub-?|grand )?totals? | (sub-?)?totals?$", label):
        return totals
    if is_last and not cells[0] and looks_numeric(first):
        return totals if _adds_up(cells, layout, options) else None
    if is_last and not rest and first == cells[0] and len(cells) > 1:
        is_word = any(map(str.isalpha, first)) and " " in first
        if re.match(_FOOTER, first) or (is_word and _holds_figures(layout, 0)):
            return Oddity("the last row seems to be a footer", _FOOTER_HINT)
    return None


def _holds_figures(layout: Layout, position: int) -> bool:
    """Whether the column's first value is a number or a date."""
    cells = layout.sample().column(position)
    first = next((row for row, cell in enumerate(cells.to_list()) if cell.strip()), -1)
    return first >= 0 and _core.first_figure(cells) == first


def _adds_up(cells: list[str], layout: Layout, options: CsvOptions) -> bool:
    """Whether a last row with no label holds totals, and is not only missing its first cell."""
    sample = layout.sample()
    is_sampled = sample.is_whole
    above = sample.size - is_sampled
    is_first_blank = all(map(str.strip, sample.column(0).slice(0, above).to_list()))
    if not is_sampled:
        return is_first_blank or not any(cells[:2])
    if is_first_blank and above and not any(cells[:2]):
        return True
    for position in (position for position, cell in enumerate(cells) if cell and above):
        column = sample.column(position)
        style = evidence_of(column, options).styles[0]
        *values, total = number_format(style).parse(column, Kind.NUMBER)[0].to_list()
        if total and total == sum(filter(None, values)):
            return True
    return False
