"""From a map's records to sorted runs: what both plans share, and the sort plan's way."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from fastmr import _core
from fastmr._core import Batch, Column, KeyOrder, Kind, Spill, SpillCutter
from fastmr.formats.source import Tally
from fastmr.plan.budget import Share
from fastmr.plan.plan import Plan, ValueOrder
from fastmr.records.numbers import DOUBLE_SCALE
from fastmr.records.schema import Schema
from fastmr.records.shape import REAL_KINDS, Records, Shape, made, require_one_key_type
from fastmr.shuffle.runs import Partitioned, Run, RunStore, joined, merged_as_hadoop, windows
from fastmr.steps.base import IdentityReducer
from fastmr.steps.metrics.reducer import MetricReducer
from fastmr.steps.task import Task
from fastmr.threads import ordered_map

T = TypeVar("T")

KEPT_RUN = 2048  # The least that a run in memory takes, however few its records.
_MEMORY_BLOCK = 16 << 20  # Large enough for huge pages.
# Records in which to find repeats. A job that groups expects them, maybe after a round of all keys.
_SORT_TRIAL, _GROUP_TRIAL = 1 << 10, 1 << 17
_SPAN = 16  # Where a value lies in the spill, if a run in memory leaves it there.


class Encoded(NamedTuple):
    """Records, with all that any thread can work out about them before they are collected."""

    records: Records
    keys: Column
    values: Sequence[Column]
    hadoop_bytes: int
    hadoop_sizes: Sequence[Column] = ()  # Of each key and each value, if spills follow Hadoop's.
    scales: Sequence[int] = ()


class Collector(ABC):
    """Takes the records of one task or, where order is free, of one of its threads."""

    def __init__(self, plan: Plan, task: Task, store: RunStore, share: Share) -> None:
        self.plan = plan
        self.task = task
        self.tally = Tally()
        self.shape: Shape | None = None  # Of the runs; None until there are records.
        self.scales: list[int] = []
        self.orders: set[ValueOrder] = set()  # Those that its spills were sorted in.
        self._store = store
        self._share = share
        self._schema: Schema
        self._last_schema: Schema | None = None
        self._threads = 1

    @abstractmethod
    def encode(self, records: Records) -> Encoded:
        """Threads may call this at once. There is at least one record."""

    @abstractmethod
    def collect(self, batches: Iterable[Encoded], threads: int) -> Partitioned: ...

    def _schema_of(self, shape: Shape) -> Schema:
        schema = self._last_schema
        if schema is None or (schema.shape is not shape and schema.shape != shape):
            schema = self._last_schema = Schema(shape, self.plan.ordering)
        return schema

    def _counted(self, batches: Iterable[Encoded]) -> Iterator[Encoded]:
        counters, shape = self.tally.counters, None
        for encoded in batches:
            records = encoded.records
            if shape is not None and records.shape.key is not shape.key:
                require_one_key_type([shape, records.shape])
            if shape is None or records.shape.foreign > shape.foreign:
                self.shape = shape = records.shape
                self._schema = self._schema_of(shape)
            counters["MAP_OUTPUT_RECORDS"] += records.size
            counters["MAP_OUTPUT_BYTES"] += encoded.hadoop_bytes
            yield encoded

    def _key_order(self, keys: Column) -> KeyOrder:
        count = self.plan.num_reducers
        if count == 1:
            return KeyOrder(keys, threads=self._threads)
        records = self._schema.keys_alone(keys)
        partitions = self.plan.partitioner.partitions(records, self._schema, count)
        return KeyOrder(keys, partitions, count, self._threads)

    def _blocks(
        self, take: Callable[[int, int], T], start: int, stop: int, size: int, in_memory: bool
    ) -> Iterator[T]:
        """`size` is the bytes of an average record."""
        step = max(1, (_MEMORY_BLOCK if in_memory else self._store.block_size) // size)

        def block(first: int) -> T:
            self.task.stop_if_cancelled()
            return take(first, min(first + step, stop))

        firsts = range(start, stop, step)
        return ordered_map(block, firsts, min(self._threads if in_memory else 1, len(firsts)))


class SortCollector(Collector):
    """Cuts spills where Hadoop would, if that can show, and otherwise when memory is full."""

    def encode(self, records: Records) -> Encoded:
        plan, shape = self.plan, records.shape
        keys, values = self._schema_of(shape).encode(records)
        scales = list[int]()
        if isinstance(plan.reducer, MetricReducer) and plan.reducer.needs_whole_groups(shape):
            inputs = plan.reducer.bound_to(shape).inputs(records.values, records.place)
            scales += map(_scale_of, inputs)  # It must see one type of number in all its groups.
        if not plan.follows_hadoop:
            return Encoded(records, keys, values, records.hadoop_bytes(), (), scales)
        sizes = [
            shape.key.sizes(records.keys, records.size),
            shape.value.sizes(records.values, records.size),
        ]
        return Encoded(records, keys, values, sum(map(_core.total, sizes)), sizes, scales)

    def collect(self, batches: Iterable[Encoded], threads: int) -> Partitioned:
        plan = self.plan
        self._combined_shape: Shape | None = None
        threads = self._threads = threads if plan.map_runs != "python" else 1
        unsorted, cancel = self._spills(batches), self.task.cancelled
        spills = list(ordered_map(self._sort, unsorted, threads, ahead=threads, cancel=cancel))
        if self.shape and self._combined_shape:
            foreign = self.shape.foreign or self._combined_shape.foreign
            self.shape = self._combined_shape._replace(foreign=foreign)
        runs = joined(spills)
        if self.orders == {"hadoop"} and len(spills) > plan.sort_buffer.merge_factor:
            for partition in runs:
                each = [spill.get(partition) for spill in spills]
                runs[partition] = merged_as_hadoop(each, plan.sort_buffer.merge_factor)
        if plan.combiner and self.shape and len(spills) >= plan.sort_buffer.spills_to_combine_again:
            schema, as_hadoop = Schema(self.shape, plan.ordering), self.orders == {"hadoop"}
            combined = {
                partition: self._combine(
                    self._store.narrowed(run, self._share.fan_in, as_hadoop),
                    schema,
                    self._store.may_keep(64 * run.records) and not run.open_files(),
                    as_hadoop,
                )
                for partition, run in sorted(runs.items())
            }
            runs = {partition: run for partition, run in combined.items() if run}
        return runs

    def _spills(self, batches: Iterable[Encoded]) -> Iterator[Spill]:
        plan = self.plan
        trial = _SORT_TRIAL if isinstance(plan.reducer, IdentityReducer) else _GROUP_TRIAL
        spill = self._store.new_spill(trial)
        partitioner = plan.partitioner.for_task()
        cutter = SpillCutter(plan.sort_buffer.size, plan.sort_buffer.spill_share)
        for records, keys, values, _, hadoop_sizes, scales in self._counted(batches):
            self.scales = list(map(max, scales, self.scales or scales))
            if plan.parts_equal_keys:
                partitions = partitioner.partitions(records, self._schema, plan.num_reducers)
                keys = _core.tag_keys(keys, partitions)
            if plan.follows_hadoop:
                cuts = cutter.cuts(*hadoop_sizes)
            else:
                cuts = [0] if spill.nbytes > self._share.table_size else []
            start = 0
            for cut in cuts:
                spill.add(keys, values, start, cut)
                yield spill
                spill, start = self._store.new_spill(trial), cut
            spill.add(keys, values, start, records.size)
        if len(spill):
            yield spill

    def _sort(self, spill: Spill) -> Partitioned:
        plan, schema, size = self.plan, self._schema, spill.nbytes
        order = "input" if schema.shape.foreign and plan.order == "hadoop" else plan.order
        self.orders.add(order)
        keys = spill.finish()
        if plan.parts_equal_keys:
            keys, partitions = _core.untag_keys(keys)
            key_order = KeyOrder(keys, partitions, plan.num_reducers, self._threads)
        else:
            key_order = self._key_order(keys)
        ranges = spill.sort(keys, key_order, order == "hadoop")
        del key_order
        in_memory = self._store.may_keep(size + _SPAN * len(spill) + KEPT_RUN * len(ranges))
        runs, record_size = {}, size // len(spill) + 1

        def sized(start: int, stop: int) -> tuple[Batch, int]:
            batch = spill.take(start, stop, in_memory)
            return batch, schema.run_bytes(batch) if order == "hadoop" else 0

        for partition, start, stop in ranges:
            if plan.combiner is None:
                blocks = self._blocks(sized, start, stop, record_size, in_memory)
                run = self._store.add(blocks, in_memory)
            else:
                batches = self._blocks(spill.take, start, stop, record_size, False)
                whole = Run(stop - start, 0, batches)  # type: ignore[arg-type]
                run = self._combine(whole, schema, in_memory, order == "hadoop")
            if run:
                runs[partition] = run
        self._store.recycle(spill)
        return runs

    def _combine(self, run: Run, schema: Schema, in_memory: bool, as_hadoop: bool) -> Run | None:
        assert self.plan.combiner is not None
        schema = schema.ungrouped()
        outputs = self.plan.combiner.combine(windows(run, not as_hadoop), schema, self.task)

        def batches() -> Iterator[tuple[Batch, int]]:
            for records in map(made, outputs):
                self.task.stop_if_cancelled()
                if self._combined_shape is None or records.shape.foreign:
                    self._combined_shape = records.shape._replace(quoted=schema.shape.quoted)
                own = (
                    schema
                    if records.shape == schema.shape
                    else Schema(records.shape, schema.ordering)
                )
                keys, values = own.encode(records)
                batch = Batch(keys.packed(), Column.counting(records.size + 1), values).coalesced()
                yield batch, own.run_bytes(batch) if as_hadoop else 0

        combined = self._store.add(batches(), in_memory)
        self.tally.count("COMBINE_INPUT_RECORDS", run.records)
        self.tally.count("COMBINE_OUTPUT_RECORDS", combined.records if combined else 0)
        return combined


def _scale_of(column: Column) -> int:
    if column.kind == Kind.NUMBER:
        return _core.largest_scale(column)
    return DOUBLE_SCALE if column.kind in (Kind.OBJECT, *REAL_KINDS) else 0
