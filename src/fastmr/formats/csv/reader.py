"""Reading the rows of a CSV from any offset.

A quote opens only at the start of a field, so nothing short of reading from the top says whether
an offset lies inside one. A piece guesses, and notes where it began and ended. If two neighbours
disagree, the job runs again with starts that were found by reading from the top.
"""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence
from functools import partial

from fastmr._core import Scan
from fastmr.formats.csv.layout import Layout
from fastmr.formats.csv.survey import LONGEST_ROW
from fastmr.formats.csv.table import FileTable, Selection
from fastmr.formats.source import Reader, Rows, Split, Tally, WrongGuess
from fastmr.formats.text.blocks import ANYWHERE, Block, TextFile
from fastmr.formats.text.reader import TextReader

_GUESS_BYTES = 16 << 10


class CsvReader(TextReader):
    def __init__(self, selection: Selection) -> None:
        self.fields = selection.fields
        self.encoding = selection.options.encoding
        self.skips_bad_rows = selection.skips_bad_rows
        self._selection = selection
        self._tables: dict[int, FileTable | None] = {}
        self._known_starts: dict[tuple[int, int], int] = {}

    def can_bundle(self, piece: Split) -> bool:
        usual = self._selection.usual
        return usual is not None and piece.file is not None and piece.file.name != usual.layout.file

    def read_bundle(self, members: Sequence[Split], tally: Tally) -> Rows | None:
        from fastmr.formats.text.bundles import Bundle

        table = self._selection.usual
        bundle = table and Bundle.read(members, table.layout.above_data, table.layout.scanner)
        if not table or not bundle:
            return None
        return table.bundled_rows(
            Block(bundle.scan, 0), bundle.texts(), bundle.locator(self), tally
        )

    def read_file(self, piece: Split, tally: Tally, threads: int) -> Iterator[Rows]:
        table = self._table(piece)
        if table is None:
            return
        layout = table.layout
        if piece.start == 0:
            table.count_margins(tally)
        with self._open(piece) as file:
            if threads > 1:
                file.decompress_ahead()
            first = following = self._first_start(file, piece, layout)
            last_start = min(self.last_start(piece), layout.data_end - 1)
            for block in file.blocks(first, last_start, layout.scanner):
                following = block.offset + block.scan.consumed
                yield table.rows(file, block, tally)
        if self.can_cut(piece):
            end = layout.data_end
            tally.seams.add((piece.source, piece.start + piece.length, min(following, end)))
            if piece.start:
                tally.seams.add((piece.source, piece.start, min(first, end)))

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

    def _table(self, piece: Split) -> FileTable | None:
        assert piece.file is not None
        if piece.source in self._tables:
            return self._tables[piece.source]
        table = self._selection.table_of(piece.file)
        if piece.length < piece.file.size:
            self._tables[piece.source] = table
        return table

    def _layout(self, piece: Split) -> Layout | None:
        table = self._table(piece)
        return table.layout if table else None

    def _first_start(self, file: TextFile, piece: Split, layout: Layout) -> int:
        if piece.start == 0 or piece.start < layout.data_start:
            return layout.data_start
        if piece.start >= layout.data_end:
            return layout.data_end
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


def _fit(scan: Scan) -> tuple[float, int]:
    bad = len(scan.bad_rows)
    return (scan.rows - bad) / max(1, scan.rows + bad), scan.rows


def _skip_rows(file: TextFile, start: int, last_start: int, layout: Layout) -> int:
    """From a row's true start, find that of the first row after `last_start`."""
    for block in file.blocks(start, min(last_start or -1, layout.data_end - 1), layout.scanner):
        start = block.offset + block.scan.consumed
    return start
