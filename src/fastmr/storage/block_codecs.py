"""Snappy and LZ4 as Hadoop frames them, which is not how those libraries' own tools do.

    block:  int32 size when unpacked | chunk | chunk | ...
    chunk:  int32 size as stored     | one raw Snappy or LZ4 block

There is no magic number and no checksum.
"""

from __future__ import annotations

from collections.abc import Generator, Iterable
from typing import Any

import cramjam

# Hadoop's readers unpack a chunk into 256 KiB. These leave room for what does not compress.
_BLOCK_BYTES = {"snappy": 218_422, "lz4": 261_100}
_LARGEST_CHUNK = 64 << 20
_OTHER_FRAMINGS = {b"\x04\x22\x4d\x18": "lz4", b"\xff\x06\0\0": "snzip"}


def compress(pieces: Iterable[Any], codec: str) -> Generator[bytes, None, None]:
    size, held, is_empty = _BLOCK_BYTES[codec], bytearray(), True
    for piece in pieces:
        held += piece
        while len(held) > size:
            yield _block(held[:size], codec)
            del held[:size]
        is_empty = is_empty and not held
    yield bytes(4) if is_empty else _block(held, codec)


def _block(data: bytearray, codec: str) -> bytes:
    if codec == "snappy":
        chunk = cramjam.snappy.compress_raw(data)
    else:
        chunk = cramjam.lz4.compress_block(data, store_size=False)
    return len(data).to_bytes(4) + len(chunk).to_bytes(4) + bytes(chunk)


def decompress(pieces: Iterable[bytes], codec: str) -> Generator[bytes, None, None]:
    """Raises EOFError if the data is cut short, and OSError if it is damaged."""
    source, held = iter(pieces), bytearray()

    def has(count: int) -> bool:
        while len(held) < count and (piece := next(source, None)) is not None:
            held.extend(piece)
        return len(held) >= count

    def take(count: int) -> bytearray:
        if not has(count):
            raise EOFError("it ends too early")
        taken = held[:count]
        del held[:count]
        return taken

    if has(4) and (command := _OTHER_FRAMINGS.get(bytes(held[:4]))):
        raise OSError(f"it is in the framing of the {command} command, so unpack it with that")
    while has(1):
        left = int.from_bytes(take(4))
        while left:
            size = int.from_bytes(take(4))
            if left >= 1 << 31 or not 0 < size <= _LARGEST_CHUNK:
                raise OSError("a block has an impossible length")
            # Neither codec makes anything more than 255 times smaller.
            unpacked = _unpacked(take(size), min(left, 255 * size, _LARGEST_CHUNK), codec)
            left -= len(unpacked)
            yield unpacked


def _unpacked(chunk: bytearray, room: int, codec: str) -> bytes:
    out = bytearray(room)
    try:
        if codec == "snappy":
            size = cramjam.snappy.decompress_raw_into(chunk, out)
        else:
            size = cramjam.lz4.decompress_block_into(chunk, out, room)
    except cramjam.DecompressionError as error:
        raise OSError(str(error)) from None
    return bytes(memoryview(out)[:size])
