"""The fold's map side: a lane for each thread, hash partitions behind them, and a last sort.

Distinct values are counted by a fold of their own, whose keys are a value and the job's key. Each
of its keys then adds one to the job's.
"""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from typing import Any, Self

from fastmr._core import Batch, ByteCounter, Column, KeyCodec, Kind, Operator, chained, finish_all
from fastmr._fold import FoldTable, Lane, NumberIdentities, Order
from fastmr.plan.budget import Share
from fastmr.plan.plan import Plan
from fastmr.records.schema import Schema
from fastmr.records.shape import REAL_KINDS, Records, Shape
from fastmr.shuffle.collectors import Collector, Encoded
from fastmr.shuffle.hash_partitions import HashPartitions, Setting
from fastmr.shuffle.run_set import Partitioned
from fastmr.shuffle.run_store import RunStore
from fastmr.shuffle.sinks import NativeCollector
from fastmr.shuffle.turns import Turns
from fastmr.steps.metrics.bound import BoundMetrics
from fastmr.steps.metrics.reducer import MetricReducer, require_room_for_key
from fastmr.steps.task import Task
from fastmr.threads import ordered_map

_PARTITIONS = range(64, 128)  # More would make the slices too short.
_INPUT_PER_PARTITION = 4 << 20
_LEAST_MEMORY = 64 << 10
_FEW_KEYS = 256
_THREADS_TO_MERGE = 4  # The lists of more are partitioned sooner than one thread merges them.
_SETTLED_AT_ONCE = 1 << 20  # Bytes.


class Folding:
    """What the threads of one map task have in common."""

    def __init__(self, plan: Plan, task: Task, store: RunStore, share: Share, size: int) -> None:
        self._setting = plan, task, store, share
        self._size = size
        self._lock = threading.Lock()
        self._held = ExitStack()
        self._lanes = 0
        self._turns: Turns | None = None
        self._pairs: list[_Pairs] = []
        self._partitions: HashPartitions | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: Any) -> None:
        self._partitions, self._turns, self._pairs = None, None, []
        self._held.__exit__(*exception)

    def new_collector(self) -> FoldCollector:
        self._lanes += 1
        return FoldCollector(*self._setting, self)

    def _begin(self, schema: Schema, metrics: BoundMetrics) -> HashPartitions:
        plan, task, store, share = self._setting
        self._schema, self._metrics = schema, metrics
        memory = max(share.table_size // (1 + len(metrics.distinct)), _LEAST_MEMORY)
        setting = Setting(
            store.workspace,
            share.threads,
            memory,
            task.stop_if_cancelled,
            self._held,
            self._allow_large_key,
        )
        by_size = min(max(self._size // _INPUT_PER_PARTITION, _PARTITIONS.start), _PARTITIONS.stop)
        count = max(by_size, 2 * share.threads)
        partitions = HashPartitions(metrics.operations, count, setting)
        self._pairs = [
            _Pairs(schema, metrics, state, pick, HashPartitions((), count, setting))
            for state, pick in metrics.distinct
        ]
        if plan.order != "free" and self._lanes > 1:
            self._turns = Turns(partitions)
        return partitions

    def operators(self, schema: Schema, metrics: BoundMetrics) -> list[Operator]:
        """One thread's, which take key columns and then value columns."""
        with self._lock:
            partitions = self._partitions = self._partitions or self._begin(schema, metrics)
        keys = list(enumerate(schema.shape.key.kinds))
        operators: list[Operator] = []
        inputs = [len(keys) + pick.column for pick in metrics.picks]
        if metrics.converts_inputs:
            operators.append(_Inputs(schema.shape, metrics))
            inputs = list(range(len(keys), len(keys) + len(inputs)))
        width = len(keys) + len(inputs if operators else schema.shape.value.fields)
        is_free = self._setting[0].order == "free"
        order = Order.FREE if is_free else Order.IN_TURN if self._turns else Order.ALONE
        # A value that is only counted apart is not dealt with the others.
        values = inputs[: metrics.folded_picks]
        lanes = [(partitions.new_lane(schema.codec, keys, values, order), partitions)]
        operators.append(lanes[0][0])
        for pairs in self._pairs:
            *before, lane = pairs.operators(inputs[pairs.pick], width)
            operators += [*before, lane]
            width += 2 * len(before)
            assert isinstance(lane, Lane)
            lanes.append((lane, pairs.partitions))
        for lane, _ in lanes[:-1]:
            lane.passes_on = True
        if self._turns:
            lanes[0][0].listener = self._turns
        return [*operators, _End(lanes, self._turns)]

    def _allow_large_key(self, table: FoldTable, in_file: int) -> int:
        if self._metrics.keeps_values:
            keys = table.keys()
            where = self._schema.keys_alone(keys).place(0).where
            require_room_for_key(where, table.nbytes, self._setting[3].memory, in_file)
        return table.nbytes + (1 << 20)

    def finish(self, collectors: Sequence[Collector], threads: int) -> list[Partitioned]:
        """Sort the keys: all at once, or as many at a time as the memory allows."""
        partitions, runs = self._partitions, list[Partitioned]()
        if partitions is None:
            return runs
        first = next(c for c in collectors if isinstance(c, FoldCollector))
        first.prepare_to_sort(self._schema, threads)
        if self._turns:
            self._turns.finish()
        for pairs in self._pairs:
            pairs.count_into(partitions)
        spread = self._metrics.keeps_values and threads > _THREADS_TO_MERGE
        limit, whole = threads * self._setting[3].table_size // 2, None
        with closing(partitions.finish(partial(self._settled, partitions), spread)) as tables:
            for table in tables:
                if whole is None:
                    whole = table
                else:
                    whole.absorb(table)
                if whole.nbytes > limit:
                    runs.append(first.sort(whole))
                    whole = None
        return [*runs, first.sort(whole)] if whole else runs

    def _settled(self, partitions: HashPartitions, table: FoldTable) -> FoldTable:
        if not self._metrics.keeps_values:
            return table
        rows = table.row_numbers()
        step = max(1, len(table) * _SETTLED_AT_ONCE // table.nbytes)

        def settle(start: int) -> tuple[Column, Sequence[Column]]:
            states = table.take(rows.slice(start, min(start + step, len(table))))
            return states.keys, self._metrics.settled(states.values)

        # A partition's table has a thread already.
        starts, is_alone = range(0, len(table), step), not partitions.is_used
        threads = min(self._setting[3].threads, len(starts)) if is_alone else 1
        settled = FoldTable(self._metrics.operations, len(table))
        for keys, states in ordered_map(settle, starts, threads):
            settled.add(keys, states, merging=True)
        return settled


class _Pairs:
    """The distinct pairs of a value and a key."""

    def __init__(
        self,
        schema: Schema,
        metrics: BoundMetrics,
        state: int,
        pick: int,
        partitions: HashPartitions,
    ) -> None:
        self.pick = pick
        self.partitions = partitions
        self._state = state
        self._key_kinds = schema.shape.key.kinds
        self._wide: dict[Any, int] = {}
        kind = metrics.picks[pick].field.kind
        self._is_number = kind in (Kind.NUMBER, *REAL_KINDS)
        self._kinds = [Kind.INT64] * 2 if self._is_number else [kind]
        # As RAW, text that starts with the byte 0xFF is not taken for missing.
        fields = [(Kind.RAW if k == Kind.TEXT else k, False, True, 0) for k in self._kinds]
        self._codec = KeyCodec([*fields, *schema.key_fields])

    def operators(self, position: int, width: int) -> list[Operator]:
        before = [NumberIdentities(position, self._wide)] if self._is_number else []
        value = zip([width, width + 1] if before else [position], self._kinds, strict=True)
        keys = [*value, *enumerate(self._key_kinds)]
        return [*before, self.partitions.new_lane(self._codec, keys)]

    def count_into(self, partitions: HashPartitions) -> None:
        def counted(pairs: FoldTable) -> FoldTable:
            counts = FoldTable(partitions.operations)
            counts.count_pairs(pairs, self._codec, len(self._kinds), self._state)
            if len(counts) <= _FEW_KEYS or not self.partitions.is_used:
                return counts
            partitions.take_states(counts)
            partitions.work()
            return FoldTable(partitions.operations, 1)

        few = FoldTable(partitions.operations)
        with closing(self.partitions.finish(counted)) as tables:
            for states in map(FoldTable.take, tables):
                few.add(states.keys, states.values, merging=True)
        partitions.leave(few)


class _Inputs(Operator):
    """For values that must be parsed, unboxed or ranked before they are folded."""

    def __init__(self, shape: Shape, metrics: BoundMetrics) -> None:
        self._shape = shape
        self._metrics = metrics

    def receive(self, columns: list[Column], rows: int, locate: Any) -> None:
        count = len(self._shape.key.fields)
        records = Records(self._shape, columns[:count], columns[count:], rows, locate)
        inputs = self._metrics.inputs(records.values, records.place)
        self.following.send([*records.keys, *inputs], rows, locate)


class _End(Operator):
    def __init__(self, lanes: list[tuple[Lane, HashPartitions]], turns: Turns | None) -> None:
        self._lanes = lanes
        self._turns = turns

    def finish(self) -> None:
        for lane, partitions in self._lanes:
            if isinstance(lane.listener, Turns):
                lane.listener.end_piece(lane)
            else:
                partitions.hand_in(lane)
                partitions.leave(lane.table)
        self._lanes = []

    def abort(self) -> None:
        if self._turns:
            self._turns.fail()


class FoldCollector(NativeCollector):
    """Only distinct keys are hashed for a reducer, sorted and stored."""

    def __init__(
        self, plan: Plan, task: Task, store: RunStore, share: Share, common: Folding
    ) -> None:
        super().__init__(plan, task, store, share)
        self._common = common

    def _operators(self, shape: Shape) -> list[Operator]:
        assert isinstance(self.plan.reducer, MetricReducer)
        return self._common.operators(self._schema_of(shape), self.plan.reducer.bound_to(shape))

    def sink(self, shape: Shape) -> list[Operator]:
        self._sunk = shape
        self._counter = ByteCounter(len(shape.key.fields), shape.key.as_text, shape.value.as_text)
        return [self._counter, *self._operators(shape)]

    def drain(self, loop: Iterator[Any], threads: int) -> Partitioned:
        for _ in loop:
            pass
        self.shape = self._sunk if self._counter.records else None
        self.tally.counters["MAP_OUTPUT_RECORDS"] += self._counter.records
        self.tally.counters["MAP_OUTPUT_BYTES"] += self._counter.hadoop_bytes
        return []

    def encode(self, records: Records) -> Encoded:
        return Encoded(records, records.keys[0], records.values, records.hadoop_bytes())

    def collect(self, batches: Iterable[Encoded], threads: int) -> Partitioned:
        first = None
        for records, *_ in self._counted(batches):
            self.task.stop_if_cancelled()
            first = first or chained(self._operators(records.shape))
            first.send([*records.keys, *records.values], records.size, records.locate)
        if first:
            finish_all(first)
        return []

    def prepare_to_sort(self, schema: Schema, threads: int) -> None:
        self._schema, self._threads = schema, threads

    def sort(self, table: FoldTable) -> Partitioned:
        size = table.nbytes
        order = self._key_order(table.finish())
        rows = order.rows

        def take(start: int, stop: int) -> Batch:
            return table.take(rows.slice(start, stop))

        return [self._store.defer(order.partitions, take, size, self._threads)]
