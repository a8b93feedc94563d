"""The row of totals that a spreadsheet leaves under a table. As data, it would double each sum."""

from __future__ import annotations

from contextlib import closing

from fastmr.formats.csv.dialect import Layout
from fastmr.formats.csv.number_style import looks_numeric
from fastmr.formats.text.blocks import Block, TextFile

_LABELS = ("total", "totals", "grand total", "sum")
_LONGEST_ROW = 4096


def holds_totals(file: TextFile, block: Block, layout: Layout) -> bool:
    """Whether the block's last row is one of totals, and the last in the file."""
    if not block.scan.rows:
        return False
    text, (start, end) = memoryview(block.scan.text), block.scan.row_span(block.scan.rows - 1)
    row = _trimmed(text[start:end], layout)
    if b"\n" in row or b"\r" in row or not _is_totals(row, layout) or _trimmed(text[end:], layout):
        return False
    with closing(file.rest(block.offset + len(text))) as rest:
        return not any(_trimmed(chunk, layout) for chunk in rest)


def ends_in_totals(text: memoryview, layout: Layout) -> bool:
    tail = _trimmed(text, layout)
    return _is_totals(tail[max(tail.rfind(b"\n"), tail.rfind(b"\r")) + 1 :], layout)


def _is_totals(line: bytes, layout: Layout) -> bool:
    """Whether it has only such a label, numbers, and at least one empty cell.

    With no empty cell it may well be data; if it is not, its label shows in the result as a key.
    """
    line = line.lower() if len(line) <= _LONGEST_ROW else b""
    if not (b"total" in line or b"sum" in line):
        return False
    import csv

    [cells] = csv.reader([line.decode("utf-8", "replace")], delimiter=chr(layout.delimiter))
    label, *rest = [filled for cell in cells if (filled := cell.strip())]
    return (
        label.rstrip(": ") in _LABELS
        and 0 < len(rest) < len(layout.names) - 1
        and all(map(looks_numeric, rest))
    )


def _trimmed(text: memoryview, layout: Layout) -> bytes:
    """The text, less any separators and spaces at its end."""
    return bytes(text).rstrip(bytes([layout.delimiter]) + b" \t\r\n")
