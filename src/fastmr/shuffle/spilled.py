"""Batches of typed records in temporary files."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from fastmr import storage
from fastmr._core import Buffer
from fastmr.records.kept import Kept, sliced
from fastmr.records.shape import Records, Shape
from fastmr.shuffle.blocks import Extent, Packer, as_block, read_exactly, unpacked
from fastmr.storage.scratch import Scratch, local_only
from fastmr.storage.writer import PartWriter, UrlWriter, part_writer
from fastmr.tuples import NamedTuple


class SpilledRecords(NamedTuple):
    """Some rows of a block, which holds the key columns and then the value columns."""

    shape: Shape
    size: int
    nbytes: int
    extent: Extent | _Unlinked | _Carried
    start: int = 0

    def slice(self, start: int, stop: int) -> SpilledRecords:
        nbytes = self.nbytes * (stop - start) // self.size
        return self._replace(size=stop - start, nbytes=nbytes, start=self.start + start)

    def __call__(self) -> Records:
        columns, count = unpacked(self.extent.read()).values, len(self.shape.key.fields)
        whole = Records(self.shape, columns[:count], columns[count:], 0)
        records: Records = sliced(whole, self.start, self.start + self.size)
        return records


def spill(batches: Sequence[Records], path: str) -> list[Kept]:
    with part_writer(path, sync=False) as file:
        pack = Packer()
        return [append(file, records, packed(pack, records)) for records in batches]


def packed(pack: Packer, records: Records) -> Buffer:
    return pack(as_block([*records.keys, *records.values]))


def append(file: PartWriter | UrlWriter, records: Records, block: Buffer) -> SpilledRecords:
    extent = Extent(file.path, file.size, file.write(block))
    return SpilledRecords(records.shape, records.size, records.nbytes, extent)


def files_of(kept: Sequence[Kept]) -> list[str]:
    """The temporary files that hold some of these, and that still have names."""
    extents = (batch.extent for batch in kept if isinstance(batch, SpilledRecords))
    return list(dict.fromkeys(extent.path for extent in extents if isinstance(extent, Extent)))


def outlasting(kept: Sequence[Kept], temp_dir: str | os.PathLike[str] | None) -> list[Kept]:
    """The same batches, in a form that needs no folder.

    Those that were spilled lie in one file that is open but has no name, so the system frees it
    when they are dropped, or however the process ends.
    """
    starts = dict.fromkeys(files_of(kept), 0)
    if not starts:
        return list(kept)
    with Scratch(local_only(temp_dir)) as scratch:
        path = next(iter(starts))
        if len(starts) > 1 or storage.is_url(path):
            with part_writer(path := scratch.path("records"), sync=False) as joined:
                for own in starts:
                    starts[own] = joined.size
                    storage.copy_file(own, joined.write)
        file = _OpenFile(path)

    def moved(batch: Any) -> Kept:
        own, offset, size = batch.extent
        spilled: Kept = batch._replace(extent=_Unlinked(file, starts[own] + offset, size))
        return spilled

    return [batch if isinstance(batch, Records) else moved(batch) for batch in kept]


class _OpenFile:
    def __init__(self, path: str) -> None:
        self.path = path
        self._held = ExitStack()
        self.ranges = self._held.enter_context(storage.open_ranges(path))

    def __del__(self) -> None:
        self._held.close()


class _Unlinked(NamedTuple):
    """A block in a file that only this process can read, so a pickle carries the block itself."""

    file: _OpenFile
    offset: int
    size: int

    def read(self) -> Buffer:
        return read_exactly(self.file.ranges, self.file.path, self.offset, self.size)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Carried, (bytes(self.read()),)


class _Carried(NamedTuple):
    block: bytes

    def read(self) -> Buffer:
        return Buffer.copy_of(self.block)
