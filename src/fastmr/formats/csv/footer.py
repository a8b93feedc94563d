"""Finding where a file's last lines start."""

from __future__ import annotations

from fastmr.formats.csv.layout import Layout
from fastmr.formats.text.blocks import TextFile
from fastmr.storage.files import InputFile

_TAIL_BYTES = 1 << 16


def without_footer(layout: Layout, file: InputFile, encoding: str | None, lines: int) -> Layout:
    """End the data above the last `lines` lines. Those of separators or spaces do not count."""
    blank = bytes([layout.delimiter]) + b" \t\r\n"
    size = _TAIL_BYTES
    while True:
        start, tail = _tail(file, encoding, layout.data_start, size)
        end, found = start + len(tail), 0
        is_all = start == layout.data_start
        for line in reversed(tail.splitlines(keepends=True)[not is_all :]):
            end -= len(line)
            found += bool(line.strip(blank))
            if found == lines:
                break
        if found == lines or is_all:
            length = end - layout.data_start
            is_whole = layout.is_whole or length <= len(layout.head)
            return layout._replace(
                head=layout.head[:length], is_whole=is_whole, data_end=end, footer_lines=found
            )
        size *= 16


def _tail(file: InputFile, encoding: str | None, earliest: int, size: int) -> tuple[int, bytes]:
    """The last `size` bytes, and their offset. A compressed file is read through to find them."""
    start = earliest if file.codec or encoding else max(earliest, file.size - size)
    tail = b""
    with TextFile(file, encoding, 0) as opened:
        for chunk in opened.rest(start):
            start += max(0, len(tail) + len(chunk) - size)
            tail = (tail + chunk[-size:])[-size:]
    return start, tail
