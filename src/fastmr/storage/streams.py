"""A file's bytes in order: as stored, or decompressed and transcoded in bounded pieces."""

from __future__ import annotations

import codecs
import io
from collections.abc import Callable, Generator, Iterator
from typing import Any, Protocol

from fastmr.errors import InputError, clipped
from fastmr.storage import Ranges, Writable

CODECS = {"gz": "gzip", "bz2": "bzip2", "deflate": "zlib", "zst": "zstd"}

_PIECE_BYTES = 1 << 17

_Pieces = Generator[bytes, None, None]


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


def _read(stream: io.RawIOBase) -> _Pieces:
    while piece := stream.read(_PIECE_BYTES):
        yield piece


def _decompress(stored: Stored, codec: str) -> _Pieces:
    from isal import isal_zlib

    try:
        if not stored.size:
            raise EOFError("it is empty")
        if codec == "zst":
            import pyarrow as pa

            with pa.CompressedInputStream(stored, "zstd") as stream:
                yield from _read(stream)
        elif codec == "bz2":
            from bz2 import BZ2Decompressor

            yield from _members(_read(stored), BZ2Decompressor)
        else:
            window_bits = isal_zlib.MAX_WBITS + (16 if codec == "gz" else 0)
            yield from _members(_read(stored), lambda: isal_zlib.decompressobj(window_bits))
    except (EOFError, OSError, isal_zlib.error) as error:  # type: ignore[misc]  # A faulty stub.
        raise InputError(
            f"{stored.name}: is truncated, corrupt or not {CODECS[codec]} data: {error}",
            f"fetch the file again or, if it is not compressed, drop .{codec} from its name",
        ) from None


def _members(packed: Iterator[bytes], new_decompressor: Callable[[], Any]) -> _Pieces:
    """Unpack joined archives as one. `bz2.open` would end in silence at a damaged one."""
    data = next(packed)
    while data:
        decompressor = new_decompressor()
        if len(data) < _PIECE_BYTES // 2:  # ISA-L loses its place in a header that comes in parts.
            data += next(packed, b"")
        while not decompressor.eof:
            piece = decompressor.decompress(data, _PIECE_BYTES)
            data = getattr(decompressor, "unconsumed_tail", b"")  # bz2 keeps its own.
            if piece:
                yield piece
            elif not (data or decompressor.eof or (data := next(packed, b""))):
                raise EOFError("it ends too early")
        data = decompressor.unused_data.lstrip(b"\0")  # Tapes and some tools pad with zeros.
        while not data and (more := next(packed, b"")):
            data = more.lstrip(b"\0")


def _transcode(pieces: Iterator[bytes], name: str, encoding: str) -> _Pieces:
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
