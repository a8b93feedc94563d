"""A stage's output as typed records, for a later stage or a Result. They spill if need be."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing
from typing import Any, NamedTuple

from fastmr import storage
from fastmr._core import Buffer
from fastmr.formats.output import Part
from fastmr.records.kept import Kept, sliced
from fastmr.records.shape import Records, Reduced, Shape, made
from fastmr.shuffle.blocks import Extent, Packer, as_block, read_exactly, unpacked
from fastmr.shuffle.workspace import Workspace
from fastmr.storage.scratch import Scratch, local_only
from fastmr.storage.writer import part_writer
from fastmr.threads import ordered_map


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


class RecordStore:
    """A sink that keeps records. In another process, it may hold only one task's share of them."""

    def __init__(self, workspace: Workspace, share: int) -> None:
        self._workspace = workspace
        self._share = share

    def __reduce__(self) -> tuple[Any, ...]:
        return _store_in, (self._workspace.folder, self._share)

    def shared_by(self, parts: int) -> RecordStore:
        return RecordStore(self._workspace, self._share // max(1, parts))

    def write(
        self,
        name: str,
        outputs: Iterable[Reduced],
        threads: int,
        shape: Shape | None,
        cancel: threading.Event | None = None,
    ) -> Part:
        pack, file = Packer(), None
        kept: list[Any] = []

        def prepare(output: Reduced) -> tuple[Records, Any]:
            records = made(output).detached()
            if not records.size or self._workspace.may_keep(records.nbytes):
                return records, None
            return records, pack(as_block([*records.keys, *records.values]))

        prepared = ordered_map(prepare, outputs, threads, cancel=cancel)
        with ExitStack() as held, closing(prepared):
            for records, block in prepared:
                if block is not None:
                    if file is None:
                        file = part_writer(self._workspace.new_path("records"), sync=False)
                        held.push(file.__exit__)
                    extent = Extent(file.path, file.size, file.write(block))
                    kept.append(SpilledRecords(records.shape, records.size, records.nbytes, extent))
                elif records.size:
                    kept.append(records)
        return Part(name, None, sum(k.size for k in kept), sum(k.nbytes for k in kept), kept)


def _store_in(folder: str, share: int) -> RecordStore:
    return RecordStore(Workspace(folder, share), share)


def outlasting(kept: Sequence[Kept], temp_dir: str | os.PathLike[str] | None) -> list[Kept]:
    """The same batches, in a form that needs no folder.

    Those that were spilled lie in one file that is open but has no name, so the system frees it
    when they are dropped, or however the process ends.
    """
    extents = [b.extent for b in kept if isinstance(b, SpilledRecords)]
    starts = {extent.path: 0 for extent in extents if isinstance(extent, Extent)}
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
