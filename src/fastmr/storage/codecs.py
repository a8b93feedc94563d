"""Decompressing a stream of bytes in pieces of a bounded size."""

from __future__ import annotations

import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from functools import partial
from typing import Any

from fastmr.thresholds import THRESHOLDS
from fastmr.tuples import NamedTuple

Pieces = Generator[bytes, None, None]


class DamagedData(Exception):
    """Compressed data is cut short, corrupt, or not of its codec."""


class Codec(NamedTuple):
    name: str
    unpack: Callable[[Iterator[bytes]], Pieces]  # It raises OSError or EOFError at damage.


def decompress(pieces: Iterable[bytes], suffix: str) -> Pieces:
    try:
        yield from CODECS[suffix].unpack(iter(pieces))
    except (EOFError, OSError) as error:
        raise DamagedData(str(error)) from None


def _deflate(packed: Iterator[bytes], is_gzip: bool = False) -> Pieces:
    from isal import isal_zlib

    new = partial(isal_zlib.decompressobj, isal_zlib.MAX_WBITS + 16 * is_gzip)
    return _members(packed, new, isal_zlib.error)


def _bzip2(packed: Iterator[bytes]) -> Pieces:
    from bz2 import BZ2Decompressor

    return _members(packed, BZ2Decompressor, OSError)


def _xz(packed: Iterator[bytes]) -> Pieces:
    from lzma import LZMADecompressor, LZMAError

    return _members(packed, LZMADecompressor, LZMAError)


def zstd_module() -> Any:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd


def _zstd(packed: Iterator[bytes]) -> Pieces:
    zstd = zstd_module()
    window = zstd.DecompressionParameter.window_log_max  # By default, too small for `zstd --long`.
    new = partial(zstd.ZstdDecompressor, options={window: window.bounds()[1]})
    return _members(packed, new, zstd.ZstdError)


def _hadoop_blocks(codec: str, packed: Iterator[bytes]) -> Pieces:
    from fastmr.storage import block_codecs

    return block_codecs.decompress(packed, codec)


def _members(packed: Iterator[bytes], new_decompressor: Callable[[], Any], damage: Any) -> Pieces:
    """Unpack joined archives as one. `bz2.open` would end in silence at a damaged one."""
    if not (data := next(packed, b"")):
        raise EOFError("it is empty")
    while data:
        decompressor = new_decompressor()
        # ISA-L loses its place in a header that comes in parts.
        if len(data) < THRESHOLDS.codec_piece_bytes // 2:
            data += next(packed, b"")
        while not decompressor.eof:
            try:
                piece = decompressor.decompress(data, THRESHOLDS.codec_piece_bytes)
            except damage as error:
                raise OSError(str(error)) from None
            data = getattr(decompressor, "unconsumed_tail", b"")  # All but zlib keep their own.
            if piece:
                yield piece
            elif not (data or decompressor.eof or (data := next(packed, b""))):
                raise EOFError("it ends too early")
        data = decompressor.unused_data.lstrip(b"\0")  # Tapes and some tools pad with zeros.
        while not data and (more := next(packed, b"")):
            data = more.lstrip(b"\0")


# By the suffix of a file's name.
CODECS = {
    **dict.fromkeys(("gz", "gzip", "bgz"), Codec("gzip", partial(_deflate, is_gzip=True))),
    **dict.fromkeys(("zst", "zstd"), Codec("zstd", _zstd)),
    **dict.fromkeys(("xz", "lzma"), Codec("xz", _xz)),
    "bz2": Codec("bzip2", _bzip2),
    "deflate": Codec("zlib", _deflate),
    "snappy": Codec("Hadoop's Snappy", partial(_hadoop_blocks, "snappy")),
    "lz4": Codec("Hadoop's LZ4", partial(_hadoop_blocks, "lz4")),
}
