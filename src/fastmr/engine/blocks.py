"""Batches in temporary files: packed, and compressed where that shrinks them a lot."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from fastmr import storage
from fastmr._core import Batch, Buffer
from fastmr.errors import OutputError

if TYPE_CHECKING:
    from typing_extensions import Buffer as Bytes

_COMPRESSED = b"LZ4block"  # No packed batch starts so.
_LEAST_SHRINKING = 3  # LZ4 is quick where it gains this much, and slower than a disk elsewhere.
_BYTES_BETWEEN_TRIALS = 16 << 20


class Packer:
    """Packs the blocks of one file. A small file is never compressed."""

    def __init__(self) -> None:
        self._until_trial = _BYTES_BETWEEN_TRIALS // 4

    def __call__(self, batch: Batch) -> Bytes:
        packed = batch.pack()
        self._until_trial -= len(packed)
        if self._until_trial > 0:
            return packed
        from lz4 import block

        compressed: bytes = block.compress(packed, mode="fast", acceleration=8)
        if len(compressed) * _LEAST_SHRINKING < len(packed):
            return _COMPRESSED + compressed
        self._until_trial = _BYTES_BETWEEN_TRIALS
        return packed


def unpacked(stored: Buffer) -> Batch:
    view = memoryview(stored)
    if view[: len(_COMPRESSED)] != _COMPRESSED:
        return Batch.unpack(stored)
    from lz4 import block

    return Batch.unpack(Buffer.copy_of(block.decompress(view[len(_COMPRESSED) :])))


class FileBlocks:
    """Blocks that lie end to end. The file is open only while one is being read."""

    def __init__(self, path: str, offset: int, sizes: Sequence[int]) -> None:
        self.path = path
        self.offset = offset
        self.sizes = sizes

    def __iter__(self) -> Iterator[Batch]:
        offset = self.offset
        for size in self.sizes:
            with storage.open_ranges(self.path) as file:
                batch = unpacked(read_exactly(file, self.path, offset, size))
            offset += size
            yield batch


def read_exactly(file: storage.Ranges, path: str, offset: int, size: int) -> Buffer:
    buffer = Buffer(size)
    if file.read_into(memoryview(buffer), offset) < size:
        raise OutputError(f"{storage.name_of(path)}: a temporary file was cut short")
    return buffer
