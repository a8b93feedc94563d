"""Matching metrics to the value columns that they read, and finishing them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from fastmr import _core
from fastmr._core import Batch, Column, Kind, Operation
from fastmr.errors import JobError, clipped
from fastmr.records.numbers import as_numbers
from fastmr.records.shape import Field, Place, Records, Shape, Side
from fastmr.steps.base import Need
from fastmr.steps.metrics.basic import FoldMetric, GroupMetric, KeyGroups, Metric

T = TypeVar("T")


class Pick(NamedTuple):
    """Where among the values a metric finds one of its inputs."""

    column: int
    item: int | None  # Of a tuple that a Python step yielded.
    numeric: bool
    field: Field


class BoundMetrics:
    """Metrics, and the value columns of one shape that they read."""

    def __init__(self, metrics: Sequence[Metric], shape: Shape, group_fields: int) -> None:
        self.picks: list[Pick] = []
        self.operations = [(Operation.COUNT_ROWS, 0)]  # Always there, for the counters.
        self._reads: list[tuple[Metric, list[int], list[Field], list[int]]] = []
        for given in metrics:
            picks = [pick_for(need, given, shape.value) for need in given.needs]
            metric = given.suited_to([pick.field for pick in picks])
            if metric is not given:
                picks = [pick_for(need, metric, shape.value) for need in metric.needs]
            reads = [_index_in(self.picks, pick) for pick in picks]
            inputs = [pick.field for pick in picks]
            operations = metric.operations_on(inputs) if isinstance(metric, FoldMetric) else ()
            states = [
                _index_in(self.operations, (op, reads[0] if reads else 0)) for op in operations
            ]
            self._reads.append((metric, reads, inputs, states))
        folding = [isinstance(metric, FoldMetric) for metric, *_ in self._reads]
        self.folds, self.has_folds = all(folding), any(folding)
        self.sees_order = any(metric.sees_order(inputs) for metric, _, inputs, _ in self._reads)
        self._fields = [metric.fields(inputs) for metric, _, inputs, _ in self._reads]
        key = shape.key
        if group_fields < len(key.fields):
            key = Side(key.fields[:group_fields], group_fields > 1)
        value = Side(tuple(field for fields in self._fields for field in fields))
        self.shape = Shape(key, value, shape.quoted)

    @property
    def merging_operations(self) -> list[tuple[Operation, int]]:
        """Those that fold states, rather than values."""
        return [
            (Operation.ADD_COUNTS if operation < Operation.SUM else operation, i)
            for i, (operation, _) in enumerate(self.operations)
        ]

    def inputs(self, values: Sequence[Column], locate: Callable[[int], Place]) -> list[Column]:
        columns = []
        for position, item, numeric, field in self.picks:
            column = values[position]
            if item is not None:
                items, row = _core.tuple_item(column, item)
                if items is None:
                    where = locate(row).where
                    raise JobError(f"{where}: the value {column[row]!r:.60} has no item {item}")
                column = items
            if numeric:
                column = as_numbers(column, f"the {field.name}", locate)
            elif column.kind == Kind.OBJECT:
                column = column.with_validity(bytes(v is not None for v in column.to_list()))
            columns.append(column)
        return columns

    def records(
        self,
        keys: Sequence[Column],
        states: Sequence[Column],
        batch: Batch | None = None,
        scales: Sequence[int] = (),
        stop_if_cancelled: Callable[[], None] = lambda: None,
    ) -> Records:
        """Finish the metrics. Those that need whole groups read them from `batch`."""
        outputs: list[tuple[Field, Column]] = []
        for (metric, reads, inputs, own), fields in zip(self._reads, self._fields, strict=True):
            if isinstance(metric, FoldMetric):
                outputs.append((fields[0], metric.finish([states[i] for i in own], fields[0])))
            elif isinstance(metric, GroupMetric) and batch is not None:
                columns, own_scales = [batch.values[i] for i in reads], [scales[i] for i in reads]
                place = Records(self.shape, keys, (), 0).place
                outputs += metric.compute(
                    KeyGroups(batch.bounds, columns, inputs, own_scales, place, stop_if_cancelled)
                )
        shape = self.shape
        if not self.folds:
            shape = shape._replace(value=Side(tuple(field for field, _ in outputs)))
        return Records(shape, keys, [column for _, column in outputs], len(keys[0]))


def _index_in(items: list[T], item: T) -> int:
    if item not in items:
        items.append(item)
    return items.index(item)


def pick_for(need: Need, metric: Metric, side: Side) -> Pick:
    column, fields = need.column, side.fields
    numeric = need.use in ("number", "real", "ordered")
    names = [field.name for field in fields]
    if side.aliases and column in side.aliases:
        position = side.aliases[column]
    elif isinstance(column, int) and side.kinds == (Kind.OBJECT,) and not side.as_tuple:
        return Pick(0, column, numeric, Field(f"{names[0]}_{column}", Kind.OBJECT))
    elif isinstance(column, int) and 0 <= column < len(fields):
        position = column
    elif isinstance(column, str) and column in names:
        position = names.index(column)
    elif column is None and len(fields) == 1:
        position = 0
    else:
        listed = ", ".join(f'"{clipped(name)}"' for name in names) or "none"
        raise JobError(
            f"{metric!r} does not name one of the mapper's value columns, which are: {listed}",
            f'give it a name or a position, as in {metric.called()}("amount")',
        )
    return Pick(position, None, numeric, fields[position])
