"""All of a map task's output as one file, of which each reducer reads only its own range.

    blocks of partition 0, their sizes | blocks of partition 1, their sizes | ... | index

The blocks are packed batches, as in a spill. The index has an entry of fixed size for every
partition, so no one has to hold, or send, anything that grows as maps times reducers.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing

from fastmr import storage
from fastmr._core import Batch, Buffer, Window
from fastmr.plan.budget import Share
from fastmr.shuffle.blocks import FileBlocks, read_exactly
from fastmr.shuffle.runs import Partitioned, Run, RunStore, windows
from fastmr.shuffle.workspace import Workspace
from fastmr.storage.writer import part_writer
from fastmr.threads import Cancelled, ordered_map

# Where the blocks start, their bytes and their number; the run's records and Hadoop size.
_ENTRY = struct.Struct("<5q")
_FEW_RECORDS = 50_000  # Done sooner than threads could start.


class RunFile(Mapping[int, Run]):
    """A run file's description. Looking a partition up reads the file."""

    __slots__ = ("index_at", "partitions", "path", "records")

    def __init__(self, path: str, index_at: int, partitions: int, records: int) -> None:
        self.path = path
        self.index_at = index_at
        self.partitions = partitions
        self.records = records

    def __reduce__(self) -> tuple[object, ...]:
        return RunFile, (self.path, self.index_at, self.partitions, self.records)

    def run(self, partition: int, may_keep: Callable[[int], bool]) -> Run | None:
        """A run of one block is fetched at once if it may be kept, as a merge would hold it too."""
        with storage.open_ranges(self.path) as file:
            entry = read_exactly(
                file, self.path, self.index_at + partition * _ENTRY.size, _ENTRY.size
            )
            start, size, count, records, hadoop_size = _ENTRY.unpack(entry)
            if not records:
                return None
            if count == 1 and may_keep(size):
                block = Batch.unpack(read_exactly(file, self.path, start, size))
                return Run(records, hadoop_size, (block,))
            sizes = struct.unpack(
                f"<{count}q", read_exactly(file, self.path, start + size, 8 * count)
            )
        return Run(records, hadoop_size, FileBlocks(self.path, start, sizes))

    def __getitem__(self, partition: int) -> Run:
        run = self.run(partition, lambda size: False) if 0 <= partition < self.partitions else None
        if run is None:
            raise KeyError(partition)
        return run

    def __iter__(self) -> Iterator[int]:
        with storage.open_ranges(self.path) as file:
            index = read_exactly(file, self.path, self.index_at, self.partitions * _ENTRY.size)
        return (number for number, entry in enumerate(_ENTRY.iter_unpack(index)) if entry[3])

    def __len__(self) -> int:
        return sum(1 for _ in self)


def write_run_file(
    path: str,
    runs: Partitioned,
    partitions: int,
    as_hadoop: bool,
    workspace: Workspace,
    share: Share,
) -> RunFile:
    """Merge each partition's spills into one run, as a Hadoop map does at its end."""

    def packed(window: Window) -> Buffer:
        if workspace.cancelled.is_set():
            raise Cancelled
        return window.gather().pack()

    index = bytearray(partitions * _ENTRY.size)
    with part_writer(path, sync=False) as file, RunStore(workspace, share.block_size) as store:
        for partition, run in sorted(runs.items()):
            narrowed = store.narrowed(run, share.fan_in, as_hadoop)
            merge = windows(narrowed, not as_hadoop, size=share.block_size)
            threads = share.threads if run.records > _FEW_RECORDS else 1
            start = file.size
            with closing(ordered_map(packed, merge, threads)) as blocks:
                sizes = [file.write(block) for block in blocks]
            entry = start, sum(sizes), len(sizes), run.records, run.hadoop_size
            _ENTRY.pack_into(index, partition * _ENTRY.size, *entry)
            file.write(struct.pack(f"<{len(sizes)}q", *sizes))
        index_at = file.size
        file.write(index)
    return RunFile(path, index_at, partitions, sum(run.records for run in runs.values()))
