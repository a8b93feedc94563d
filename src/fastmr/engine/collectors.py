"""From a map's records to sorted runs: what both plans share, and the sort plan's way."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator

from fastmr import _core
from fastmr._core import Batch, Column, KeyOrder, Kind, Spill, SpillCutter
from fastmr.engine.budget import Share
from fastmr.engine.plan import Plan, ValueOrder
from fastmr.engine.runs import Partitioned, Run, RunStore, joined, merged_as_hadoop, windows
from fastmr.inputs.source import Tally
from fastmr.records.numbers import DOUBLE_SCALE
from fastmr.records.schema import Schema
from fastmr.records.shape import REAL_KINDS, Records, Shape, require_one_key_type
from fastmr.steps.base import made
from fastmr.steps.metric_reducer import BoundMetrics, MetricReducer
from fastmr.steps.task import Task
from fastmr.threads import ordered_map

KEPT_RUN = 2048  # The least that a run in memory takes, however few its records.
_MEMORY_BLOCK = 16 << 20  # Large enough for huge pages.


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
        self._metrics: BoundMetrics | None = None
        self._threads = 1

    @abstractmethod
    def collect(self, batches: Iterable[Records], threads: int) -> Partitioned: ...

    def _counted(self, batches: Iterable[Records]) -> Iterator[Records]:
        counters, shape = self.tally.counters, None
        for records in batches:
            if not records.size:
                continue
            if shape is not None and records.shape.key is not shape.key:
                require_one_key_type([shape, records.shape])
            if shape is None or records.shape.foreign > shape.foreign:
                self.shape = shape = records.shape
                self._schema = Schema(shape, self.plan.ordering)
                if isinstance(self.plan.reducer, MetricReducer) and self.plan.combiner is None:
                    self._metrics = self.plan.reducer.bound_to(shape)
            counters["MAP_OUTPUT_RECORDS"] += records.size
            counters["MAP_OUTPUT_BYTES"] += shape.key.total_size(records.keys)
            counters["MAP_OUTPUT_BYTES"] += shape.value.total_size(records.values)
            yield records

    def _key_order(self, keys: Column) -> KeyOrder:
        count = self.plan.num_reducers
        if count == 1:
            return KeyOrder(keys, threads=self._threads)
        records = self._schema.keys_alone(keys)
        partitions = self.plan.partitioner.partitions(records, self._schema, count)
        return KeyOrder(keys, partitions, count, self._threads)

    def _blocks(
        self, take: Callable[[int, int], Batch], start: int, stop: int, size: int, in_memory: bool
    ) -> Iterator[Batch]:
        """`size` is the bytes of an average record."""
        step = max(1, (_MEMORY_BLOCK if in_memory else self._store.block_size) // size)

        def block(first: int) -> Batch:
            self.task.stop_if_cancelled()
            return take(first, min(first + step, stop))

        firsts = range(start, stop, step)
        return ordered_map(block, firsts, min(self._threads if in_memory else 1, len(firsts)))


class SortCollector(Collector):
    """Cuts spills where Hadoop would, if that can show, and otherwise when memory is full."""

    def collect(self, batches: Iterable[Records], threads: int) -> Partitioned:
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

    def _spills(self, batches: Iterable[Records]) -> Iterator[Spill]:
        plan, spill = self.plan, self._store.new_spill()
        partitioner = plan.partitioner.for_task()
        cutter = SpillCutter(plan.sort_buffer.size, plan.sort_buffer.spill_share)
        for records in self._counted(batches):
            keys, values = self._schema.encode(records)
            self._note_scales(records)
            if plan.parts_equal_keys:
                partitions = partitioner.partitions(records, self._schema, plan.num_reducers)
                keys = _core.tag_keys(keys, partitions)
            if plan.follows_hadoop:
                key_sizes = records.shape.key.sizes(records.keys, records.size)
                cuts = cutter.cuts(
                    key_sizes, records.shape.value.sizes(records.values, records.size)
                )
            else:
                cuts = [0] if spill.nbytes > self._share.table_size else []
            start = 0
            for cut in cuts:
                spill.add(keys, values, start, cut)
                yield spill
                spill, start = self._store.new_spill(), cut
            spill.add(keys, values, start, records.size)
        if len(spill):
            yield spill

    def _note_scales(self, records: Records) -> None:
        """A metric over whole groups must see one type of number in all of them."""
        reducer = self.plan.reducer
        if not isinstance(reducer, MetricReducer) or not reducer.needs_whole_groups(records.shape):
            return
        metrics = self._metrics or reducer.bound_to(records.shape)
        scales = list(map(_scale_of, metrics.inputs(records.values, records.place)))
        self.scales = list(map(max, scales, self.scales or scales))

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
        in_memory, runs = self._store.may_keep(size + KEPT_RUN * len(ranges)), {}
        for partition, start, stop in ranges:
            are_kept = in_memory and plan.combiner is None
            blocks = self._blocks(spill.take, start, stop, size // len(spill) + 1, are_kept)
            if plan.combiner is None:
                run = self._store.add(blocks, in_memory, schema if order == "hadoop" else None)
            else:
                whole = Run(stop - start, 0, blocks)  # type: ignore[arg-type]
                run = self._combine(whole, schema, in_memory, order == "hadoop")
            if run:
                runs[partition] = run
        self._store.recycle(spill)
        return runs

    def _combine(self, run: Run, schema: Schema, in_memory: bool, as_hadoop: bool) -> Run | None:
        assert self.plan.combiner is not None
        schema = schema.ungrouped()
        outputs = self.plan.combiner.combine(windows(run, not as_hadoop), schema, self.task)
        hadoop_size = 0

        def batches() -> Iterator[Batch]:
            nonlocal hadoop_size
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
                hadoop_size += own.run_bytes(batch) if as_hadoop else 0
                yield batch

        combined = self._store.add(batches(), in_memory, None)
        self.tally.count("COMBINE_INPUT_RECORDS", run.records)
        self.tally.count("COMBINE_OUTPUT_RECORDS", combined.records if combined else 0)
        return combined and combined._replace(hadoop_size=hadoop_size)


def _scale_of(column: Column) -> int:
    if column.kind == Kind.NUMBER:
        return _core.largest_scale(column)
    return DOUBLE_SCALE if column.kind in (Kind.OBJECT, *REAL_KINDS) else 0
