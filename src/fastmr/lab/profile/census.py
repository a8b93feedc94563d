"""One map pass that finds each distinct key's hash, records and bytes.

It is a fold: the job's own mapper runs, and its values are replaced by their sizes.
"""

from __future__ import annotations

import os
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from fastmr import _core, _loads
from fastmr._core import Column, Kind, Operation, Window
from fastmr.errors import JobError
from fastmr.formats.source import Reader, Rows, Source
from fastmr.lab.profile.key_store import KeyStore, Numbers
from fastmr.plan.plan import Steps, make_plan
from fastmr.records.schema import Ordering, Schema
from fastmr.records.shape import Field, Records, Shape, Side
from fastmr.records.types import Declared
from fastmr.runtime.driver import Driver, total_of
from fastmr.runtime.execute import RunOptions, driving
from fastmr.runtime.reports import TaskReport
from fastmr.shuffle.runs import Run, narrowed, windows
from fastmr.shuffle.workspace import Workspace
from fastmr.steps.base import BoundMapper, Demand, MapStep
from fastmr.steps.metrics.basic import Count, Sum
from fastmr.steps.metrics.reducer import MetricReducer
from fastmr.steps.partition.partitioners import ByHash, Partitioner
from fastmr.steps.task import Task
from fastmr.threads import ordered_map

PROBE_COUNT = 7
_PROBE = "fastmr/records for part "
_SIZES = Side((Field("size", Kind.INT64),))
_WINDOW_BYTES = 4 << 20  # A sweep is quickest over long blocks.


class Census(NamedTuple):
    keys: KeyStore
    schema: Schema | None  # Of `keys`. None if there are none.
    tasks: list[TaskReport]
    counters: dict[str, int]
    threads: int
    can_reread: bool
    sample: Column | None  # For a partitioner that needs one.
    probed: list[int]  # With a `probe`: the records that it sent to each of PROBE_COUNT parts.


def take_census(
    steps: Steps, given: Any, options: RunOptions, group_fields: int | None, probe: bool
) -> Census:
    """With `group_fields`, those fields are the key. `probe` also tries the job's partitioner."""
    weighing = _Weighing(steps, group_fields, probe)
    no_types = Declared(None, None)
    counting = steps._replace(
        mapper=weighing,
        reducer=MetricReducer([Count()], no_types),
        combiner=None,
        partitioner=ByHash(),
        num_reducers=1,
        ordering=Ordering(),
        salting=None,
    )
    with driving(counting, given, options._replace(plan="fold")) as (driver, source):
        sample = None
        if steps.partitioner.needs_sample:
            from fastmr.runtime.sampling import sample_keys

            sample = sample_keys(make_plan(steps, source), source.splits())
        value_size = weighing.value_size
        if value_size is None:
            summing = MetricReducer([Sum()], no_types).for_fold_plan()
            driver.plan = driver.plan._replace(reducer=summing)
        maps = driver.map()
        driver.save_skipped(maps, source.bad_rows_path)
        run, shuffled = driver.partition_runs(maps).get(0), driver.shuffled(maps)
        schema = shuffled.schema if run and shuffled else None
        keys = KeyStore(driver.budget.limit // 8, options.temp_dir)
        threads = driver.budget.reduce_workers(run.records if run else 0, False)
        if run and schema:
            blocks = ordered_map(
                lambda window: _weigh(window, schema, hashing_of(steps), value_size),
                merged_windows(driver, run, size=min(_WINDOW_BYTES, driver.budget.limit // 256)),
                threads,
            )
            for block in blocks:
                keys.add(*block)
    counters = dict(total_of(maps).counters)
    probed = [counters.pop(f"{_PROBE}{part}", 0) for part in range(PROBE_COUNT)]
    # What came through a pipe was kept in a file that has gone by now.
    is_gone = any(os.path.isabs(path) and not os.path.exists(path) for path in source.paths)
    can_reread = not is_gone and not hasattr(given, "__next__")
    tasks = [output.report for output in maps]
    return Census(keys, schema, tasks, counters, threads, can_reread, sample, probed)


def hashing_of(steps: Steps) -> ByHash:
    """The hash that a census keeps: the job's own, if it has one."""
    return steps.partitioner if isinstance(steps.partitioner, ByHash) else ByHash()


def merged_windows(driver: Driver, run: Run, **options: Any) -> Iterator[Window]:
    """A run's records by key, within the driver's memory."""
    share = driver.budget.share(1, 1, False)
    return windows(narrowed(run, Workspace(driver.scratch), share, False), False, **options)


def _weigh(
    window: Window, schema: Schema, hashing: ByHash, value_size: int | None
) -> tuple[Column, Numbers]:
    batch = window.gather()
    operations = [(Operation.ADD_COUNTS, 0), (Operation.SUM, 1)]
    counts, *sums = _core.fold_groups(batch, operations[: len(batch.values)])
    records = schema.keys_alone(batch.keys)
    if value_size is None:
        sizes = _core.cast(sums[0], Kind.INT64)
    else:
        key_sizes = schema.shape.key.sizes(records.keys, records.size)
        sizes = _int64(_loads.multiply_sizes(key_sizes.values, value_size, counts.values))
    return batch.keys, Numbers(hashing.hashes(records), counts, sizes)


def _int64(numbers: array[int]) -> Column:
    return Column.wrap(Kind.INT64, numbers)


class _Weighing(MapStep):
    def __init__(self, steps: Steps, group_fields: int | None, probe: bool) -> None:
        self.tabular, self.needs_arrow = steps.mapper.tabular, steps.mapper.needs_arrow
        self.value_size: int | None = None  # If every value has the same.
        self._steps, self._group_fields, self._probe = steps, group_fields, probe

    def bind(self, source: Source, demand: Demand) -> tuple[Reader, BoundMapper]:
        """What the mapper emits depends on what the job's own reducer asks of it."""
        plan = make_plan(self._steps, source)
        if plan.mapper.shape and not self._group_fields:
            self.value_size = _fixed_size(plan.mapper.shape.value)
        probe = self._steps.partitioner if self._probe else None
        return plan.reader, _Weigher(plan.mapper, self.value_size, self._group_fields, probe)


def _fixed_size(side: Side) -> int | None:
    if side.as_text or any(kind <= Kind.OBJECT for kind in side.kinds):
        return None
    return _core.hadoop_bytes(Column.wrap(kind, bytes(16)).slice(0, 1) for kind in side.kinds)


class _Weigher(BoundMapper):
    def __init__(
        self,
        mapper: BoundMapper,
        value_size: int | None,
        group_fields: int | None,
        probe: Partitioner | None,
    ) -> None:
        self._mapper, self._group_fields, self._probe = mapper, group_fields, probe
        self._sizes = _SIZES if value_size is None else Side(())
        self.runs = probe.runs if probe else mapper.runs
        self.stateless = mapper.stateless and not probe
        self.shape = mapper.shape and self._weighed(mapper.shape)

    def _weighed(self, shape: Shape) -> Shape:
        return Shape(shape.key._replace(fields=shape.key.fields[: self._group_fields]), self._sizes)

    def map(self, blocks: Iterable[Rows], task: Task) -> Iterator[Records]:
        for records in self._mapper.map(blocks, task):
            shape, keys, values, rows, locate = records
            if not rows:
                continue
            self._try_partitioner(records, task)
            sizes = []
            if self._sizes.fields:
                sides = shape.key.sizes(keys, rows), shape.value.sizes(values, rows)
                sizes = [_int64(_loads.add_sizes(*(side.values for side in sides)))]
            yield Records(self._weighed(shape), keys[: self._group_fields], sizes, rows, locate)

    def _try_partitioner(self, records: Records, task: Task) -> None:
        if self._probe is None:
            return
        try:
            parts = self._probe.partitions(records, Schema(records.shape, Ordering()), PROBE_COUNT)
        except JobError:  # The tally falls short, and so matches no prediction.
            return
        for part, count in Counter(parts.to_list()).items():
            task.tally.counters[f"{_PROBE}{part}"] += count
