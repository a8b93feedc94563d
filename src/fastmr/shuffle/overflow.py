"""Where a fold puts the records that its tables have no room for."""

from __future__ import annotations

import os
from array import array
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import TypeAlias

from fastmr import storage
from fastmr._core import Buckets, Buffer, Column
from fastmr.shuffle.blocks import read_exactly
from fastmr.shuffle.workspace import Workspace
from fastmr.storage.writer import PartWriter

Block: TypeAlias = Sequence[Column]  # Encoded keys, and then the metrics' inputs.


class Overflow:
    """One thread's buckets. Full blocks stay in memory while they may, and then go to a file."""

    def __init__(self, workspace: Workspace, count: int, block_size: int, held: ExitStack) -> None:
        self._workspace = workspace
        self._block_size = block_size
        self._buckets = Buckets(count, block_size)
        self._path = workspace.new_path("buckets")
        self._file = held.enter_context(PartWriter(self._path, sync=False))
        self._kept: list[list[Buffer]] = [[] for _ in range(count)]
        self._extents = [array("q") for _ in range(count)]  # Offset, size, offset, size, ...

    def deal(self, block: Block) -> bool:
        """Return False for a block whose kinds are not those of the first."""
        full = self._buckets.add(block[0], block[1:])
        for bucket in full or ():
            self._put_away(bucket)
        return full is not None

    def finish(self) -> None:
        for bucket in range(len(self._kept)):
            self._put_away(bucket)
        del self._buckets

    def read(self, bucket: int) -> Iterator[Block]:
        while self._kept[bucket]:
            yield Buckets.unpack(self._kept[bucket].pop())
        extents = self._extents[bucket]
        with storage.open_ranges(self._path) as file:
            for offset, size in zip(extents[::2], extents[1::2], strict=True):
                yield Buckets.unpack(read_exactly(file, self._path, offset, size))

    def discard(self) -> None:
        os.unlink(self._path)

    def _put_away(self, bucket: int) -> None:
        packed = self._buckets.take(bucket)
        if packed is None:
            return
        if self._workspace.may_keep(2 * self._block_size):  # Blocks are allocated in powers of two.
            self._kept[bucket].append(packed)
        else:
            self._extents[bucket].extend((self._file.size, self._file.write(packed)))
