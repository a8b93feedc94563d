"""A stage's output as typed records, for a later stage or a Result. They spill if need be."""

from __future__ import annotations

import threading
from collections.abc import Iterable
from contextlib import ExitStack, closing
from typing import Any

from fastmr.formats.output import Part
from fastmr.records.shape import Records, Reduced, Shape, made
from fastmr.shuffle.blocks import Packer
from fastmr.shuffle.spilled import append, packed
from fastmr.shuffle.workspace import Workspace
from fastmr.storage.writer import part_writer
from fastmr.threads import ordered_map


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
            return records, packed(pack, records)

        prepared = ordered_map(prepare, outputs, threads, cancel=cancel)
        with ExitStack() as held, closing(prepared):
            for records, block in prepared:
                if block is not None:
                    if file is None:
                        file = part_writer(self._workspace.new_path("records"), sync=False)
                        held.push(file.__exit__)
                    kept.append(append(file, records, block))
                elif records.size:
                    kept.append(records)
        return Part(name, None, sum(k.size for k in kept), sum(k.nbytes for k in kept), kept)


def _store_in(folder: str, share: int) -> RecordStore:
    return RecordStore(Workspace(folder, share), share)
