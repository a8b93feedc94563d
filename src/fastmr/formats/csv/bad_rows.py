"""The rows of a CSV block that cannot be read: what is wrong, and whether they may be skipped."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from heapq import merge
from typing import NamedTuple, TypeAlias

from fastmr import _core
from fastmr._core import Column, Kind, Scan
from fastmr.errors import InputError, clipped
from fastmr.formats.csv.dialect import Layout
from fastmr.formats.csv.number_style import NumberStyle, in_doubt
from fastmr.formats.source import Skipped, Tally
from fastmr.formats.text.blocks import Block, TextFile
from fastmr.records.numbers import expected_number
from fastmr.records.shape import Field, Place

_SKIP_HINT = 'or pass --skip-bad-rows (on_bad_rows="skip") to count such rows and go on'
_DATA_HINT = "pass the number of lines above the header, even 0, as --skip-rows (skip_rows=)"
_QUOTE_HINT = (
    "close the quote, and write a quote inside it as \"\"; or pass --quote '' (quote=None) if "
    "quotes are ordinary characters"
)


class BadCell(NamedTuple):
    position: int
    field: Field
    column: Column  # As text.


# For well-formed rows: the first cell that is no number, or None for a row of totals.
BadCells: TypeAlias = dict[int, BadCell | None]


class _BadRow(NamedTuple):
    start: int
    end: int
    problem: str
    hint: str


def set_aside(
    file: TextFile, block: Block, layout: Layout, cells: BadCells, tally: Tally | None
) -> None:
    """Count a block's bad rows in `tally` or, if there is none, raise for the first."""
    scan, misshapen = block.scan, block.scan.bad_rows
    rows = merge(
        (_misshapen(layout, *row) for row in misshapen), _with_bad_cells(scan, layout, cells)
    )
    if tally is None:
        raise _error(file, block, next(iter(rows)))
    for start, end, fields in misshapen:
        if _swallows_rows(bytes(memoryview(scan.text)[start:end]), fields, layout):
            problem = "a quote opens in this row and takes in the rows below it"
            raise _error(file, block, _BadRow(start, end, problem, _QUOTE_HINT))
    skipped = (Skipped(file.place(block, row.start, row.end), row.problem) for row in rows)
    tally.skip(len(misshapen) + len(cells), skipped)


def refuse_doubtful_point(cells: Column, locate: Callable[[int], Place]) -> None:
    """Raise for a number like 1.234, which a decimal-comma locale writes for 1234."""
    numbers, _ = _core.parse_numbers(cells, Kind.NUMBER)
    if numbers.kind == Kind.NUMBER and _core.largest_scale(numbers) < 3:
        return
    for row, cell in enumerate(cells.to_list()):
        if cell.count(".") == 1 and "," not in cell and NumberStyle(",", ".").reads(cell):
            raise in_doubt(cell, locate(row).where)


def not_utf8(file: TextFile, block: Block) -> InputError:
    text, start = bytes(block.scan.text), 0
    try:
        text.decode()
    except UnicodeDecodeError as error:
        start = max(text.rfind(b"\n", 0, error.start), text.rfind(b"\r", 0, error.start)) + 1
    end = start + len(text[start:].splitlines()[0])
    hint = "save it as UTF-8, or pass its encoding as --encoding (encoding=), such as cp1252"
    return _error(file, block, _BadRow(start, end, "is not UTF-8 text", hint))


def _error(file: TextFile, block: Block, row: _BadRow) -> InputError:
    where, line = file.place(block, row.start, min(row.end, row.start + 1000))
    return InputError(f"{where}: {row.problem}", row.hint, line)


def _misshapen(layout: Layout, start: int, end: int, fields: int) -> _BadRow:
    if fields < 0:
        problem = "a quoted field has text after its closing quote, or was left open"
        return _BadRow(start, end, problem, _QUOTE_HINT)
    hint = f"correct the row, {_SKIP_HINT}"
    if fields > layout.width:
        hint = f"put quotes around a value that holds {chr(layout.delimiter)!r}, {hint}"
    expected = f"{layout.width} field{'s' * (layout.width > 1)}"
    return _BadRow(start, end, f"expected {expected}, but found {fields}", hint)


def _with_bad_cells(scan: Scan, layout: Layout, cells: BadCells) -> Iterator[_BadRow]:
    for row, bad in sorted(cells.items()):
        if bad is None:
            hint = f"remove it, {_SKIP_HINT}; if it is data, {_DATA_HINT}"
            yield _BadRow(*scan.row_span(row), "the last row seems to hold totals", hint)
            continue
        position, field, column = bad
        cell, hint = column[row], f"correct the value, {_SKIP_HINT}"
        if any(mark in cell for mark in ".,' ") and any(map(str.isdigit, cell)):
            groups = f"grouped by {chr(layout.thousands)!r}" if layout.thousands else "not grouped"
            hint += (
                f"; this file's decimal mark is taken to be {chr(layout.decimal)!r} and its digits "
                f"{groups}, which --decimal and --thousands change"
            )
        what = f"column {position + 1} ({clipped(field.name)})"
        problem = f'{what} is not {expected_number(field.kind)}: "{clipped(cell)}"'
        yield _BadRow(*scan.row_span(row), problem, hint)


def _swallows_rows(text: bytes, fields: int, layout: Layout) -> bool:
    """Whether a bad row is likely several good ones, behind a quote that was left open."""
    _, *below = text.splitlines()
    return any(fields < 0 or line.count(layout.delimiter) == layout.width - 1 for line in below)
