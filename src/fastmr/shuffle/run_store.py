"""Writing run sets: to memory while the allowance lasts, and then to a file."""

from __future__ import annotations

import threading
from bisect import bisect_right
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import accumulate, pairwise
from typing import Any, Self, TypeAlias, TypeVar

from fastmr import _runs
from fastmr._core import Batch, Buffer, Spill
from fastmr.records.schema import Schema
from fastmr.shuffle.blocks import Extent, Packer
from fastmr.shuffle.run_set import Deferred, Index, RunSet, integers
from fastmr.shuffle.workspace import Workspace
from fastmr.storage.writer import PartWriter, UrlWriter, part_writer
from fastmr.threads import ordered_map
from fastmr.thresholds import THRESHOLDS

T = TypeVar("T")
_Packed: TypeAlias = tuple[int, int, Buffer]  # With its records, and its bytes once it is read.

_BLOCK_RECORDS = (1 << 18) - 16  # So that a column of offsets just fills a huge page.
_SMALLEST_MEMORY_BLOCK = 2 << 20
_SMALLEST_DEFERRED_BLOCK = 1 << 20
_BLOCK_COST = 2048  # The least that a block in memory takes, however few its records.
_RUN_COST = 24  # In the index.


class RunStore:
    """Where one task puts its run sets."""

    def __init__(self, workspace: Workspace, block_size: int, is_shared: bool = False) -> None:
        self._is_shared = is_shared  # With other machines, for which each read has a cost.
        self.block_size = block_size
        self.workspace = workspace
        self._held = ExitStack()
        self._pack = Packer()
        self._files: dict[int, PartWriter | UrlWriter] = {}  # One a thread, so blocks adjoin.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: Any) -> None:
        self._held.__exit__(*exception)

    def may_keep(self, size: int, runs: int = 0) -> bool:
        return self.workspace.may_keep(size + _BLOCK_COST + _RUN_COST * runs)

    def new_spill(self, trial: int) -> Spill:
        try:
            return Spill(self.workspace.spent_spills.pop(), trial)
        except IndexError:
            return Spill(None, trial)

    def recycle(self, spill: Spill) -> None:
        self.workspace.spent_spills.append(Spill(spill))

    def cut(
        self,
        ranges: Sequence[tuple[int, int, int]],
        source: Spill | Callable[[int, int], Batch],
        size: int,
        in_memory: bool,
        threads: int = 1,
        hadoop_sizes: Sequence[int] = (),
    ) -> RunSet:
        """Store sorted records that take `size` bytes. A range is (partition, start, stop)."""
        for_each_thread = min(
            max(size // (2 * threads), _SMALLEST_MEMORY_BLOCK), THRESHOLDS.run_block_bytes
        )
        block_size = for_each_thread if in_memory else self.block_size
        take = source.take if isinstance(source, Spill) else source
        runs = _deferred(ranges, take, size, block_size, hadoop_sizes)
        if not in_memory:
            return self.write(runs, 1)
        if not isinstance(source, Spill):
            return self._kept(runs)
        return _held(runs, source.take_all(list(pairwise(runs.index.block_starts)), threads))

    def defer(
        self,
        ranges: Sequence[tuple[int, int, int]],
        take: Callable[[int, int], Batch],
        size: int,
        threads: int,
    ) -> RunSet:
        """The same for keys that are distinct. If `take` may stay in memory, nothing is copied."""
        block_size = min(max(size // (2 * threads), _SMALLEST_DEFERRED_BLOCK), self.block_size)
        runs = _deferred(ranges, take, size, block_size, ())
        runs.has_distinct_keys = True
        if not self.may_keep(size, len(ranges)):
            return self.write(runs, threads)
        return runs if size > block_size else self._kept(runs)

    def write(self, runs: RunSet, threads: int) -> RunSet:
        """The same blocks, in this store's file."""
        index = _new_index(runs.index.partitions, runs.index.starts, runs.index.hadoop_sizes)
        with closing(self._read(runs, self._packed, threads)) as blocks:
            written = self._written(blocks, index)
        written.has_distinct_keys = runs.has_distinct_keys
        return written

    def _kept(self, runs: RunSet) -> RunSet:
        return _held(runs, list(self._read(runs, lambda block: block, 1)))

    def _read(
        self, runs: RunSet, then: Callable[[Batch], T], threads: int
    ) -> Generator[T, None, None]:
        def read(reader: Callable[[], Batch]) -> T:
            self.workspace.stop_if_cancelled()
            return then(reader())

        readers = runs.readers()
        return ordered_map(read, readers, min(threads, len(readers)))

    def collect(self, batches: Iterable[tuple[int, Batch, int]], in_memory: bool) -> RunSet:
        """Store batches as they come, each with its partition and its size in Hadoop."""
        index = _new_index((), (0,))

        def blocks() -> Iterator[Batch]:
            pile, piled = _runs.RunPile(), 0
            for partition, batch, hadoop_size in batches:
                if not index.partitions or index.partitions[-1] != partition:
                    index.partitions.append(partition)
                    index.starts.append(index.starts[-1])
                    index.hadoop_sizes.append(0)
                index.starts[-1] += batch.records
                index.hadoop_sizes[-1] += hadoop_size
                size = batch.nbytes
                # Two batches of one run may hold the same key, which a block must not.
                is_rest = index.starts[-1] - index.starts[-2] > batch.records
                if piled and (
                    is_rest or piled + size > min(THRESHOLDS.shared_block_bytes, self.block_size)
                ):
                    yield pile.batch()
                    pile, piled = _runs.RunPile(), 0
                if size < THRESHOLDS.shared_block_bytes:
                    pile.extend(batch, 0, batch.records)
                    piled += size
                else:
                    yield batch
            if piled:
                yield pile.batch()

        if not in_memory:
            return self._written(map(self._packed, blocks()), index)
        kept = list(blocks())
        index.block_starts.extend(accumulate(block.records for block in kept))
        return RunSet(index.starts[-1], sum(block.nbytes for block in kept), index, kept)

    def _packed(self, block: Batch) -> _Packed:
        return block.records, block.nbytes, self._pack(block)

    def _written(self, blocks: Iterable[_Packed], index: Index) -> RunSet:
        file, size = self._file(), 0
        for records, nbytes, packed in blocks:
            index.block_starts.append(index.block_starts[-1] + records)
            index.offsets.append(file.size)
            file.write(packed)
            size += nbytes
        index.offsets.append(file.size)
        stored = index.to_bytes()
        if self._is_shared and len(stored) <= THRESHOLDS.carried_index_bytes:
            return RunSet(index.starts[-1], size, index, file.path)
        listing = Extent(file.path, file.size, file.write(stored))
        return RunSet(index.starts[-1], size, listing, file.path)

    def make_readable(self) -> None:
        """A file at a URL can be read only once it is closed."""
        if any(isinstance(file, UrlWriter) for file in self._files.values()):
            self._files.clear()
            self._held.close()

    def _file(self) -> PartWriter | UrlWriter:
        thread = threading.get_ident()
        if thread not in self._files:
            writer = part_writer(self.workspace.new_path("runs"), sync=False)
            self._held.push(writer.__exit__)
            self._files[thread] = writer
        return self._files[thread]


def _held(runs: RunSet, blocks: Sequence[Batch]) -> RunSet:
    runs.nbytes = sum(block.nbytes for block in blocks)
    return runs.stored_as(runs.index, blocks)


def _new_index(
    partitions: Sequence[int], starts: Sequence[int], hadoop_sizes: Sequence[int] = ()
) -> Index:
    sizes = integers(*hadoop_sizes) or integers(0) * len(partitions)
    return Index(integers(*partitions), integers(*starts), sizes, integers(0), integers())


def _deferred(
    ranges: Sequence[tuple[int, int, int]],
    take: Callable[[int, int], Batch],
    size: int,
    block_size: int,
    hadoop_sizes: Sequence[int],
) -> RunSet:
    partitions, starts, _ = zip(*ranges, strict=True)
    records = ranges[-1][2]
    index = _new_index(partitions, (*starts, records), hadoop_sizes)
    record_size = size // records + 1
    most = min(max(1, block_size // record_size), _BLOCK_RECORDS)
    shared = min(THRESHOLDS.shared_block_bytes // record_size, most)
    spans = list(_block_spans(index.starts, shared, most))
    index.block_starts.extend(stop for _, stop in spans)
    return RunSet(records, size, index, Deferred(take, spans))


def _block_spans(starts: Sequence[int], shared: int, most: int) -> Iterator[tuple[int, int]]:
    """Runs of under `shared` records share a block. A larger one is cut into blocks of its own."""
    start = 0
    while start < starts[-1]:
        stop = starts[bisect_right(starts, start + shared) - 1]
        if stop > start:
            yield start, stop
        else:
            stop = starts[bisect_right(starts, start)]
            yield from ((first, min(first + most, stop)) for first in range(start, stop, most))
        start = stop


def sizes_in_hadoop(schema: Schema, batch: Batch, starts: Sequence[int] = (0,)) -> Sequence[int]:
    """Of the runs that begin at these of a batch's records."""
    sizes = integers(0) * len(starts)
    _runs.add_hadoop_sizes(*schema.hadoop_sizes(batch), integers(*starts, batch.records), sizes)
    return sizes
