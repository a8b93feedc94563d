"""Reading the rows of a CSV from any offset.

A quote opens only at the start of a field, so nothing short of reading from the top says whether
an offset lies inside one. A piece guesses, and notes where it began and ended. If two neighbours
disagree, the job runs again with starts that were found by reading from the top.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from fastmr import _core
from fastmr._core import Column, Kind, Scan
from fastmr.formats.csv.bad_rows import (
    BadCell,
    BadCells,
    not_utf8,
    refuse_doubtful_point,
    set_aside,
)
from fastmr.formats.csv.dialect import HEAD_BYTES, CsvOptions, Layout, read_layout
from fastmr.formats.csv.totals import ends_in_totals, holds_totals
from fastmr.formats.plain import as_wanted
from fastmr.formats.source import ColumnRef, Reader, Rows, Split, Tally, Want, WrongGuess
from fastmr.formats.text.blocks import ANYWHERE, Block, TextFile
from fastmr.formats.text.reader import TextReader
from fastmr.records.shape import NUMBER_KINDS, Field, Place

LONGEST_ROW = 32 << 20

_GUESS_BYTES = 16 << 10


class CsvReader(TextReader):
    def __init__(
        self,
        wants: Sequence[Want],
        fields: Sequence[Field],
        options: CsvOptions,
        skip_bad: bool,
        first: Layout | None,
    ) -> None:
        self.fields = tuple(fields)
        self.encoding = options.encoding
        self._wants = wants
        self._options = options
        self.skips_bad_rows = skip_bad
        self._usual = first._replace(sample=[]) if first and _is_plain(first, options) else None
        self._layouts: dict[int, Layout | None] = {}
        self._known_starts: dict[tuple[int, int], int] = {}

    def can_bundle(self, piece: Split) -> bool:
        if self._usual is None or any(want.column is None for want in self._wants):
            return False
        return piece.file is not None and piece.file.name != self._usual.file

    def read_bundle(self, members: Sequence[Split], tally: Tally) -> Rows | None:
        from fastmr.formats.text.bundles import Bundle

        layout = self._usual
        bundle = layout and Bundle.read(members, layout.above_data, layout.scanner)
        if not layout or not bundle or not _is_utf8(bundle.scan):
            return None
        if any(ends_in_totals(text, layout) for text in bundle.texts()):
            return None
        block, locate = Block(bundle.scan, 0), bundle.locator(self)
        columns, malformed = self._columns(block, layout, self._positions(layout), locate)
        if malformed:
            return None
        tally.counters["MAP_INPUT_RECORDS"] += len(members) + bundle.scan.rows  # Headers count.
        return Rows(columns, bundle.scan.rows, locate)

    def read_file(self, piece: Split, tally: Tally, threads: int) -> Iterator[Rows]:
        layout = self._layout(piece)
        if layout is None:
            return
        positions = self._positions(layout)
        if piece.start == 0:
            tally.counters["MAP_INPUT_RECORDS"] += layout.header_records
        with self._open(piece) as file:
            if threads > 1:
                file.decompress_ahead()
            first = following = self._first_start(file, piece, layout)
            for block in file.blocks(first, self.last_start(piece), layout.scanner):
                following = block.offset + block.scan.consumed
                yield self._rows(file, block, layout, positions, tally)
        if self.can_cut(piece):
            tally.seams.add((piece.source, piece.start + piece.length, following))
            if piece.start:
                tally.seams.add((piece.source, piece.start, first))

    def confirm_start(self, piece: Split) -> None:
        layout = self._layout(piece) if piece.start else None
        if layout and (piece.source, piece.start) not in self._known_starts:
            with self._open(piece) as file:
                true_start = _skip_rows(file, layout.data_start, piece.start, layout)
                if true_start != self._first_start(file, piece, layout):
                    raise WrongGuess(piece.source)

    def settled(self, splits: Sequence[Split]) -> Reader:
        reader = copy.copy(self)
        reader._known_starts = dict(self._known_starts)
        reached: dict[int, int] = {}
        for split in sorted(splits, key=lambda split: split.start):
            if layout := self._layout(split):
                with self._open(split) as file:
                    for piece in self.pieces(split):
                        start = reached.get(split.source, layout.data_start)
                        start = _skip_rows(file, start, piece.start, layout)
                        reached[split.source] = start
                        reader._known_starts[split.source, piece.start] = start
        return reader

    def _open(self, piece: Split) -> TextFile:
        assert piece.file is not None
        return TextFile(piece.file, self.encoding, LONGEST_ROW)

    def _layout(self, piece: Split) -> Layout | None:
        assert piece.file is not None
        if piece.source in self._layouts:
            return self._layouts[piece.source]
        named = [
            (w.column, f)
            for w, f in zip(self._wants, self.fields, strict=True)
            if w.column is not None
        ]
        numeric = [column for column, field in named if field.kind in NUMBER_KINDS]
        layout = self._as_in_first_file(piece, numeric) or read_layout(
            piece.file, self._options, [column for column, _ in named], numeric
        )
        if piece.length < piece.file.size:
            self._layouts[piece.source] = layout and layout._replace(sample=[])
        return layout

    def _as_in_first_file(self, piece: Split, numeric: Sequence[ColumnRef]) -> Layout | None:
        """The first file's layout, if it plainly fits: settling one costs as much as 5,000 rows."""
        usual, file = self._usual, piece.file
        if not (usual and file and self.can_cut(piece)) or usual.file == file.name:
            return None
        with self._open(piece) as opened:
            text, final = opened.read(0, HEAD_BYTES[0])
        head = usual.above_data
        if memoryview(text)[: len(head)] != head:
            return None
        scan = usual.scanner(text, len(head), ANYWHERE, final)
        if scan.bad_rows or not (scan.rows or final):
            return None
        for column in numeric:
            if _core.parse_numbers(scan.field(usual.position(column)), Kind.NUMBER)[1]:
                return None
        return usual._replace(file=file.name)

    def _first_start(self, file: TextFile, piece: Split, layout: Layout) -> int:
        if piece.start == 0 or piece.start < layout.data_start:
            return layout.data_start
        if (piece.source, piece.start) in self._known_starts:
            return self._known_starts[piece.source, piece.start]
        partial_line = next(file.blocks(piece.start, piece.start, Scan), None)
        line_start = piece.start + (partial_line.scan.consumed if partial_line else 0)
        text, final = file.read(line_start, _GUESS_BYTES)
        scan = partial(layout.scanner, text)
        outside = scan(0, ANYWHERE, final)
        if not outside.bad_rows and outside.rows:
            return line_start
        rest_of_row = scan(0, 0, final, in_quotes=True).consumed
        inside = scan(rest_of_row, ANYWHERE, final)
        if rest_of_row and _fit(inside) > _fit(outside):
            return line_start + rest_of_row
        return line_start

    def _positions(self, layout: Layout) -> list[int | None]:
        return [None if w.column is None else layout.position(w.column) for w in self._wants]

    def _columns(
        self,
        block: Block,
        layout: Layout,
        positions: Sequence[int | None],
        locate: Callable[[int], Place],
    ) -> tuple[list[Column], BadCells]:
        scan, columns, malformed = block.scan, list[Column](), BadCells()
        for want, field, position in zip(self._wants, self.fields, positions, strict=True):
            if position is None:
                columns.append(scan.offsets(block.offset))
            elif field.kind in NUMBER_KINDS:
                text = scan.field(position)
                if layout.doubts_point:
                    refuse_doubtful_point(text, locate)
                numbers, rows = _core.parse_numbers(
                    text, field.kind, layout.decimal, layout.thousands
                )
                columns.append(numbers)
                for row in rows:
                    malformed.setdefault(row, BadCell(position, field, text))
            else:
                columns.append(as_wanted(scan.field(position, want.use != "text"), field, locate))
        return columns, malformed

    def _rows(
        self,
        file: TextFile,
        block: Block,
        layout: Layout,
        positions: Sequence[int | None],
        tally: Tally,
    ) -> Rows:
        scan, locate = block.scan, file.locator(block)
        if not _is_utf8(scan):
            raise not_utf8(file, block)
        columns, malformed = self._columns(block, layout, positions, locate)
        if self._options.skip_rows is None and holds_totals(file, block, layout):
            malformed[scan.rows - 1] = None
        misshapen = scan.bad_rows
        tally.counters["MAP_INPUT_RECORDS"] += scan.rows + len(misshapen)
        if not malformed and not misshapen:
            return Rows(columns, scan.rows, locate)
        set_aside(file, block, layout, malformed, tally if self.skips_bad_rows else None)
        kept = Column.of(Kind.INDEX, (row for row in range(scan.rows) if row not in malformed))
        return Rows([c.take(kept) for c in columns], len(kept), lambda row: locate(kept[row]))


def _is_plain(layout: Layout, options: CsvOptions) -> bool:
    """Whether another file that starts with the same header can be taken to be laid out alike."""
    head = layout.above_data
    return (
        options == CsvOptions()
        and layout.header_records == 1
        and layout.width == len(layout.names)
        and layout.delimiter != ord(";")  # Each file settles what 1.234 means,
        and bytes([layout.delimiter, ord(" ")]) not in head  # and whether it is padded.
        and head.endswith(b"\n")
    )


def _is_utf8(scan: Scan) -> bool:
    return scan.is_ascii or _core.is_utf8(scan.text, 0, scan.consumed)


def _fit(scan: Scan) -> tuple[float, int]:
    bad = len(scan.bad_rows)
    return (scan.rows - bad) / max(1, scan.rows + bad), scan.rows


def _skip_rows(file: TextFile, start: int, last_start: int, layout: Layout) -> int:
    """From a row's true start, find that of the first row after `last_start`."""
    for block in file.blocks(start, last_start or -1, layout.scanner):
        start = block.offset + block.scan.consumed
    return start
