"""From a map's records to run sets: what every form of shuffle shares."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence

from fastmr._core import Column, KeyOrder
from fastmr.formats.source import Tally
from fastmr.plan.budget import Share
from fastmr.plan.plan import Plan, ValueOrder
from fastmr.records.schema import Schema
from fastmr.records.shape import Records, Shape, require_one_key_type
from fastmr.shuffle.run_set import Partitioned
from fastmr.shuffle.run_store import RunStore
from fastmr.steps.task import Task
from fastmr.tuples import NamedTuple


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
