"""Reading a text file as scans of whole records, from any offset."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from typing import Self

from fastmr import storage
from fastmr._core import Blocks, Buffer, Scan
from fastmr.errors import InputError
from fastmr.records.shape import Place
from fastmr.sizes import size_text
from fastmr.storage.files import InputFile, open_stream
from fastmr.storage.streams import Stream, shrank
from fastmr.threads import read_ahead
from fastmr.thresholds import THRESHOLDS
from fastmr.tuples import NamedTuple

CACHED_BLOCK_BYTES = (64 << 10) - 1024  # Of blocks that Python does not see.
ANYWHERE = 1 << 62

_REMOTE_BLOCK_BYTES = 8 << 20
_STREAM_BYTES = 1 << 20

ScanBlock = Callable[[Buffer, int, int, bool], Scan]


class Block(NamedTuple):
    scan: Scan
    offset: int  # In the file, of the scan's text.


class TextFile:
    """A plain file can be read in any order; a compressed or transcoded one only forwards."""

    def __init__(self, file: InputFile, encoding: str | None, longest_record: int) -> None:
        self.file = file
        self.encoding = encoding
        self.longest_record = longest_record
        self.descriptor = -1  # Of a file that native code can read.
        self._is_stream = bool(file.codec or encoding)
        self._held = ExitStack()
        self._lines = _LineCounter(file, encoding)
        self._chunks: Iterator[memoryview] | None = None
        self._unread = memoryview(b"")
        self._last, self._last_offset = Buffer(), 0  # Not a view: a scan may move its bytes.

    def __enter__(self) -> Self:
        if self._is_stream:
            self._stream = self._held.enter_context(open_stream(self.file, self.encoding))
        else:
            self._ranges = self._held.enter_context(self.file.open_ranges())
            self.descriptor = getattr(self._ranges, "descriptor", -1)
        return self

    def __exit__(self, *exception: object) -> None:
        self._last, self._unread = Buffer(), memoryview(b"")
        self._lines.close()
        self._held.close()

    def decompress_ahead(self) -> None:
        if self._is_stream:
            self._chunks = self._held.enter_context(closing(read_ahead(_chunks(self._stream))))

    def read(self, offset: int, size: int) -> tuple[Buffer, bool]:
        """Up to `size` bytes, and whether the file ends with them."""
        if self._is_stream:
            return self._read_on(offset, size)
        text = Buffer(max(0, min(size, self.file.size - offset)))
        if self._ranges.read_into(memoryview(text), offset) < text.size:
            raise shrank(self.file.name)
        return text, offset + text.size >= self.file.size

    def _read_on(self, offset: int, size: int) -> tuple[Buffer, bool]:
        kept = memoryview(self._last)[offset - self._last_offset :]
        if offset > self._last_offset + len(self._last):
            self._read_on(self._last_offset, offset - self._last_offset)
        text = Buffer(max(size, len(kept) + 1))
        view = memoryview(text)
        view[: len(kept)] = kept
        filled = len(kept) + self._fill(view[len(kept) :])
        text.size, self._last, self._last_offset = filled, text, offset
        return text, filled < len(view)

    def _fill(self, view: memoryview) -> int:
        if self._chunks is None:
            return self._stream.readinto(view)
        filled = 0
        while filled < len(view) and (chunk := self._unread or next(self._chunks, self._unread)):
            count = min(len(chunk), len(view) - filled)
            view[filled : filled + count], self._unread = chunk[:count], chunk[count:]
            filled += count
        return filled

    @property
    def block_bytes(self) -> tuple[int, int]:
        """How much to read at once: for native code alone, and for Python."""
        if storage.is_url(self.file.path):
            return _REMOTE_BLOCK_BYTES, _REMOTE_BLOCK_BYTES
        # Touching fresh memory would cost a small file more than reading it.
        full = THRESHOLDS.text_block_bytes
        usual = full if self.file.size >= 16 * full else max(full // 4, 1)
        return usual if self._is_stream else min(usual, CACHED_BLOCK_BYTES), usual

    def blocks(self, offset: int, last_start: int, scan_block: ScanBlock) -> Iterator[Block]:
        """The records that begin from `offset` up to and including `last_start`."""
        return map(Block._make, Blocks(self, scan_block).seek(offset, last_start))

    def rest(self, offset: int) -> Generator[memoryview, None, None]:
        """The bytes from `offset` on, without disturbing `blocks`."""
        if not self._is_stream:
            for at in range(offset, self.file.size, _STREAM_BYTES):
                yield memoryview(self.read(at, _STREAM_BYTES)[0])
            return
        with open_stream(self.file, self.encoding) as stream:
            for chunk in _chunks(stream):
                yield chunk[offset:]
                offset = max(0, offset - len(chunk))

    def unfinished(self, scanned: tuple[Scan, int], final: bool) -> InputError:
        """For a block in which not even one record ends."""
        block, by = Block(*scanned), "before the end of the file"
        if not (final and block.scan.ends_in_quotes):
            by = f"within {size_text(self.longest_record)}, the limit for a record"
        where, line = self.place(block, 0, 300)
        if block.scan.ends_in_quotes:
            return InputError(
                f"{where}: a quote opens in this row and does not close {by}",
                "close it, or pass --quote '' (quote=None) if quotes are ordinary characters; or "
                "--escape '\\' (escape=) if a backslash comes before quotes that are text",
                line,
            )
        return InputError(
            f"{where}: this line does not end {by}", "check that the file is lines of text", line
        )

    def place(self, block: Block, start: int, end: int) -> Place:
        """Of the record that lies from `start` to `end` in a block's text."""
        text = memoryview(block.scan.text)
        line = self._lines.number_at(block.offset, block.scan.text, start)
        record = bytes(text[start:end]).decode("utf-8", "surrogateescape")
        return Place(f"{self.file.name}:{line}", record.rstrip("\r\n"))

    def locator(self, block: Block) -> Callable[[int], Place]:
        return lambda row: self.place(block, *block.scan.row_span(row))


class _LineCounter:
    """Lines are counted only when one must be named, by reading the file again.

    It remembers the last block, so naming many lines in order costs one pass over the file.
    """

    def __init__(self, file: InputFile, encoding: str | None) -> None:
        self._source = (file, encoding)
        self._counts: Generator[int, int, None] | None = None
        self._offset = self._first_line = -1
        self._starts: Sequence[int] = ()

    def number_at(self, offset: int, text: Buffer, at: int) -> int:
        """The line, from 1, that starts at `at` in `text`, which lies at `offset` in the file."""
        from bisect import bisect_left

        if self._counts is None or offset < self._offset:
            self._counts = self._count_up_to()
            next(self._counts)
        if offset != self._offset:
            self._offset, self._first_line = offset, self._counts.send(offset)
            self._starts = Scan(Buffer.copy_of(text), 0, ANYWHERE, True).offsets(0).values
        return self._first_line + bisect_left(self._starts, at)

    def _count_up_to(self) -> Generator[int, int, None]:
        """Is sent rising offsets, and yields the number of the line at each."""
        line, reached, after_return = 1, 0, False
        with open_stream(*self._source) as stream:
            while True:
                offset = yield line
                while reached < offset:
                    text = bytearray(min(offset - reached, _STREAM_BYTES))
                    stream.readinto(text)
                    line += text.count(b"\n") - (after_return and text.startswith(b"\n"))
                    if b"\r" in text:
                        line += text.count(b"\r") - text.count(b"\r\n")
                    reached, after_return = reached + len(text), text.endswith(b"\r")

    def close(self) -> None:
        self._counts, self._offset = None, -1


def _chunks(stream: Stream) -> Iterator[memoryview]:
    while count := stream.readinto(chunk := memoryview(Buffer(_STREAM_BYTES - 64))):
        yield chunk[:count]
