"""A stage bound to an input: all that a task needs to know, apart from its share of the data."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from fastmr.conf import Conf
from fastmr.errors import JobError
from fastmr.formats.source import Reader, Source
from fastmr.plan.stage import Stage
from fastmr.records.schema import Ordering
from fastmr.steps.base import BoundMapper, Demand, IdentityReducer, ReduceStep, Runs
from fastmr.steps.metrics.reducer import MetricReducer
from fastmr.steps.partition.partitioners import ByHash, Partitioner
from fastmr.tuples import NamedTuple

if TYPE_CHECKING:
    from fastmr.steps.python.sealing import Sealed
    from fastmr.steps.python.sharing import Shared

# The order of a key's values. It is free when no step can tell one from another.
ValueOrder: TypeAlias = Literal["free", "input", "hadoop"]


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
    python_steps: Sealed | Shared | None = None  # So that each task can start from its own copy.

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

    def as_fold_in_one_task(self) -> Plan | None:
        """Sums of floats, quantiles and distinct counts fold too, if one task reads everything."""
        reducer = self.reducer
        if (
            self.order == "hadoop"
            or self.map_runs != "native"
            or not self.mapper.stateless
            or self.partitioner.sees_order
            or not isinstance(reducer, MetricReducer)
            or reducer.folded
            or not reducer.can_fold_in_one_task(self.mapper.shape)
            or not _shuffles_plainly(self.combiner, self.partitioner, self.ordering)
        ):
            return None
        return self._replace(folds=True, reducer=reducer.for_fold_plan())

    def sealed(self, trusts_proofs: bool) -> Plan:
        names = ("mapper", "combiner", "partitioner", "reducer")
        steps = {n: step for n in names if (step := getattr(self, n)) and step.runs == "python"}
        if not steps:
            return self
        if trusts_proofs:
            from fastmr.steps.python.sharing import Shared, can_be_shared

            if all(map(can_be_shared, steps.values())):
                return self._replace(python_steps=Shared(steps))
        from fastmr.steps.python.sealing import Sealed

        are_stateless = all(getattr(step, "stateless", False) for step in steps.values())
        return self._replace(python_steps=Sealed(steps, are_stateless))

    def for_task(self) -> Plan:
        return self._replace(**self.python_steps.copy()) if self.python_steps else self

    def __reduce__(self) -> tuple[Any, ...]:
        """Python steps travel only sealed, where their large tables are loaded once a process."""
        sealed: dict[str, Any] = dict.fromkeys(self.python_steps.names if self.python_steps else ())
        return _arrived, tuple(self._replace(**sealed))


def _arrived(*fields: Any) -> Plan:
    return Plan(*fields).for_task()


def _shuffles_plainly(
    combiner: ReduceStep | None, partitioner: Partitioner, ordering: Ordering
) -> bool:
    is_plain_order = ordering.group_fields is None and ordering.comparator is None
    return combiner is None and partitioner.by_key and is_plain_order


def make_plans(stage: Stage, sources: Sequence[Source]) -> list[Plan]:
    """A plan for each of a stage's inputs. They differ only in their readers and mappers."""
    if stage.shuffle not in ("auto", "fold", "sort"):
        raise JobError(f'plan must be "auto", "fold" or "sort", not {stage.shuffle!r:.60}')
    count = stage.num_reducers
    reducer, combiner = (
        stage.reducer if count else IdentityReducer(),
        stage.combiner if count else None,
    )
    partitioner = stage.partitioner if count > 1 else ByHash()
    demand = _demand_of(stage)
    bound = [each.mapper.bind(s, demand) for each, s in zip(stage.inputs, sources, strict=True)]
    shapes, ordering = [mapper.shape for _, mapper in bound], stage.ordering
    if comparator := bound[0][1].comparator:
        ordering = Ordering(comparator=comparator)

    order: ValueOrder = "free"
    if count and any(s.sees_order(shape) for s in (combiner, reducer) if s for shape in shapes):
        is_hadoops = all(s.has_hadoop_order for s in sources) and not reducer.wants_input_order
        order = stage.value_order if is_hadoops else "input"
    elif partitioner.sees_order:
        order = "input"
    folds = (
        stage.shuffle != "sort"
        and isinstance(reducer, MetricReducer)
        and all(map(reducer.can_fold, shapes))
        and _shuffles_plainly(combiner, partitioner, ordering)
    )
    if folds and isinstance(reducer, MetricReducer):
        reducer = reducer.for_fold_plan()
    plan = Plan(
        *bound[0], combiner, partitioner, reducer, count, ordering, order, folds,
        SortBuffer.of(stage.conf), stage.conf,
    )  # fmt: skip
    return [plan._replace(reader=reader, mapper=mapper) for reader, mapper in bound]


def _demand_of(stage: Stage) -> Demand:
    if not stage.num_reducers:  # The map's values are written as they stand.
        needs = [need._replace(use="cell") for need in stage.reducer.needs]
        return Demand(stage.map_types, needs, "cell", False, stage.conf)
    steps = [step for step in (stage.combiner, stage.reducer) if step is not None]
    sees_python = "python" in [stage.partitioner.runs, *(step.runs for step in steps)]
    needs = [need for step in steps for need in step.needs]
    return Demand(stage.map_types, needs, "natural" if sees_python else "cell", True, stage.conf)
