"""A job bound to its input: all that a task needs to know, apart from its share of the data."""

from __future__ import annotations

from typing import Literal, NamedTuple, TypeAlias

from fastmr.conf import Conf
from fastmr.errors import JobError
from fastmr.formats.source import Reader, Source, Use
from fastmr.records.schema import Ordering
from fastmr.records.types import Declared
from fastmr.steps.base import BoundMapper, Demand, IdentityReducer, MapStep, ReduceStep, Runs
from fastmr.steps.metrics.reducer import MetricReducer
from fastmr.steps.partition.partitioners import ByHash, Partitioner

# The order of a key's values. It is free when no step can tell one from another.
ValueOrder: TypeAlias = Literal["free", "input", "hadoop"]
PlanName: TypeAlias = Literal["auto", "fold", "sort"]


class Salting(NamedTuple):
    """How a salted job spreads its hot keys, and makes their results whole again."""

    partitioner: Partitioner
    partial: ReduceStep | None  # The first step's reducer. None: the states of the job's metrics.
    recombine: ReduceStep | None  # The second step's. None: the job's own reducer.


class Steps(NamedTuple):
    """A job, checked and with its defaults filled in."""

    mapper: MapStep
    reducer: ReduceStep
    combiner: ReduceStep | None
    partitioner: Partitioner
    num_reducers: int
    ordering: Ordering
    map_types: Declared
    value_order: Literal["hadoop", "input"]
    output_format: str
    conf: Conf
    salting: Salting | None = None


class SortBuffer(NamedTuple):
    """The settings of Hadoop's map-side sort, which decide the order of values."""

    size: int
    spill_share: float
    merge_factor: int
    spills_to_combine_again: int

    @classmethod
    def of(cls, conf: Conf) -> SortBuffer:
        buffer = cls(
            conf.integer("mapreduce.task.io.sort.mb", 100) << 20,
            conf.number("mapreduce.map.sort.spill.percent", 0.8),
            conf.integer("mapreduce.task.io.sort.factor", 10),
            max(2, conf.integer("mapreduce.map.combine.minspills", 3)),  # One is never merged.
        )
        for holds, rule in (
            (0 < buffer.size < 2048 << 20, "task.io.sort.mb must be from 1 to 2047"),
            (0 < buffer.spill_share <= 1, "map.sort.spill.percent must be above 0, and up to 1"),
            (buffer.merge_factor > 1, "task.io.sort.factor must be at least 2"),
        ):
            if not holds:
                raise JobError(f"mapreduce.{rule}")
        return buffer


class Plan(NamedTuple):
    reader: Reader
    mapper: BoundMapper
    combiner: ReduceStep | None
    partitioner: Partitioner
    reducer: ReduceStep
    num_reducers: int
    ordering: Ordering
    order: ValueOrder
    folds: bool
    sort_buffer: SortBuffer
    conf: Conf
    python_steps: bytes = b""  # Pickled, so that each task can start from its own copy.

    @property
    def follows_hadoop(self) -> bool:
        """Whether the bytes or counters depend on Hadoop's splits and spill cuts."""
        return self.order == "hadoop" or self.combiner is not None

    @property
    def parts_equal_keys(self) -> bool:
        """Whether records that sort as equal may go to different reducers."""
        is_by_key = self.partitioner.by_key and self.ordering.comparator is None
        return self.num_reducers > 1 and not is_by_key

    @property
    def map_runs(self) -> Runs:
        steps = (self.mapper, self.combiner, self.partitioner)
        runs = {step.runs for step in steps if step is not None}
        return "python" if "python" in runs else "command" if "command" in runs else "native"

    def as_fold_in_order(self) -> Plan | None:
        """If all that stops a fold is a sum of floats in input order: one table can keep that."""
        reducer = self.reducer
        if (
            self.order != "input"
            or self.map_runs != "native"
            or self.partitioner.sees_order
            or not isinstance(reducer, MetricReducer)
            or reducer.needs_whole_groups(self.mapper.shape)
            or not _shuffles_plainly(self.combiner, self.partitioner, self.ordering)
        ):
            return None
        return self._replace(folds=True, reducer=reducer.for_fold_plan())

    def sealed(self) -> Plan:
        names = ("mapper", "combiner", "partitioner", "reducer")
        steps = {n: step for n in names if (step := getattr(self, n)) and step.runs == "python"}
        if not steps:
            return self
        from fastmr.steps.python.step_pickle import pickled, sending_to

        with sending_to("its tasks"):
            return self._replace(python_steps=pickled(steps))

    def for_task(self) -> Plan:
        if not self.python_steps:
            return self
        import pickle

        return self._replace(**pickle.loads(self.python_steps))


def _shuffles_plainly(
    combiner: ReduceStep | None, partitioner: Partitioner, ordering: Ordering
) -> bool:
    is_plain_order = ordering.group_fields is None and ordering.comparator is None
    return combiner is None and partitioner.by_key and is_plain_order


def make_plan(steps: Steps, source: Source, name: PlanName = "auto") -> Plan:
    if name not in ("auto", "fold", "sort"):
        raise JobError(f'plan must be "auto", "fold" or "sort", not {name!r:.60}')
    count = steps.num_reducers
    reducer, combiner = steps.reducer, steps.combiner if count else None
    partitioner = steps.partitioner if count > 1 else ByHash()
    readers = [step for step in (combiner, reducer) if step is not None]
    sees_python = "python" in [steps.partitioner.runs, *(step.runs for step in readers)]
    needs = [need for step in readers for need in step.needs]
    if count == 0:  # The map's values are written as they stand.
        needs, sees_python = [need._replace(use="cell") for need in needs], False
        reducer = IdentityReducer()
    other_use: Use = "natural" if sees_python else "cell"
    demand = Demand(steps.map_types, needs, other_use, count > 0, steps.conf)
    reader, mapper = steps.mapper.bind(source, demand)

    order: ValueOrder = "free"
    if count and any(step.sees_order(mapper.shape) for step in readers):
        order = steps.value_order if source.has_hadoop_order else "input"
    elif partitioner.sees_order:
        order = "input"
    can_fold = (
        isinstance(reducer, MetricReducer)
        and reducer.can_fold(mapper.shape)
        and _shuffles_plainly(combiner, partitioner, steps.ordering)
    )
    if name == "fold" and not can_fold:
        raise JobError(
            "this job cannot run as a fold",
            "a fold needs Count, Sum, Min, Max or Mean, no sum of floats, no combiner or "
            'group_fields, and a built-in partitioner of keys; use plan="auto"',
        )
    folds = can_fold and name != "sort" and not steps.salting
    if folds and isinstance(reducer, MetricReducer):
        reducer = reducer.for_fold_plan()
    sort_buffer = SortBuffer.of(steps.conf)
    return Plan(
        reader, mapper, combiner, partitioner, reducer, count, steps.ordering, order, folds,
        sort_buffer, steps.conf,
    ).sealed()  # fmt: skip
