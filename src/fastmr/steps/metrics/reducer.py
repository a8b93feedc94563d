"""A list of metrics as a reducer or combiner."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from fastmr import _core, _fold
from fastmr._core import Batch, Column, Kind
from fastmr._fold import Operation
from fastmr.errors import JobError
from fastmr.records.numbers import narrowed
from fastmr.records.schema import Schema
from fastmr.records.shape import NUMBER_KINDS, Field, Place, Records, Reduced, Shape
from fastmr.records.types import Declared
from fastmr.sizes import size_text
from fastmr.steps.base import ReduceStep, Shuffled, Stretch
from fastmr.steps.metrics.basic import FoldMetric, GroupMetric, Max, Metric, Min, Sum
from fastmr.steps.metrics.bound import BoundMetrics, pick_for
from fastmr.steps.task import Task

_WHOLE_GROUP_COPIES = 4  # Its pieces, their join, a conversion and the metric's own.


class MetricReducer(ReduceStep):
    row_for_each = "group"

    def __init__(self, metrics: Sequence[Metric], declared: Declared) -> None:
        self.metrics = metrics
        self.needs = [need for metric in metrics for need in metric.needs]
        self.wants_input_order = any(metric.wants_input_order for metric in metrics)
        self.loads_numba = any(metric.loads_numba for metric in metrics)
        self.folded = False  # Whether its input is the fold plan's states instead of values.
        self._declared = declared
        self._last_bound: tuple[tuple[Shape, int], BoundMetrics] | None = None

    def for_fold_plan(self) -> MetricReducer:
        reducer = object.__new__(type(self))  # Importing `copy` would slow every start.
        vars(reducer).update(vars(self), folded=True)
        return reducer

    def bound_to(self, shape: Shape, group_fields: int | None = None) -> BoundMetrics:
        fields, last = group_fields or len(shape.key.fields), self._last_bound
        if last is None or last[0] != (shape, fields):  # Each batch asks again.
            last = self._last_bound = (shape, fields), BoundMetrics(self.metrics, shape, fields)
        return last[1]

    def sees_order(self, shape: Shape | None) -> bool:
        if shape is not None:
            return self.bound_to(shape).sees_order
        anything = Field("value", Kind.OBJECT)
        return any(metric.sees_order([anything] * len(metric.needs)) for metric in self.metrics)

    def needs_whole_groups(self, shape: Shape | None) -> bool:
        if shape is not None:
            return not self.bound_to(shape).folds
        return any(
            not isinstance(metric, FoldMetric)
            or isinstance(metric, GroupMetric)
            or Operation.VALUES in metric.operations
            for metric in self.metrics
        )

    @property
    def merges_in_any_order(self) -> bool:
        """Whether the states of parts of a key's values give its result, floats aside."""
        return not self.needs_whole_groups(None) and not self.wants_input_order

    def can_fold(self, shape: Shape | None) -> bool:
        return not self.sees_order(shape) and not self.needs_whole_groups(shape)

    def can_fold_in_one_task(self, shape: Shape | None) -> bool:
        """Whether it folds if one task reads all the input, and keeps its order."""
        return shape is not None and self.bound_to(shape).folds_in_one_task

    def check_as_combiner(self) -> None:
        for metric in self.metrics:
            if not isinstance(metric, (Sum, Min, Max)):
                raise JobError(
                    f"{metric!r} cannot be a combiner: run on its own results, it gives another",
                    "use Sum, Min or Max, or no combiner; built-in metrics are fast without one",
                )

    def output_shape(self, shape: Shape) -> Shape:
        return self.bound_to(shape).shape

    def reduce(
        self, stretches: Iterator[Stretch], shuffled: Shuffled | None, task: Task
    ) -> Iterator[Reduced]:
        if shuffled is not None:
            for call in self._calls(stretches, shuffled, task):
                yield partial(self._as_declared, call)

    def combine(
        self, stretches: Iterator[Stretch], schema: Schema, task: Task
    ) -> Iterator[Reduced]:
        shape = schema.shape
        picks = [pick_for(metric.needs[0], metric, shape.value) for metric in self.metrics]
        in_tuple = picks[0].item is not None
        positions = [pick.item if in_tuple else pick.column for pick in picks]
        if positions != list(range(len(picks) if in_tuple else len(shape.value.fields))):
            raise JobError("a combiner needs one metric for each value column, in their order")
        for call in self._calls(stretches, Shuffled(schema, [0] * len(picks)), task):
            _, keys, values, size, _ = call()
            if in_tuple:
                values = [Column.of(Kind.OBJECT, zip(*(c.to_list() for c in values), strict=True))]
            kinds = zip(values, shape.value.kinds, strict=True)
            values = [narrowed(c, kind) if kind in NUMBER_KINDS else c for c, kind in kinds]
            yield Records(shape, keys, values, size)

    def _as_declared(self, call: Callable[[], Records]) -> Records:
        records, side = call(), self._declared.value
        if side is None or len(side.fields) != len(records.values):
            return records
        kinds = zip(records.values, side.kinds, strict=True)
        values = [
            narrowed(c, k) if k in NUMBER_KINDS and c.kind in NUMBER_KINDS else c for c, k in kinds
        ]
        return records._replace(values=values)

    def _calls(
        self, stretches: Iterator[Stretch], shuffled: Shuffled, task: Task
    ) -> Iterator[Callable[[], Records]]:
        bound = self.bound_to(shuffled.schema.shape, shuffled.schema.group_fields)
        for stretch in stretches:
            if not stretch.continues:
                yield partial(self._finish, bound, shuffled, task, stretch.gather)
            elif bound.folds or self.folded:
                yield from self._fold_long_group(bound, shuffled.schema, stretch, stretches)
            else:
                batches = _rest_of_group(stretch, stretches, shuffled)
                gather = partial(_core.join_batches, batches)
                yield partial(self._finish, bound, shuffled, task, gather)

    def _grouped(
        self, bound: BoundMetrics, schema: Schema, batch: Batch
    ) -> tuple[list[Column], Batch]:
        keys, batch = schema.by_group(batch)
        if self.folded:
            return keys, batch

        def locate(row: int) -> Place:
            return Records(bound.shape, keys, (), 0).place(batch.key_of_each_record()[row])

        return keys, Batch(batch.keys, batch.bounds, bound.inputs(batch.values, locate))

    def _fold(
        self, bound: BoundMetrics, batch: Batch, earlier: Sequence[Column] | None = None
    ) -> Sequence[Column]:
        if self.folded and len(batch) == batch.records and earlier is None:
            return batch.values
        return _fold.fold_groups(batch, bound.operations, earlier, merging=self.folded)

    def _finish(
        self, bound: BoundMetrics, shuffled: Shuffled, task: Task, gather: Callable[[], Batch]
    ) -> Records:
        keys, batch = self._grouped(bound, shuffled.schema, gather())
        states = self._fold(bound, batch) if self.folded else bound.states_of_groups(batch)
        groups = None if self.folded else batch
        return bound.records(keys, states, groups, shuffled.scales, task.stop_if_cancelled)

    def _fold_long_group(
        self, bound: BoundMetrics, schema: Schema, stretch: Stretch, stretches: Iterator[Stretch]
    ) -> Iterator[Callable[[], Records]]:
        """One stretch at a time, so that a key may have more values than fit in memory."""
        earlier = None
        while True:
            keys, batch = self._grouped(bound, schema, stretch.gather())
            states = self._fold(bound, batch, earlier)
            if done := len(batch) - stretch.continues:
                ended, totals = ([c.slice(0, done) for c in side] for side in (keys, states))
                yield partial(bound.records, ended, totals)
            if not stretch.continues:
                return
            earlier, stretch = [c.slice(done, done + 1) for c in states], next(stretches)


def _rest_of_group(
    stretch: Stretch, stretches: Iterator[Stretch], shuffled: Shuffled
) -> list[Batch]:
    batches = [stretch.gather()]
    size = batches[0].nbytes
    while stretch.continues:
        stretch = next(stretches)
        batches.append(stretch.gather())
        size += batches[-1].nbytes
        if size * _WHOLE_GROUP_COPIES > shuffled.memory:
            where = shuffled.schema.records(batches[-1]).place(0).where
            while stretch.continues:
                stretch = next(stretches)
                size += stretch.gather().nbytes
            require_room_for_key(where, size, shuffled.memory)
    return batches


def require_room_for_key(where: str, size: int, memory: int, likely_size: int = 0) -> None:
    """`size` is of the values seen so far."""
    if size * _WHOLE_GROUP_COPIES > memory:
        needed = max(size, likely_size) * _WHOLE_GROUP_COPIES
        raise JobError(
            f"{where}: its values need about {size_text(needed)} at once, "
            f"and the memory limit leaves each worker {size_text(memory)}",
            "raise --memory (memory=), lower --workers, or use a Python reducer, which reads "
            "them one by one",
        )
