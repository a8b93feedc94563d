"""The shuffles that sort every record: in any order or the input's, or in Hadoop's."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from fastmr import _core
from fastmr._core import Batch, Column, KeyOrder, Kind, Operator, Spill, SpillCutter, SpillSink
from fastmr.plan.budget import Share
from fastmr.records.numbers import DOUBLE_SCALE
from fastmr.records.schema import Schema
from fastmr.records.shape import REAL_KINDS, Records, Shape, made
from fastmr.shuffle.base import Collected, MapSide, Shuffle
from fastmr.shuffle.collectors import Encoded
from fastmr.shuffle.reading import PartitionReader
from fastmr.shuffle.run_set import Partitioned, joined
from fastmr.shuffle.run_store import RunStore, sizes_in_hadoop
from fastmr.shuffle.runs import Run, merged, windows
from fastmr.shuffle.sinks import NativeCollector
from fastmr.steps.base import Gathered, IdentityReducer
from fastmr.steps.metrics.bound import BoundMetrics
from fastmr.steps.metrics.reducer import MetricReducer
from fastmr.steps.native import records_of
from fastmr.steps.task import Task
from fastmr.threads import ordered_map

# Records in which to find repeats. A job that groups expects them, maybe after a round of all keys.
_SORT_TRIAL, _GROUP_TRIAL = 1 << 10, 1 << 17
_SMALL_SPILL = 2 << 20
_SPAN = 16  # Where a value lies in the spill, if a run in memory leaves it there.


class Sort(Shuffle):
    """A key's values stay in the order in which a collector took them."""

    name = "sort"

    def collect(
        self, mapping: MapSide, task: Task, store: RunStore, share: Share, size: int
    ) -> Collected:
        return mapping.collect(partial(SortCollector, self, task, store, share))

    def for_shape(self, shape: Shape) -> Sort:
        return self


class HadoopSort(Sort):
    """A key's values come as Hadoop's quicksort and its tree of merges leave them."""

    is_stable = False

    def for_shape(self, shape: Shape) -> Sort:
        """Values that Hadoop has no twin for have no order there."""
        return Sort(self.plan._replace(order="input")) if shape.foreign else self

    def merge_inputs(self, maps: Sequence[Partitioned]) -> Sequence[Partitioned]:
        return maps

    def merge_spills(self, spills: Sequence[Run | None]) -> Run:
        runs, factor = [run for run in spills if run], self.plan.sort_buffer.merge_factor
        if len(spills) > factor:
            runs.sort(key=lambda run: run.hadoop_size)
            width = (len(spills) - 2) % (factor - 1) + 2
            while len(runs) > width:
                run, runs, width = merged(runs[:width]), runs[width:], factor
                runs.insert(_place_by_size(runs, run.hadoop_size), run)
        return merged(runs)

    def _early_merges(self, run: Run, fan_in: int) -> Sequence[Run]:
        """Only merges that Hadoop's own tree has can be made first."""
        return run.merged if any(inner.merged for inner in run.merged) else ()


def _place_by_size(runs: Sequence[Run], size: int) -> int:
    # Not `bisect`: among runs of equal size, the first one probed decides.
    low, high = 0, len(runs) - 1
    while low <= high:
        middle = (low + high) // 2
        if runs[middle].hadoop_size == size:
            return middle
        low, high = (middle + 1, high) if runs[middle].hadoop_size < size else (low, middle - 1)
    return low


class SortCollector(NativeCollector):
    """Cuts spills where Hadoop would, if that can show, and otherwise when memory is full."""

    def __init__(self, shuffle: Sort, task: Task, store: RunStore, share: Share) -> None:
        super().__init__(shuffle.plan, task, store, share)
        self._shuffle = shuffle
        self._combined_shape: Shape | None = None
        plan, buffer = self.plan, self.plan.sort_buffer
        trial = _SORT_TRIAL if isinstance(plan.reducer, IdentityReducer) else _GROUP_TRIAL
        cutter = SpillCutter(buffer.size, buffer.spill_share) if plan.follows_hadoop else None
        is_parted = not (shuffle.is_stable or plan.combiner) and plan.num_reducers > 1
        self._sink = SpillSink(partial(store.new_spill, trial), share.table_size, cutter, is_parted)
        self._noting = threading.Lock()
        self._partitioner = plan.partitioner.for_task()

    def encode(self, records: Records) -> Encoded:
        plan, shape = self.plan, records.shape
        keys, values = self._schema_of(shape).encode(records)
        scales = list[int]()
        if (bound := self._whole_group_metrics(shape)) and bound.converts_inputs:
            scales += map(_scale_of, bound.inputs(records.values, records.place))
        if not plan.follows_hadoop:
            return Encoded(records, keys, values, records.hadoop_bytes(), (), scales)
        sizes = [
            shape.key.sizes(records.keys, records.size),
            shape.value.sizes(records.values, records.size),
        ]
        return Encoded(records, keys, values, sum(map(_core.total, sizes)), sizes, scales)

    def _whole_group_metrics(self, shape: Shape) -> BoundMetrics | None:
        """They must see one type of number in all their groups, so their scales are noted."""
        reducer = self.plan.reducer
        if isinstance(reducer, MetricReducer) and reducer.needs_whole_groups(shape):
            return reducer.bound_to(shape)
        return None

    def sink(self, shape: Shape) -> list[Operator]:
        plan, self._mapped_shape = self.plan, shape
        bound = self._whole_group_metrics(shape)
        if plan.ordering.comparator or plan.parts_equal_keys or (bound and bound.converts_inputs):
            return [_InPython(shape, self._encode_and_add), self._sink]
        columns = range(len(shape.value.fields))
        narrows = list(map(bound.may_narrow, columns)) if bound and not plan.combiner else ()
        codec = self._schema_of(shape).codec
        self._sink.take(codec, shape.key.as_text, shape.value.as_text, narrows)
        return [self._sink]

    def drain(self, loop: Iterator[Spill], threads: int) -> Partitioned:
        def spills() -> Iterator[Spill]:
            for spill in loop:
                self.shape, self._schema = self._mapped_shape, self._schema_of(self._mapped_shape)
                yield spill

        runs = self._runs_of(spills(), threads)
        self.tally.counters["MAP_OUTPUT_RECORDS"] += self._sink.records
        self.tally.counters["MAP_OUTPUT_BYTES"] += self._sink.hadoop_bytes
        return runs

    def collect(self, batches: Iterable[Encoded], threads: int) -> Partitioned:
        return self._runs_of(self._spills(batches), threads)

    def _runs_of(self, unsorted: Iterator[Spill], threads: int) -> Partitioned:
        plan = self.plan
        threads = self._threads = threads if plan.map_runs != "python" else 1
        cancel = self.task.cancelled
        spills = list(ordered_map(self._sort, unsorted, threads, ahead=threads, cancel=cancel))
        if self.shape and self._combined_shape:
            foreign = self.shape.foreign or self._combined_shape.foreign
            self.shape = self._combined_shape._replace(foreign=foreign)
        runs, store = joined(spills), self._store
        if plan.combiner and self.shape and len(spills) >= plan.sort_buffer.spills_to_combine_again:
            store.make_readable()
            shuffle = self._shuffle if self.orders == {plan.order} else Sort(plan)
            every = range(plan.num_reducers)
            merges = PartitionReader(shuffle, [runs], every, store.workspace, self._share).runs()
            are_kept = not any(isinstance(each.blocks, str) for each in runs)
            in_memory = are_kept and store.may_keep(sum(each.nbytes for each in runs))
            return self._combine(merges, Schema(self.shape, plan.ordering), shuffle, in_memory)
        return runs

    def _spills(self, batches: Iterable[Encoded]) -> Iterator[Spill]:
        ready = self._sink.ready
        for encoded in self._counted(batches):
            self._add(encoded)
            while ready:
                yield ready.pop(0)
        self._sink.finish()
        while ready:
            yield ready.pop(0)

    def _encode_and_add(self, records: Records) -> None:
        self._add(next(self._counted([self.encode(records)])))

    def _add(self, encoded: Encoded) -> None:
        records, keys, values, _, hadoop_sizes, scales = encoded
        self._note_scales(scales)
        if self.plan.parts_equal_keys:
            partitions = self._partitioner.partitions(records, self._schema, self.plan.num_reducers)
            keys = _core.tag_keys(keys, partitions)
        self._sink.add(keys, values, *hadoop_sizes)

    def _note_scales(self, scales: Sequence[int]) -> None:
        with self._noting:
            if scales:
                self.scales = list(map(max, scales, self.scales or scales))

    def _sort(self, spill: Spill) -> Partitioned:
        plan, schema, size, store = self.plan, self._schema, spill.nbytes, self._store
        shuffle = self._shuffle.for_shape(schema.shape)
        self.orders.add(shuffle.plan.order)
        if (bound := self._whole_group_metrics(schema.shape)) and not bound.converts_inputs:
            self._note_scales([_scale_of(spill.values[pick.column]) for pick in bound.picks])
        keys = spill.finish()
        if plan.parts_equal_keys:
            keys, partitions = _core.untag_keys(keys)
            key_order = KeyOrder(keys, partitions, plan.num_reducers, self._threads)
        else:
            key_order = self._key_order(keys)
        ranges = spill.sort(keys, key_order, not shuffle.is_stable, self._threads)
        key_ranges = key_order.partitions if plan.combiner else ()
        del key_order
        in_memory = store.may_keep(size + _SPAN * len(spill), len(ranges))
        runs: Partitioned
        if plan.combiner is None:
            sizes = () if shuffle.is_stable else spill.sizes_in_hadoop(ranges)
            runs = [store.cut(ranges, spill, size, in_memory, self._threads, sizes)]
        elif (
            plan.combiner.row_for_each == "group"
            and size < _SMALL_SPILL
            and not plan.ordering.comparator
        ):
            whole = spill.take(0, len(spill))
            runs = self._combine_together(whole, key_ranges, schema, shuffle, in_memory)
        else:
            step = max(1, store.block_size * len(spill) // size)

            def run(start: int, stop: int) -> Run:
                blocks = (spill.take(at, min(at + step, stop)) for at in range(start, stop, step))
                return Run(stop - start, 0, blocks)

            each = ((partition, run(start, stop)) for partition, start, stop in ranges)
            runs = self._combine(each, schema, shuffle, in_memory)
        store.recycle(spill)
        return runs

    def _combine_together(
        self,
        batch: Batch,
        key_ranges: Sequence[tuple[int, int, int]],
        schema: Schema,
        shuffle: Sort,
        in_memory: bool,
    ) -> Partitioned:
        """A combiner that gives one record for each key takes all the partitions in one call."""
        assert self.plan.combiner is not None
        [output] = self.plan.combiner.combine(
            iter([Gathered(batch)]), schema.ungrouped(), self.task
        )
        records = made(output).detached()
        combined = Batch(batch.keys, Column.counting(len(batch) + 1), records.values)
        self.tally.count("COMBINE_INPUT_RECORDS", batch.records)
        self.tally.count("COMBINE_OUTPUT_RECORDS", combined.records)
        own, starts = self._schema_after_combiner(records, schema), [r[1] for r in key_ranges]
        sizes = () if shuffle.is_stable else sizes_in_hadoop(own, combined, starts)
        return [self._store.cut(key_ranges, combined.slice, combined.nbytes, in_memory, 1, sizes)]

    def _combine(
        self, runs: Iterable[tuple[int, Run]], schema: Schema, shuffle: Sort, in_memory: bool
    ) -> Partitioned:
        schema, combiner = schema.ungrouped(), self.plan.combiner
        assert combiner is not None

        def batches() -> Iterator[tuple[int, Batch, int]]:
            for partition, run in runs:
                self.tally.count("COMBINE_INPUT_RECORDS", run.records)
                for output in combiner.combine(windows(run, shuffle.is_stable), schema, self.task):
                    self.task.stop_if_cancelled()
                    if (records := made(output)).size:
                        own = self._schema_after_combiner(records, schema)
                        keys, values = own.encode(records)
                        bounds = Column.counting(records.size + 1)
                        batch = Batch(keys.packed(), bounds, values).coalesced()
                        size = 0 if shuffle.is_stable else sizes_in_hadoop(own, batch)[0]
                        yield partition, batch, size

        combined = self._store.collect(batches(), in_memory)
        self.tally.count("COMBINE_OUTPUT_RECORDS", combined.records)
        return [combined]

    def _schema_after_combiner(self, records: Records, schema: Schema) -> Schema:
        if self._combined_shape is None or records.shape.foreign:
            self._combined_shape = records.shape._replace(quoted=schema.shape.quoted)
        return schema if records.shape == schema.shape else Schema(records.shape, schema.ordering)


class _InPython(Operator):
    """Stands before the sink where Python must see the records: it adds them to the sink itself."""

    def __init__(self, shape: Shape, add: Callable[[Records], None]) -> None:
        self._shape = shape
        self._add = add

    def receive(self, columns: list[Column], rows: int, locate: Any) -> None:
        self._add(records_of(self._shape, columns, rows, locate))


def _scale_of(column: Column) -> int:
    if column.kind == Kind.NUMBER:
        return _core.largest_scale(column)
    return DOUBLE_SCALE if column.kind in (Kind.OBJECT, *REAL_KINDS) else 0
