"""One map pass that finds each distinct key's hash, records and bytes.

It is a fold: the job's own mapper runs, and its values are replaced by their sizes.
"""

from __future__ import annotations

from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple, cast

from fastmr import _core, _loads
from fastmr._core import Column, Kind, Window
from fastmr._fold import Operation, fold_groups
from fastmr.errors import JobError
from fastmr.formats.source import Rows
from fastmr.lab.profile.key_store import KeyStore, Numbers
from fastmr.plan.stage import Stage, StageInput
from fastmr.records.schema import Ordering, Schema
from fastmr.records.shape import Field, Records, Shape, Side
from fastmr.records.types import Declared
from fastmr.runtime.planner import Planned
from fastmr.runtime.reports import TaskReport
from fastmr.runtime.runner import Runner, RunOptions, sample_of, total_of
from fastmr.shuffle.runs import windows
from fastmr.steps.base import BoundMapper
from fastmr.steps.metrics.basic import Count, Sum
from fastmr.steps.metrics.reducer import MetricReducer
from fastmr.steps.partition.balanced import Dealt
from fastmr.steps.partition.partitioners import ByHash, Partitioner
from fastmr.steps.task import Task
from fastmr.steps.wrapping import AlreadyBound
from fastmr.storage.inputs import Inputs
from fastmr.threads import ordered_map
from fastmr.thresholds import THRESHOLDS

PROBE_COUNT = 7
_PROBE = "fastmr/records for part "
_SIZES = Side((Field("size", Kind.INT64),))


class Census(NamedTuple):
    keys: KeyStore
    schema: Schema | None  # Of `keys`. None if there are none.
    tasks: list[TaskReport]
    counters: dict[str, int]
    threads: int
    can_reread: bool
    sample: Column | None  # For a partitioner that needs one.
    probed: list[int]  # With a `probe`: the records that it sent to each of PROBE_COUNT parts.
    inputs: Inputs
    splits: int


def take_census(stage: Stage, options: RunOptions, group_fields: int | None, probe: bool) -> Census:
    """With `group_fields`, those fields are the key. With `probe`, the partitioner is tried too."""
    with Runner(options._replace(plan="auto")) as runner:
        own = runner.plan(stage._replace(shuffle="auto"))  # The reducer affects what is emitted.
        sample = sample_of(own) if stage.partitioner.needs_sample else None
        tried = stage.partitioner if probe else None
        planned = planned_from(runner, own, partial(_counting, group_fields, tried))
        mapped, budget = runner.map(planned), planned.budget
        runner.save_skipped()
        value_size = cast(_Weigher, mapped.plan.mapper).value_size
        keys, shuffled = KeyStore(budget.limit // 8, options.temp_dir), mapped.shuffled()
        schema, threads = None, 1
        for _, run in mapped.partitions(runner.scratch, budget):
            assert shuffled is not None
            schema, threads = shuffled.schema, budget.reduce_workers(run.records, False)
            weigh = partial(_weigh, schema=schema, hashing=hashing_of(stage), value_size=value_size)
            merge = windows(
                run, True, size=min(THRESHOLDS.census_window_bytes, budget.limit // 256)
            )
            for block in ordered_map(weigh, merge, threads):
                keys.add(*block)
    counters = dict(total_of(mapped.outputs).counters)
    probed = [counters.pop(f"{_PROBE}{part}", 0) for part in range(PROBE_COUNT)]
    inputs = runner.scratch.inputs
    has_iterator = any(hasattr(each.source, "__next__") for each in stage.inputs)
    can_reread = not (inputs.has_pipe or has_iterator)
    tasks = [output.report for output in mapped.outputs]
    splits = sum(map(len, own.splits))
    return Census(
        keys, schema, tasks, counters, threads, can_reread, sample, probed, inputs, splits
    )


def _counting(group_fields: int | None, probe: Partitioner | None, own: Planned) -> Stage:
    shape = own.plans[0].mapper.shape if len(own.plans) == 1 else None
    value_size = _fixed_size(shape.value) if shape and not group_fields else None
    return Stage(
        prepared_inputs(own, lambda mapper: _Weigher(mapper, value_size, group_fields, probe)),
        _Totals([Sum() if value_size is None else Count()], Declared()),
        conf=own.stage.conf,
        shuffle="fold",
    )


def planned_from(runner: Runner, own: Planned, derive: Callable[[Planned], Stage]) -> Planned:
    """Plan a stage that borrows the mappers of `own`.

    A compiled mapper may find that it guessed its types wrongly. The stage is then derived again,
    from the plan that makes no guess.
    """
    planned, cautious = runner.plan(derive(own)), own.cautious
    if cautious is None:
        return planned
    return planned._replace(cautious=lambda: planned_from(runner, cautious(), derive))


def hashing_of(stage: Stage) -> ByHash:
    """The hash that a census keeps: the job's own, if it has one."""
    own = stage.partitioner.hashing if isinstance(stage.partitioner, Dealt) else stage.partitioner
    return own if isinstance(own, ByHash) else ByHash()


def _weigh(
    window: Window, schema: Schema, hashing: ByHash, value_size: int | None
) -> tuple[Column, Numbers]:
    batch = window.gather()
    operations = [(Operation.ADD_COUNTS, 0), (Operation.SUM, 1)]
    counts, *sums = fold_groups(batch, operations[: len(batch.values)])
    records = schema.keys_alone(batch.keys)
    if value_size is None:
        sizes = _core.cast(sums[0], Kind.INT64)
    else:
        key_sizes = schema.shape.key.sizes(records.keys, records.size)
        sizes = _int64(_loads.multiply_sizes(key_sizes.values, value_size, counts.values))
    return batch.keys, Numbers(hashing.hashes(records), counts, sizes)


def _int64(numbers: array[int]) -> Column:
    return Column.wrap(Kind.INT64, numbers)


class _Totals(MetricReducer):
    def sees_order(self, shape: Shape | None) -> bool:
        return False  # Sizes are whole numbers, even where the shape cannot say so beforehand.


def prepared_inputs(
    planned: Planned, wrap: Callable[[BoundMapper], BoundMapper] = lambda mapper: mapper
) -> tuple[StageInput, ...]:
    """A stage's bound mappers, which emit the same records when another stage borrows them."""
    each = zip(planned.stage.inputs, planned.sources, planned.plans, strict=True)
    return tuple(
        StageInput(source, AlreadyBound(given.mapper, plan.reader, wrap(plan.mapper)))
        for given, source, plan in each
    )


def _fixed_size(side: Side) -> int | None:
    if side.as_text or any(kind <= Kind.OBJECT or kind == Kind.NUMBER for kind in side.kinds):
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
        self.value_size = value_size  # None if values differ in size.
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
        except JobError:  # These records go uncounted, so the counts will match no prediction.
            return
        for part, count in Counter(parts.to_list()).items():
            task.tally.counters[f"{_PROBE}{part}"] += count
