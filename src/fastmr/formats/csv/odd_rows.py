"""Well-formed rows that may not be data: headers that come again, totals and footers.

As data, a row of totals would double each sum, and a header would be a group of its own.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import lru_cache
from typing import TypeAlias

from fastmr import _core
from fastmr._core import Buffer, Column, Kind, Scan
from fastmr.formats.csv.cells import SKIP_HINT, BadCell
from fastmr.formats.csv.layout import TOTAL_LABELS, Layout
from fastmr.formats.csv.number_style import evidence_of, looks_numeric, number_format
from fastmr.formats.csv.options import CsvOptions
from fastmr.formats.text.blocks import ANYWHERE, Block, TextFile
from fastmr.tuples import NamedTuple

_FOOTER = (
    r"(?i)page \d|\(?\d[\d,.]* (rows?|records?)\b|(sources?|notes?) ?:|©|copyright\b|end of \w"
    r"|(report )?(generated|printed|exported|downloaded) (on|at|by|from)\b"
)
_LONGER_LABEL = r"^(sub-?|grand )?totals? | (sub-?)?totals?$"
_ANY_LABEL = r"\b((sub)?tota(l[es]?|al|ux)|sum(me|ma|a)?|gesamt\w*|итого|всего|合计|合計)\b"
_LABEL_PARTS = [part.encode() for part in ("tota", "sum", "gesamt", "того", "сего", "合")]
_LAST_BYTES = 4096
_FOOTER_HINT = (
    "pass the number of lines below the data as --skip-footer (skip_footer=), or 0 if every row "
    f"is data; {SKIP_HINT}"
)
_NAMES_HINT = "if it is data, pass --skip-rows 1 --no-header --names A,B,... (names=)"


class Oddity(NamedTuple):
    problem: str
    hint: str
    may_be_skipped: bool = True


# For well-formed rows: the first cell that holds no value, or why the row may not be data.
BadCells: TypeAlias = dict[int, BadCell | Oddity]

REPEATED_HEADER = Oddity("", "")
_TITLE_ROW = Oddity(
    "this row may be a title, like that above the first header",
    f"give the files one by one, not joined; {SKIP_HINT}",
)
_SUBTOTAL_ROW = Oddity("this row seems to hold totals", _FOOTER_HINT)
_FOOTER_ROW = Oddity("the last row seems to be a footer", _FOOTER_HINT)


def odd_rows(
    file: TextFile, block: Block, layout: Layout, options: CsvOptions, labelled: Sequence[int]
) -> dict[int, Oddity]:
    """`labelled` is the later columns in which to look for the labels of subtotals too."""
    scan, last = block.scan, block.scan.rows - 1
    rows = {row: _oddity(scan, row, False, layout, options) for row in scan.suspects}
    if scan.rows and (last in rows or may_be_footer(_text_of(scan, last), layout)):
        as_last = _oddity(scan, last, True, layout, options)
        if as_last != rows.get(last) and _ends_the_data(file, block, layout):
            rows[last] = as_last
    found = {row: oddity for row, oddity in rows.items() if oddity is not None}
    for position in labelled:
        found = dict.fromkeys(_subtotals(scan, position, layout, options), _SUBTOTAL_ROW) | found
    if layout.lines_above:
        above = [row - 1 for row, oddity in found.items() if row and oddity is REPEATED_HEADER]
        found |= {row: _TITLE_ROW for row in above if _is_title(scan, row, layout)}
    return found


def labelled_columns(layout: Layout, options: CsvOptions) -> list[str]:
    """The columns after the first that label subtotals near the top, as a pivot table's do.

    A scan watches only each row's first cell, so that other files pay nothing for these.
    """
    if options.skip_footer == 0 or b"total" not in layout.head.lower():
        return []
    scan = layout.scanner(Buffer.copy_of(layout.head), 0, ANYWHERE, layout.is_whole)
    later = enumerate(layout.names[1:], 1)
    return [name for i, name in later if next(_subtotals(scan, i, layout, options), -1) >= 0]


def _subtotals(scan: Scan, position: int, layout: Layout, options: CsvOptions) -> Iterator[int]:
    for row, cell in enumerate(scan.field(position).to_list()):
        if "total" in cell.lower():
            cells = layout.cells_of(_text_of(scan, row))[position : len(layout.names)]
            if _as_footer(cells, False, layout, options):
                yield row


def may_be_footer(rows: bytes | memoryview, layout: Layout) -> bool:
    """A quick test of the last line of some rows, which few lines of data pass."""
    delimiter = bytes([layout.delimiter])
    text = bytes(rows[-_LAST_BYTES:]).rstrip(delimiter + b'" \t\r\n')
    line = text[max(text.rfind(b"\n"), text.rfind(b"\r")) + 1 :].lower()
    cells = [cell.strip(b'" ') for cell in line.split(delimiter)]
    filled = len(cells) - cells.count(b"")
    if not cells[0] or filled == 1 < layout.width or any(part in line for part in _LABEL_PARTS):
        return True
    has_blank = filled < len(layout.names)
    starts_with_figures = layout.head[:2].lstrip(b'"')[:1].isdigit()
    return has_blank and starts_with_figures and not cells[0][:1].isdigit()


def _oddity(
    scan: Scan, row: int, is_last: bool, layout: Layout, options: CsvOptions
) -> Oddity | None:
    cells = layout.cells_of(_text_of(scan, row))
    oddity = _as_header(cells, layout)
    if oddity is None and options.skip_footer != 0:
        return _as_footer(cells[: len(layout.names)], is_last, layout, options)
    return oddity


def _is_title(scan: Scan, row: int, layout: Layout) -> bool:
    first, *rest = layout.cells_of(text := _text_of(scan, row))
    return text.strip() in layout.above_data or bool(first and rest and not any(rest))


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
    has_the_names = sorted(map(str.lower, filled)) == sorted(map(str.lower, header))
    if not has_the_names or all(map(looks_numeric, header)):
        return None
    is_in_place = all(a.lower() == b.lower() for a, b in zip(cells, layout.header, strict=False))
    if not is_in_place:
        hint = f"give files with different orders of columns one by one, not joined; {_NAMES_HINT}"
        return Oddity("the header comes again, in another order", hint, False)
    over_figures = (_holds_figures(layout, position) for position, cell in enumerate(cells) if cell)
    if (filled == header and len(header) > 1) or any(over_figures):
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
    label, has_blank = first.lower().rstrip(": "), "" in cells
    has_only_numbers = bool(rest) and all(map(looks_numeric, rest))
    if has_only_numbers and label in TOTAL_LABELS:
        # In the middle of a full row, Total may well be a company, and sum a word.
        is_sure = is_last or (has_blank and label != "sum") or label[:3] in ("sub", "gra")
        return totals if is_sure else None
    if has_only_numbers and has_blank and re.search(_LONGER_LABEL, label):
        return totals
    if not is_last or len(cells) == 1:
        return None
    if not cells[0] and all(map(looks_numeric, [first, *rest])):
        return totals if not any(cells[:2]) or _stands_apart(cells, layout, options) else None
    is_labelled = any(re.search(_ANY_LABEL, cell.lower()) for cell in cells)
    if is_labelled and ((has_blank and has_only_numbers) or _adds_up(cells, layout, options)):
        return totals
    if first != cells[0] or not any(map(str.isalpha, first)):
        return None
    is_words = not looks_numeric(first) and (" " in first or not any(map(str.isdigit, first)))
    has_figures = not rest or any(map(looks_numeric, rest))
    if is_words and has_blank and has_figures and _holds_figures(layout, 0):
        return totals if rest else _FOOTER_ROW  # Words at the foot of a column of ids or dates.
    return _FOOTER_ROW if not rest and re.match(_FOOTER, first) else None


@lru_cache(maxsize=8)
def _holds_figures(layout: Layout, position: int) -> bool:
    """Whether the column's first value is a number or a date."""
    cells = layout.sample().column(position)
    first = next((row for row, cell in enumerate(cells.to_list()) if cell.strip()), -1)
    return first >= 0 and _core.first_figure(cells) == first


def _stands_apart(cells: list[str], layout: Layout, options: CsvOptions) -> bool:
    """Whether a last row with no label holds totals, and is not only missing its first cell."""
    sample = layout.sample()
    if sample.is_whole:
        return _adds_up(cells, layout, options)
    return all(map(str.strip, sample.column(0).to_list()))


def _adds_up(cells: list[str], layout: Layout, options: CsvOptions) -> bool:
    """Whether the last row has the sum of a column or, in a long file, a figure far above it."""
    sample = layout.sample()
    for position in (i for i, cell in enumerate(cells) if i and looks_numeric(cell)):
        column = sample.column(position)
        read = number_format(evidence_of(column, options).styles[0]).parse
        [total] = read(Column.of(Kind.TEXT, [cells[position]]), Kind.NUMBER)[0].to_list()
        values = read(column, Kind.NUMBER)[0].to_list()
        if sample.is_whole and values[-1:] == [total]:
            values.pop()
        above = sum(filter(None, values))
        if total and above and (total == above if sample.is_whole else total >= above > 0):
            return True
    return False
