"""Compressing output with the codec that a job's properties name."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from fastmr.conf import Conf
from fastmr.errors import JobError, clipped

COMPRESS = "mapreduce.output.fileoutputformat.compress"
# The suffix of the files that each of Hadoop's classes writes.
HADOOP_CODECS = {
    "DefaultCodec": "deflate",
    "DeflateCodec": "deflate",
    "GzipCodec": "gz",
    "BZip2Codec": "bz2",
    "SnappyCodec": "snappy",
    "Lz4Codec": "lz4",
    "ZStandardCodec": "zst",
}


def output_codec_class(conf: Conf) -> str | None:
    if not conf.flag(COMPRESS, False):
        return None
    named = conf.get(COMPRESS + ".codec", "DefaultCodec").strip()
    if (simple := named.rpartition(".")[2]) not in HADOOP_CODECS:
        raise JobError(
            f"output cannot be compressed with {clipped(named, 100)}",
            f"use one of {', '.join(HADOOP_CODECS)}",
        )
    return f"org.apache.hadoop.io.compress.{simple}"


def codec_of(java_class: str | None) -> str | None:
    return java_class and HADOOP_CODECS.get(java_class.rpartition(".")[2])


def compress(pieces: Iterable[Any], codec: str) -> Iterator[bytes]:
    if codec in ("snappy", "lz4"):
        from fastmr.storage import block_codecs

        return block_codecs.compress(pieces, codec)
    return _gzip(pieces) if codec == "gz" else _through(_compressor(codec), pieces)


def _compressor(codec: str) -> Any:
    if codec == "bz2":
        import bz2

        return bz2.BZ2Compressor()
    if codec == "zst":
        from fastmr.storage.codecs import zstd_module

        return zstd_module().ZstdCompressor(level=3)
    import zlib

    return zlib.compressobj(6, wbits=-15 if codec == "gz" else 15)


def _through(compressor: Any, pieces: Iterable[Any]) -> Iterator[bytes]:
    yield from map(compressor.compress, pieces)
    yield compressor.flush()


def _gzip(pieces: Iterable[Any]) -> Iterator[bytes]:
    """zlib's own header names the operating system, and Hadoop's does not."""
    from zlib import crc32

    compressor, crc, size = _compressor("gz"), 0, 0
    yield b"\x1f\x8b\x08" + bytes(7)
    for piece in pieces:
        crc, size = crc32(piece, crc), size + len(piece)
        yield compressor.compress(piece)
    yield compressor.flush() + crc.to_bytes(4, "little") + (size % 2**32).to_bytes(4, "little")
