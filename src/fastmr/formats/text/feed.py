"""The Python side of the native feed of lines and CSV rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from fastmr._core import FieldReader, Scan, TextFeed
from fastmr.formats.source import Rows, Split, Tally
from fastmr.formats.text.blocks import Block, ScanBlock, TextFile
from fastmr.records.shape import Place


class FileFeed(TextFeed):
    """Reads any of a file's pieces. A format says what to do where the native code cannot tell."""

    def __init__(
        self,
        file: TextFile,
        piece: Split,
        tally: Tally,
        scanner: ScanBlock,
        readers: Sequence[FieldReader] | None,
        plain_from: int,
        **options: Any,
    ) -> None:
        """The arguments from `scanner` on are those of TextFeed."""
        self.file = file
        self.piece = piece
        self.tally = tally
        super().__init__(file, scanner, readers, plain_from, **options)

    def bounds_of(self, piece: Split) -> tuple[int, int]:
        """Where the piece's first record begins, and the highest offset at which its last may."""
        raise NotImplementedError

    def read_block(self, block: Block) -> Rows:
        """For a block that is not clean. It counts MAP_INPUT_RECORDS, too."""
        raise NotImplementedError

    def bounds(self, start: int, length: int) -> tuple[int, int]:
        return self.bounds_of(self.piece._replace(start=start, length=length))

    def rows_of(self, scanned: tuple[Scan, int]) -> Rows:
        return self.read_block(Block(*scanned))

    def locator_for(self, scanned: tuple[Scan, int]) -> Callable[[int], Place]:
        return self.file.locator(Block(*scanned))

    def close(self) -> None:
        self.tally.counters["MAP_INPUT_RECORDS"] += self.rows_read
        self.file.__exit__()
