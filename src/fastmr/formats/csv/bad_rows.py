"""The rows of a CSV block that cannot be read: what is wrong, and whether they may be skipped."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TypeAlias

from fastmr._core import Scan
from fastmr.errors import InputError
from fastmr.formats.csv.cells import SKIP_HINT, BadCell
from fastmr.formats.csv.layout import BAD_QUOTE, COMMENT, Layout
from fastmr.formats.csv.odd_rows import BadCells
from fastmr.formats.source import Skipped, Tally
from fastmr.formats.text.blocks import Block, TextFile
from fastmr.tuples import NamedTuple

_NO_QUOTES_HINT = "pass --quote '' (quote=None) if quotes are ordinary characters"
_QUOTE_HINT = f'close the quote, and write a quote inside it as ""; or {_NO_QUOTES_HINT}'
_ESCAPE_HINT = "pass --escape '\\' (escape=) if the file writes a quote or a separator after one"


Misshapen: TypeAlias = list[tuple[int, int, int]]  # Start, end and field count.


class _BadRow(NamedTuple):
    start: int
    end: int
    problem: str
    hint: str


def set_aside(
    file: TextFile,
    block: Block,
    layout: Layout,
    misshapen: Misshapen,
    cells: BadCells,
    tally: Tally | None,
) -> None:
    """Count a block's bad rows in `tally` or, if there is none, raise for the first."""
    from heapq import merge

    scan, locate = block.scan, file.locator(block)
    for row, bad in sorted(cells.items())[: None if tally else 1]:
        if isinstance(bad, BadCell):
            bad.reader.refuse_doubt(bad.column[row], partial(locate, row))
        elif not bad.may_be_skipped:
            raise _error(file, block, _BadRow(*scan.row_span(row), bad.problem, bad.hint))
    rows = merge(
        (_misshapen(scan, layout, *row) for row in misshapen), _with_bad_cells(scan, cells)
    )
    if tally is None:
        raise _error(file, block, next(iter(rows)))
    for start, end, fields in misshapen:
        if _swallows_rows(_text(scan, start, end), fields, layout):
            problem = "a quote opens in this row and takes in the rows below it"
            raise _error(file, block, _BadRow(start, end, problem, _QUOTE_HINT))
    skipped = (Skipped(file.place(block, row.start, row.end), row.problem) for row in rows)
    tally.skip(len(misshapen) + len(cells), skipped)


def joined_by_quotes(scan: Scan, layout: Layout) -> tuple[int, int] | None:
    """The span of a row each of whose lines would be a whole row, were quotes ordinary."""
    text = _text(scan, 0, scan.consumed).rstrip()
    if layout.width == 1 or text.count(b"\n" if b"\n" in text else b"\r") < scan.rows:
        return None
    for start, end in map(scan.row_span, range(scan.rows)):
        lines = text[start:end].splitlines()
        if len(lines) > 1 and all(ln.count(layout.delimiter) == layout.width - 1 for ln in lines):
            return start, end
    return None


def stray_quotes(file: TextFile, block: Block, start: int, end: int) -> InputError:
    problem = "a quote joins this line and the next ones, though each would be a whole row"
    hint = f"{_NO_QUOTES_HINT}, or --quote '\"' if they do enclose fields"
    return _error(file, block, _BadRow(start, end, problem, hint))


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


def _text(scan: Scan, start: int, end: int) -> bytes:
    return bytes(memoryview(scan.text)[start:end])


def _misshapen(scan: Scan, layout: Layout, start: int, end: int, fields: int) -> _BadRow:
    if fields == COMMENT:
        problem = "this line starts with #, as the comment at the top of the file does"
        hint = "pass --comment '#' (comment=) if such lines are comments, or --comment '' if not"
        return _BadRow(start, end, problem, hint)
    text = _text(scan, start, end)
    escaped = (bytes([ord("\\"), mark]) for mark in (layout.delimiter, max(layout.quote, 0)))
    hints = [_ESCAPE_HINT] if layout.escape < 0 and any(pair in text for pair in escaped) else []
    if fields == BAD_QUOTE:
        problem = "a quoted field has text after its closing quote, or was left open"
        return _BadRow(start, end, problem, "; or ".join([*hints, _QUOTE_HINT]))
    if text.startswith(b"#"):
        hints.append("pass --comment '#' (comment=) if such lines are comments")
    elif fields < layout.width:
        hints.append("pass --skip-footer N (skip_footer=) if the last N lines are not data")
    elif fields == layout.width + 1 and not layout.sample().size:
        hints.append(
            "if each row starts with a name that has no heading, as R writes them, name all the "
            "columns with --header --names row,A,B,..."
        )
    if fields > layout.width:
        hints.append(f"put quotes around a value that holds {chr(layout.delimiter)!r}")
    hint = f"{'; or '.join(['correct the row', *hints])}; {SKIP_HINT}"
    expected = f"{layout.width} field{'s' * (layout.width > 1)}"
    return _BadRow(start, end, f"expected {expected}, but found {fields}", hint)


def _with_bad_cells(scan: Scan, cells: BadCells) -> Iterator[_BadRow]:
    for row, bad in sorted(cells.items()):
        fault = bad.reader.complaint(bad.column[row]) if isinstance(bad, BadCell) else bad[:2]
        yield _BadRow(*scan.row_span(row), *fault)


def _swallows_rows(text: bytes, fields: int, layout: Layout) -> bool:
    """Whether a bad row is likely several good ones, behind a quote that was left open."""
    _, *below = text.splitlines()
    return any(fields < 0 or line.count(layout.delimiter) == layout.width - 1 for line in below)
