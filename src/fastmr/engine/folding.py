"""The fold plan's map side: a hash table, and buckets for when the keys outgrow it.

A table that fills up with few repeats has saved little, and each later one would be sorted and
merged for as little. The rest of the records are then dealt by hash into buckets, as they are. A
key lies in one bucket only, so it is folded whole there, and is sorted and merged just once.
"""

from __future__ import annotations

import os
from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from typing import TypeAlias

from fastmr import storage
from fastmr._core import Batch, Buckets, Buffer, Column, FoldTable
from fastmr.engine.budget import Share
from fastmr.engine.collectors import KEPT_RUN, Collector
from fastmr.engine.plan import Plan
from fastmr.engine.runs import Partitioned, RunStore, joined, read_exactly
from fastmr.engine.workspace import Workspace
from fastmr.engine.writer import PartWriter
from fastmr.records.shape import Records
from fastmr.steps.task import Task
from fastmr.threads import ordered_map

Block: TypeAlias = Sequence[Column]  # Encoded keys, and then the metrics' inputs.

INPUT_PER_BUCKET = 16 << 20
_MOST_BUCKETS = 128
_MOST_RUNS = 1 << 14  # Each bucket makes one for each reducer.
_BLOCK_BYTES = range(16 << 10, 120 << 10)
_WORTHWHILE_REPEATS = 4  # Records for each key, at which a full table has paid its way.
_KEYS_IN_ORDER = 1 << 16  # With more, one table is slower than sorting on every core.


class TooManyKeys(Exception):
    """A fold that keeps input order has one table and cannot spill, so the job must sort."""


class FoldCollector(Collector):
    """Only distinct keys are hashed for a partition, sorted and stored."""

    def __init__(
        self, plan: Plan, task: Task, store: RunStore, share: Share, input_size: int
    ) -> None:
        super().__init__(plan, task, store, share)
        self._bucket_count = min(
            input_size // INPUT_PER_BUCKET,
            share.table_size // (2 * _BLOCK_BYTES.start),
            _MOST_RUNS // plan.num_reducers,
            _MOST_BUCKETS,
        )
        self._overflow: _Overflow | None = None
        self._is_crowded = False

    def collect(self, batches: Iterable[Records], threads: int) -> Partitioned:
        with ExitStack() as held:
            return self._fold(self._undealt(batches, held))

    @staticmethod
    def fold_buckets(collectors: Sequence[Collector], threads: int) -> Partitioned:
        """Fold what the collectors of one task dealt, each bucket from all of them together."""
        dealers = [c for c in collectors if isinstance(c, FoldCollector) and c._overflow]
        if not dealers:
            return {}
        first, overflows = dealers[0], [c._overflow for c in dealers if c._overflow]

        def fold(bucket: int) -> Partitioned:
            return first._fold(block for each in overflows for block in each.read(bucket))

        buckets, cancel = range(first._bucket_count), first.task.cancelled
        runs = list(ordered_map(fold, buckets, threads, cancel=cancel))
        for overflow in overflows:
            overflow.discard()
        return joined(runs)

    def _undealt(self, batches: Iterable[Records], held: ExitStack) -> Iterator[Block]:
        workspace = self._store.workspace
        for records in self._counted(batches):
            assert self._metrics is not None
            keys = self._schema.codec.encode(records.keys)
            block = [keys, *self._metrics.inputs(records.values, records.place)]
            if self._is_crowded and not self._overflow and not storage.is_url(workspace.folder):
                size = min(self._share.table_size // (2 * self._bucket_count), _BLOCK_BYTES.stop)
                self._overflow = _Overflow(workspace, self._bucket_count, size, held)
            if not (self._overflow and self._overflow.deal(block)):
                yield block
        if self._overflow:
            self._overflow.finish()

    def _fold(self, blocks: Iterable[Block]) -> Partitioned:
        spills, table, records = [], None, 0
        for keys, *inputs in blocks:
            assert self._metrics is not None
            self.task.stop_if_cancelled()
            if table is None:
                table, records = FoldTable(self._metrics.operations), 0
            table.add(keys, inputs)
            records += len(keys)
            is_full = table.nbytes > self._share.table_size
            if self.plan.order != "free" and (is_full or len(table) > _KEYS_IN_ORDER):
                raise TooManyKeys
            if is_full:
                if self._bucket_count > 2 and records < _WORTHWHILE_REPEATS * len(table):
                    self._is_crowded = True
                spills.append(self._sort(table))
                table = None
        return joined([*spills, self._sort(table)] if table else spills)

    def _sort(self, table: FoldTable) -> Partitioned:
        size = table.nbytes
        order = self._key_order(table.finish())
        in_memory, runs = self._store.may_keep(size + KEPT_RUN * len(order.partitions)), {}

        def take(start: int, stop: int) -> Batch:
            return table.take(order.rows.slice(start, stop))

        for partition, start, stop in order.partitions:
            blocks = self._blocks(take, start, stop, size // len(table), in_memory)
            if run := self._store.add(blocks, in_memory, None):
                runs[partition] = run
        return runs


class _Overflow:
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
