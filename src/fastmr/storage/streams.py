"""A file's bytes in order: as stored, or decompressed and transcoded in bounded pieces."""

from __future__ import annotations

import codecs
import io
from collections.abc import Iterator
from typing import Any, Protocol

from fastmr.errors import InputError, clipped
from fastmr.storage import Ranges, Writable
from fastmr.storage.codecs import CODECS, DamagedData, Pieces, decompress
from fastmr.thresholds import THRESHOLDS


class Stream(Protocol):
    def readinto(self, buffer: Writable, /) -> int:
        """Fill `buffer`, and return the count: short only at the end."""


def shrank(name: str) -> InputError:
    return InputError(
        f"{name}: became shorter while the job was reading it",
        "run the job again when nothing is writing to the file",
    )


class Stored(io.RawIOBase):
    """The first `size` bytes of a file, all of which must still be there."""

    def __init__(self, ranges: Ranges, name: str, size: int) -> None:
        self.name = name
        self.size = size
        self.position = 0
        self._ranges = ranges

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        self.position = min(max((0, self.position, self.size)[whence] + offset, 0), self.size)
        return self.position

    def readinto(self, buffer: Any, /) -> int:
        view = memoryview(buffer).cast("B")[: self.size - self.position]
        if self._ranges.read_into(view, self.position) < len(view):
            raise shrank(self.name)
        self.position += len(view)
        return len(view)


class Decoded:
    """A stored file behind its codec and its encoding."""

    def __init__(self, stored: Stored, codec: str | None, encoding: str | None) -> None:
        pieces = _decompress(stored, codec) if codec else _read(stored)
        self._pieces = _transcode(pieces, stored.name, encoding) if encoding else pieces
        self._left = memoryview(b"")

    def readinto(self, buffer: Writable, /) -> int:
        view = memoryview(buffer).cast("B")
        filled = 0
        while filled < len(view):
            if not self._left:
                piece = next(self._pieces, None)
                if piece is None:
                    break
                self._left = memoryview(piece)
            count = min(len(self._left), len(view) - filled)
            view[filled : filled + count] = self._left[:count]
            self._left = self._left[count:]
            filled += count
        return filled

    def close(self) -> None:
        self._pieces.close()


def _read(stream: io.RawIOBase) -> Pieces:
    while piece := stream.read(THRESHOLDS.codec_piece_bytes):
        yield piece


def _decompress(stored: Stored, codec: str) -> Pieces:
    try:
        yield from decompress(_read(stored), codec)
    except DamagedData as error:
        raise InputError(
            f"{stored.name}: is truncated, corrupt or not {CODECS[codec].name} data: {error}",
            f"fetch the file again or, if it is not compressed, drop .{codec} from its name",
        ) from None


def _transcode(pieces: Iterator[bytes], name: str, encoding: str) -> Pieces:
    try:
        "".encode(encoding)
    except LookupError:
        raise InputError(
            f'"{clipped(encoding)}" is not a text encoding',
            "use one of Python's names, such as cp1252, latin-1 or utf-16",
        ) from None
    try:
        for text in codecs.iterdecode(pieces, encoding):
            yield text.encode()
    except UnicodeError as error:
        raise InputError(
            f"{name}: is not {encoding} text: {getattr(error, 'reason', error)}",
            "pass the encoding that the file was saved in as --encoding (encoding=)",
        ) from None
