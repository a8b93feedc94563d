"""Reading the rows of a CSV from any offset.

A quote opens only at the start of a field, so nothing short of reading from the top says whether
an offset lies inside one. A piece guesses, and notes where it began and ended. If two neighbours
disagree, the job runs again with starts that were found by reading from the top.
"""

from __future__ import annotations

import threading
from collections.abc import Sequence
from functools import partial

from fastmr._core import Feed, Scan
from fastmr.formats.csv.cells import count_missing_words
from fastmr.formats.csv.layout import Layout
from fastmr.formats.csv.table import FileTable, Selection
from fastmr.formats.source import Reader, Rows, Split, Tally, WrongGuess
from fastmr.formats.text.blocks import ANYWHERE, Block, TextFile
from fastmr.formats.text.feed import FileFeed
from fastmr.formats.text.reader import TextReader
from fastmr.thresholds import THRESHOLDS

_GUESS_BYTES = 16 << 10
# Threads that begin a file together wait for the first to settle its layout.
_SETTLING = [threading.Lock() for _ in range(64)]


class CsvReader(TextReader):
    def __init__(self, selection: Selection) -> None:
        self.longest_record = THRESHOLDS.longest_csv_row
        self.fields = selection.fields
        self.encoding = selection.options.encoding
        self.skips_bad_rows = selection.skips_bad_rows
        self._selection = selection
        self._tables: dict[int, FileTable | None] = {}
        self.known_starts: dict[tuple[int, int], int] = {}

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

    def file_feed(self, file: TextFile, piece: Split, tally: Tally) -> Feed | None:
        table = self._table(piece)
        return _RowFeed(self, table, file, piece, tally) if table else None

    def confirm_start(self, piece: Split) -> None:
        layout = self._layout(piece) if piece.start else None
        if layout and (piece.source, piece.start) not in self.known_starts:
            with self.open(piece) as file:
                true_start = _skip_rows(file, layout.data_start, piece.start, layout)
                if true_start != self.first_start(file, piece, layout):
                    raise WrongGuess(piece.source)

    def settled(self, splits: Sequence[Split]) -> Reader:
        import copy

        reader = copy.copy(self)
        reader.known_starts = dict(self.known_starts)
        reached: dict[int, int] = {}
        for split in sorted(splits, key=lambda split: split.start):
            if layout := self._layout(split):
                with self.open(split) as file:
                    for piece in self.pieces(split):
                        start = reached.get(split.source, layout.data_start)
                        start = _skip_rows(file, start, piece.start, layout)
                        reached[split.source] = start
                        reader.known_starts[split.source, piece.start] = start
        return reader

    def _table(self, piece: Split) -> FileTable | None:
        assert piece.file is not None
        if piece.length >= piece.file.size:
            return self._selection.table_of(piece.file)
        with _SETTLING[piece.source % len(_SETTLING)]:
            if piece.source not in self._tables:
                self._tables[piece.source] = self._selection.table_of(piece.file)
        return self._tables[piece.source]

    def _layout(self, piece: Split) -> Layout | None:
        table = self._table(piece)
        return table.layout if table else None

    def first_start(self, file: TextFile, piece: Split, layout: Layout) -> int:
        if piece.start == 0 or piece.start < layout.data_start:
            return layout.data_start
        if piece.start >= layout.data_end:
            return layout.data_end
        if (piece.source, piece.start) in self.known_starts:
            return self.known_starts[piece.source, piece.start]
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


class _RowFeed(FileFeed):
    def __init__(
        self, reader: CsvReader, table: FileTable, file: TextFile, piece: Split, tally: Tally
    ) -> None:
        self._reader = reader
        self._table = table
        self._fields = [
            found for cell in table.cells if (found := cell.natively(blank_is_missing=True))
        ]
        layout = table.layout
        is_native = len(self._fields) == len(table.cells) and not table.labelled
        super().__init__(
            file,
            piece,
            tally,
            layout.scanner,
            self._fields if is_native else None,
            ANYWHERE if reader.known_starts else max(1, layout.data_start),
            data_end=layout.data_end,
            guess_bytes=_GUESS_BYTES,
            doubts_quotes=table.doubts_quotes,
        )

    def bounds_of(self, piece: Split) -> tuple[int, int]:
        if piece.start == 0:
            self._table.count_margins(self.tally)
        first = self._reader.first_start(self.file, piece, self._table.layout)
        return first, self._reader.last_start(piece)

    def read_block(self, block: Block) -> Rows:
        return self._table.rows(self.file, block, self.tally)

    def close(self) -> None:
        if self._reader.can_cut(self.piece):
            self.tally.seams.update(self.seams(self.piece.source))
        count_missing_words(self._table.cells, self._fields, self.tally)
        super().close()


def _fit(scan: Scan) -> tuple[float, int]:
    bad = len(scan.bad_rows)
    return (scan.rows - bad) / max(1, scan.rows + bad), scan.rows


def _skip_rows(file: TextFile, start: int, last_start: int, layout: Layout) -> int:
    """From a row's true start, find that of the first row after `last_start`."""
    for block in file.blocks(start, min(last_start or -1, layout.data_end - 1), layout.scanner):
        start = block.offset + block.scan.consumed
    return start
