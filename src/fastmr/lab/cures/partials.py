"""The reducers of a salted job's first stage, each of which sees only some of a key's values."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from fastmr import _core
from fastmr._core import Column, Kind
from fastmr.errors import JobError
from fastmr.records.numbers import DOUBLE_SCALE
from fastmr.records.schema import Schema
from fastmr.records.shape import REAL_KINDS, Records, Reduced, Shape
from fastmr.records.types import Declared
from fastmr.steps.base import Gathered, ReduceStep, Shuffled, Stretch
from fastmr.steps.metrics.basic import Metric
from fastmr.steps.metrics.bound import BoundMetrics
from fastmr.steps.metrics.reducer import MetricReducer
from fastmr.steps.task import Task


class Partial(ReduceStep):
    """Runs `step` as a combiner. It asks of the mapper what the job's own `reducer` would."""

    stateless = False

    def __init__(self, step: ReduceStep, reducer: ReduceStep) -> None:
        self._step, self._reducer = step, reducer
        self.needs = reducer.needs
        self.runs = "python" if reducer.runs == "python" else step.runs

    def sees_order(self, shape: Shape | None) -> bool:
        return self._reducer.sees_order(shape)

    def output_shape(self, shape: Shape) -> Shape:
        return shape

    def reduce(
        self, stretches: Iterator[Stretch], shuffled: Shuffled | None, task: Task
    ) -> Iterator[Reduced]:
        if shuffled is not None:
            if isinstance(self._step, MetricReducer):
                stretches = _exact_only(self._step, shuffled.schema, stretches)
            yield from self._step.combine(stretches, shuffled.schema, task)


class States(MetricReducer):
    """Writes each key's states in place of its values, as a fold leaves them in its runs."""

    def __init__(self, metrics: Sequence[Metric]) -> None:
        super().__init__(metrics, Declared())

    def bound_to(self, shape: Shape, group_fields: int | None = None) -> BoundMetrics:
        bound = _BoundStates(self.metrics, shape, len(shape.key.fields))
        bound.shape = shape
        return bound

    def reduce(
        self, stretches: Iterator[Stretch], shuffled: Shuffled | None, task: Task
    ) -> Iterator[Reduced]:
        if shuffled is None:
            return iter(())
        return super().reduce(_exact_only(self, shuffled.schema, stretches), shuffled, task)


class _BoundStates(BoundMetrics):
    def records(
        self, keys: Sequence[Column], states: Sequence[Column], *rest: Any, **named: Any
    ) -> Records:
        return Records(self.shape, keys, states, len(keys[0]))


def _exact_only(
    reducer: MetricReducer, schema: Schema, stretches: Iterator[Stretch]
) -> Iterator[Stretch]:
    """Only the values themselves tell whether a Python mapper's numbers are floats."""
    untyped = Declared(None, None)
    adding = [m for m in reducer.metrics if MetricReducer([m], untyped).sees_order(schema.shape)]
    bound = MetricReducer(adding, untyped).bound_to(schema.shape)
    for stretch in stretches:
        batch = stretch.gather()
        for column in bound.inputs(batch.values, schema.records(batch).place) if adding else ():
            is_number = column.kind == Kind.NUMBER
            if column.kind in REAL_KINDS or (
                is_number and _core.largest_scale(column) == DOUBLE_SCALE
            ):
                raise JobError(
                    f"salting cannot recombine {adding[0]!r} of floats: a sum of floats depends "
                    "on the order of adding, so its last digits would change",
                    "emit ints or Decimals, or use Balanced, which keeps keys whole",
                )
        yield Gathered(batch, stretch.continues)
