"""The fold plan's map side: hash tables, and buckets for when the keys outgrow them.

Each thread starts with a table of its own. If most keys keep being new, every thread would come to
hold them all, so from then on the threads share tables, each for a range of hashes.

A table that fills up with few repeats has saved little, and each later one would be sorted and
merged for as little. The rest of the records are then dealt by hash into buckets, as they are. A
key lies in one bucket only, so it is folded whole there, and is sorted and merged just once.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack

from fastmr import storage
from fastmr._core import Batch, Column, FoldTable, Kind, Operation, SharedFold
from fastmr.plan.budget import Share
from fastmr.plan.plan import Plan
from fastmr.records.shape import Records, Shape
from fastmr.shuffle.collectors import Collector, Encoded
from fastmr.shuffle.overflow import Block, Overflow
from fastmr.shuffle.run_set import Partitioned, joined
from fastmr.shuffle.run_store import RunStore
from fastmr.steps.metrics.bound import BoundMetrics
from fastmr.steps.metrics.reducer import MetricReducer
from fastmr.steps.task import Task
from fastmr.threads import ordered_map

INPUT_PER_BUCKET = 16 << 20
KEYS_BEFORE_SHARING = 1 << 16
NEW_KEYS_TO_SHARE = 0.7  # Of a block. With fewer, hot keys would bounce between the cores.
_TABLES_PER_THREAD = 4  # So that a thread seldom finds all that it needs busy.
_KEYS_PER_RUN = 256  # A run costs as much as folding this many keys again.
_FEW_KEYS = 1 << 14
_MOST_BUCKETS = 128
_MOST_RUNS = 1 << 14  # Each bucket or shared table makes one for each reducer.
_BLOCK_BYTES = range(16 << 10, 120 << 10)
_WORTHWHILE_REPEATS = 4  # Records for each key, at which a full table has paid its way.
_KEYS_IN_ORDER = 1 << 16  # With more, one table is slower than sorting on every core.


class TooManyKeys(Exception):
    """A fold that keeps input order has one table and cannot spill, so the job must sort."""


class Folding:
    """What the threads of one map task have in common."""

    def __init__(self, plan: Plan, task: Task, store: RunStore, share: Share, size: int) -> None:
        self._setting = plan, task, store, share
        self._lock = threading.Lock()
        self._most_parts = min(_MOST_RUNS // plan.num_reducers, _MOST_BUCKETS)
        self.threads = 0
        self.shared: SharedFold | None = None
        self.shared_limit = 0  # Each thread adds its share, once its own table is gone.
        self.overflows: list[Overflow] = []
        self.small_tables: list[FoldTable] = []
        self.is_crowded = False
        self.bucket_count = min(
            size // INPUT_PER_BUCKET, share.table_size // (2 * _BLOCK_BYTES.start), self._most_parts
        )

    def new_collector(self) -> FoldCollector:
        self.threads += 1
        return FoldCollector(*self._setting, self)

    def start_sharing(self, operations: Sequence[tuple[Operation, int]]) -> None:
        with self._lock:
            if self.shared is None and 1 < self.threads <= self._most_parts // 2:
                count = min(_TABLES_PER_THREAD * self.threads, self._most_parts)
                self.shared = SharedFold(operations, count)

    def give_to_shared(self, size: int) -> None:
        with self._lock:
            self.shared_limit += size

    def note_full(self, table: FoldTable) -> None:
        if self.bucket_count > 2 and table.records < _WORTHWHILE_REPEATS * len(table):
            self.is_crowded = not storage.is_url(self._setting[2].workspace.folder)

    def finish(self, collectors: Sequence[Collector], threads: int) -> list[Partitioned]:
        """Sort the tables that are left, and fold each bucket from all the threads together."""
        shared, overflows, runs = self.shared, self.overflows, list[Partitioned]()
        if shared is None and not overflows and not self.small_tables:
            return runs
        first = next(c for c in collectors if isinstance(c, FoldCollector) and c.shape)

        def fold(bucket: int) -> Partitioned:
            return first.fold(block for each in overflows for block in each.read(bucket))

        if self.small_tables:
            runs.append(first.sort(first.united(self.small_tables)))
        if shared is not None:
            tables = map(shared.take, range(len(shared)))
            runs += ordered_map(first.sort, tables, threads, cancel=first.task.cancelled)
        if overflows:
            buckets = range(self.bucket_count)
            runs += ordered_map(fold, buckets, threads, cancel=first.task.cancelled)
        for overflow in overflows:
            overflow.discard()
        return runs


class FoldCollector(Collector):
    """Only distinct keys are hashed for a partition, sorted and stored."""

    def __init__(
        self, plan: Plan, task: Task, store: RunStore, share: Share, common: Folding
    ) -> None:
        super().__init__(plan, task, store, share)
        self._common = common

    def encode(self, records: Records) -> Encoded:
        keys = self._schema_of(records.shape).codec.encode(records.keys)
        inputs = self._metrics(records.shape).inputs(records.values, records.place)
        return Encoded(records, keys, inputs, records.hadoop_bytes())

    def _metrics(self, shape: Shape) -> BoundMetrics:
        assert isinstance(self.plan.reducer, MetricReducer)
        return self.plan.reducer.bound_to(shape)

    def collect(self, batches: Iterable[Encoded], threads: int) -> Partitioned:
        common = self._common
        blocks: Iterator[Block] = ([each.keys, *each.values] for each in self._counted(batches))
        own = _until(blocks, lambda: common.shared is not None or common.is_crowded)
        runs = [self.fold(own, may_leave=common.threads > 1)]
        if common.shared is not None:
            runs += self._fold_shared(common.shared, _until(blocks, lambda: common.is_crowded))
        if common.is_crowded:
            with ExitStack() as held:
                runs.append(self.fold(self._undealt(blocks, held)))
        return joined(runs)

    def fold(self, blocks: Iterable[Block], may_leave: bool = False) -> Partitioned:
        """With `may_leave`, a small last table is left to be joined with the other threads'."""
        spills, table = [], None
        for keys, *inputs in blocks:
            self.task.stop_if_cancelled()
            if table is None:
                operations = self._metrics(self._schema.shape).operations
                table = FoldTable(operations)
            known = len(table)
            table.add(keys, inputs)
            is_full = table.nbytes > self._share.table_size
            if self.plan.order != "free" and (is_full or len(table) > _KEYS_IN_ORDER):
                raise TooManyKeys
            if known > KEYS_BEFORE_SHARING and len(table) - known > NEW_KEYS_TO_SHARE * len(keys):
                self._common.start_sharing(operations)
            if is_full:
                self._common.note_full(table)
                spills.append(self.sort(table))
                table = None
        few = min(_KEYS_PER_RUN * self.plan.num_reducers, _FEW_KEYS)
        if table and may_leave and len(table) < few:
            self._common.small_tables.append(table)
        elif table:
            spills.append(self.sort(table))
        return joined(spills)

    def united(self, tables: list[FoldTable]) -> FoldTable:
        whole = FoldTable(self._metrics(self._schema.shape).merging_operations)
        while tables:
            table = tables.pop()
            batch = table.take(Column.of(Kind.INDEX, range(len(table))))
            whole.add(batch.keys, batch.values)
        return whole

    def _fold_shared(self, shared: SharedFold, blocks: Iterable[Block]) -> Iterator[Partitioned]:
        self._common.give_to_shared(self._share.table_size)
        for keys, *inputs in blocks:
            shared.add(keys, inputs)
            sizes = shared.table_sizes
            if sum(sizes) > self._common.shared_limit or max(sizes) > self._share.table_size:
                table = shared.take(sizes.index(max(sizes)))
                self._common.note_full(table)
                yield self.sort(table)
                del table

    def _undealt(self, blocks: Iterable[Block], held: ExitStack) -> Iterator[Block]:
        count = self._common.bucket_count
        size = min(self._share.table_size // (2 * count), _BLOCK_BYTES.stop)
        overflow = Overflow(self._store.workspace, count, size, held)
        self._common.overflows.append(overflow)
        yield from (block for block in blocks if not overflow.deal(block))
        overflow.finish()

    def sort(self, table: FoldTable) -> Partitioned:
        if not table:
            return []
        size = table.nbytes
        order = self._key_order(table.finish())

        def take(start: int, stop: int) -> Batch:
            return table.take(order.rows.slice(start, stop))

        return [self._run_set(order.partitions, take, size)]


def _until(blocks: Iterator[Block], should_stop: Callable[[], bool]) -> Iterator[Block]:
    while not should_stop() and (block := next(blocks, None)):
        yield block
