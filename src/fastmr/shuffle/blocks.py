"""Temporary files. Each holds blocks end to end: packed batches, compressed where that pays."""

from __future__ import annotations

from collections.abc import Sequence

from fastmr import storage
from fastmr._core import Batch, Buffer, Column, Kind
from fastmr.errors import OutputError
from fastmr.tuples import NamedTuple

_COMPRESSED = b"LZ4block"  # No packed batch starts so. Its size follows, in 8 bytes.
_HEAD = len(_COMPRESSED) + 8
_LEAST_SHRINKING = 3  # LZ4 is quick where it gains this much, and slower than a disk elsewhere.
_BYTES_BETWEEN_TRIALS = 16 << 20
_LARGEST_BLOCK = 1 << 30  # LZ4 takes less than 2 GB.


class Packer:
    """Packs one task's blocks. The first few megabytes are never compressed."""

    def __init__(self) -> None:
        self._until_trial = _BYTES_BETWEEN_TRIALS // 4

    def __call__(self, batch: Batch) -> Buffer:
        packed = batch.pack()
        self._until_trial -= len(packed)
        if self._until_trial > 0 or len(packed) > _LARGEST_BLOCK:
            return packed
        import cramjam

        stored = Buffer(_HEAD + cramjam.lz4.compress_block_bound(packed))
        view = memoryview(stored)
        view[:_HEAD] = _COMPRESSED + len(packed).to_bytes(8)
        stored.size = _HEAD + cramjam.lz4.compress_block_into(
            packed, view[_HEAD:], mode="fast", acceleration=8, store_size=False
        )
        if len(stored) * _LEAST_SHRINKING < len(packed):
            return stored
        self._until_trial = _BYTES_BETWEEN_TRIALS
        return packed


def unpacked(stored: Buffer) -> Batch:
    view = memoryview(stored)
    if view[: len(_COMPRESSED)] != _COMPRESSED:
        return Batch.unpack(stored)
    import cramjam

    packed = Buffer(int.from_bytes(view[len(_COMPRESSED) : _HEAD]))
    cramjam.lz4.decompress_block_into(view[_HEAD:], packed, len(packed))
    return Batch.unpack(packed)


class Extent(NamedTuple):
    """Some bytes of a temporary file."""

    path: str
    offset: int
    size: int

    def read(self) -> Buffer:
        with storage.open_ranges(self.path) as file:
            return read_exactly(file, *self)


def as_block(columns: Sequence[Column]) -> Batch:
    """Columns that are not sorted records, as the values of one key."""
    rows = len(columns[0]) if columns else 0
    return Batch(Column.of(Kind.RAW, [b""]), Column.counting(2, 0, rows), columns)


def read_exactly(file: storage.Ranges, path: str, offset: int, size: int) -> Buffer:
    buffer = Buffer(size)
    if file.read_into(memoryview(buffer), offset) < size:
        raise OutputError(f"{storage.name_of(path)}: a temporary file was cut short")
    return buffer
