"""Matching metrics to the value columns that they read, and finishing them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypeVar

from fastmr import _core, _fold
from fastmr._core import Batch, Column, Kind
from fastmr._fold import Operation
from fastmr.errors import JobError, clipped
from fastmr.records.numbers import as_numbers
from fastmr.records.shape import Field, Place, Records, Shape, Side
from fastmr.steps.base import Need
from fastmr.steps.metrics.basic import FoldMetric, GroupMetric, KeyGroups, Metric, is_typed_text
from fastmr.tuples import NamedTuple

T = TypeVar("T")

_COUNT = (Operation.COUNT_ROWS, 0)

# What is done to a column before a metric reads it.
Conversion: TypeAlias = Literal["numbers", "numbers if all are", "objects", "ranks"] | None


class Pick(NamedTuple):
    """Where among the values a metric finds one of its inputs."""

    column: int
    item: int | None  # Of a tuple that a Python step yielded.
    conversion: Conversion
    field: Field


class BoundMetrics:
    """Metrics, and the value columns of one shape that they read."""

    def __init__(self, metrics: Sequence[Metric], shape: Shape, group_fields: int) -> None:
        self.picks: list[Pick] = []
        self.operations = [_COUNT]  # Always there, for the counters.
        picked = [_picks_for(metric, shape.value) for metric in metrics]
        # What is only counted apart comes last, since the fold's own table does not read it.
        for is_apart in (False, True):
            self.folded_picks = len(self.picks)
            for metric, picks in zip(metrics, picked, strict=True):
                for pick in picks if isinstance(metric, GroupMetric) == is_apart else ():
                    _index_in(self.picks, pick)
        self._reads = [self._reading(*each) for each in zip(metrics, picked, strict=True)]
        self.distinct = self._states_of(Operation.COUNT_DISTINCT)  # Each is a state and a pick.
        self.keeps_values = bool(self._states_of(Operation.VALUES))
        self.converts_inputs = any(pick.conversion for pick in self.picks)
        folding = [isinstance(metric, FoldMetric) for metric in metrics]
        self._folds_groups = any(
            isinstance(metric, FoldMetric) and Operation.VALUES not in metric.operations
            for metric in metrics
        )
        self.folds_in_one_task = all(folding) and not any(
            self.picks[pick].field.kind == Kind.OBJECT for _, pick in self.distinct
        )
        self.folds = all(folding) and not self.distinct and not self.keeps_values
        self.sees_order = any(metric.sees_order(inputs) for metric, _, inputs, _ in self._reads)
        self.fields = [metric.fields(inputs) for metric, _, inputs, _ in self._reads]
        key = shape.key
        if group_fields < len(key.fields):
            key = Side(key.fields[:group_fields], group_fields > 1)
        value = Side(tuple(field for fields in self.fields for field in fields))
        self.shape = Shape(key, value, shape.quoted)

    def _reading(
        self, metric: Metric, picks: Sequence[Pick]
    ) -> tuple[Metric, list[int], list[Field], list[int]]:
        """The metric, with the positions of its picks, their fields, and its states' positions."""
        reads, inputs = list(map(self.picks.index, picks)), [pick.field for pick in picks]
        states: list[int] = []
        is_ranked = False
        for operation, read in metric.states_for(inputs) if isinstance(metric, FoldMetric) else ():
            state = (operation, reads[read] if reads else 0)
            is_ranked |= operation == Operation.RANKED
            if is_ranked or operation == Operation.SETTLED or state not in self.operations:
                states.append(len(self.operations))
                self.operations.append(state)
            else:
                states.append(self.operations.index(state))
        return metric, reads, inputs, states

    def _states_of(self, wanted: Operation) -> list[tuple[int, int]]:
        return [(i, pick) for i, (each, pick) in enumerate(self.operations) if each == wanted]

    def may_narrow(self, column: int) -> bool:
        """Whether every metric that reads this value column takes integers of any width."""
        return all(
            metric.takes_any_width
            for metric, reads, _, _ in self._reads
            if any(self.picks[read].column == column for read in reads)
        )

    def states_of_groups(self, batch: Batch) -> Sequence[Column]:
        """The settled states of a batch that has all of each key's inputs."""
        operations = [_COUNT if op == Operation.VALUES else (op, at) for op, at in self.operations]
        states = [Column.counting(len(batch))] * len(operations)  # For those that go unread.
        if self._folds_groups:
            states = list(_fold.fold_groups(batch, operations))
        for state, pick in self._states_of(Operation.VALUES):
            from fastmr import _groups

            states[state] = _groups.lists_of(batch.values[pick], batch.bounds)
        return self.settled(states)

    def settled(self, states: Sequence[Column]) -> Sequence[Column]:
        """Given all of each key's values, work out what needs them, and drop them."""
        settled = list(states)
        for metric, _, _, own in self._reads:
            if isinstance(metric, FoldMetric) and self.operations[own[-1]][0] == Operation.VALUES:
                settled[own[0]] = metric.settle(states[own[-1]])
                no_sizes = Column.counting(len(states[0]) + 1, 0, 0).values
                settled[own[-1]] = Column.from_offsets(Kind.BINARY, b"", no_sizes)
        return settled

    def inputs(self, values: Sequence[Column], locate: Callable[[int], Place]) -> list[Column]:
        columns = []
        for position, item, conversion, field in self.picks:
            column = values[position]
            if item is not None:
                items, row = _core.tuple_item(column, item)
                if items is None:
                    where = locate(row).where
                    raise JobError(f"{where}: the value {column[row]!r:.60} has no item {item}")
                column = items
            columns.append(_converted(column, conversion, field, locate))
        return columns

    def records(
        self,
        keys: Sequence[Column],
        states: Sequence[Column],
        batch: Batch | None = None,
        scales: Sequence[int] = (),
        stop_if_cancelled: Callable[[], None] = lambda: None,
    ) -> Records:
        """Finish the metrics. Those that can read whole groups do so, if there is a `batch`."""
        outputs: list[tuple[Field, Column]] = []
        for (metric, reads, inputs, own), fields in zip(self._reads, self.fields, strict=True):
            if isinstance(metric, GroupMetric) and batch is not None:
                columns, own_scales = [batch.values[i] for i in reads], [scales[i] for i in reads]
                place = Records(self.shape, keys, (), 0).place
                outputs += metric.compute(
                    KeyGroups(batch.bounds, columns, inputs, own_scales, place, stop_if_cancelled)
                )
            elif isinstance(metric, FoldMetric):
                outputs.append((fields[0], metric.finish([states[i] for i in own], fields[0])))
        shape = self.shape
        if not self.folds:
            shape = shape._replace(value=Side(tuple(field for field, _ in outputs)))
        return Records(shape, keys, [column for _, column in outputs], len(keys[0]))


def _index_in(items: list[T], item: T) -> int:
    if item not in items:
        items.append(item)
    return items.index(item)


def _converted(
    column: Column, conversion: Conversion, field: Field, locate: Callable[[int], Place]
) -> Column:
    if conversion == "numbers":
        return as_numbers(column, f"the {field.name}", locate)
    if conversion == "ranks":
        from fastmr.records.categories import ranks_of

        return ranks_of(column, field)
    if conversion is None or column.kind != Kind.OBJECT:
        return column
    if conversion == "numbers if all are" and (numbers := _core.unbox_numbers(column)[0]):
        return numbers
    values = column.to_list()
    if conversion == "numbers if all are":
        for row, value in enumerate(values):
            if type(value).__name__ == "Decimal" and not value.is_finite():
                raise JobError(f"{locate(row).where}: the {field.name} is not a number: {value!r}")
    return column.with_validity(bytes(value is not None for value in values))


def _conversion_for(need: Need, metric: Metric, field: Field) -> Conversion:
    if need.use == "ordered" and field.categories is not None:
        return "ranks"
    if need.use in ("number", "real"):
        return "numbers" if field.kind <= Kind.OBJECT else None
    if field.kind == Kind.OBJECT:
        return "numbers if all are" if need.use == "ordered" else "objects"
    is_untyped = field.kind < Kind.OBJECT and not is_typed_text(field)
    return "numbers" if need.use == "ordered" and metric.parses_text and is_untyped else None


def _picks_for(metric: Metric, side: Side) -> list[Pick]:
    needs = metric.needs
    if needs and isinstance(metric, FoldMetric):
        needs = metric.needs_for(pick_for(needs[0], metric, side).field)
    return [pick_for(need, metric, side) for need in needs]


def pick_for(need: Need, metric: Metric, side: Side) -> Pick:
    column, fields = need.column, side.fields
    names = [field.name for field in fields]
    aliases: Mapping[Any, int] = side.aliases or {}
    if (column, need.use) in aliases:
        position = aliases[column, need.use]
    elif column in aliases:
        position = aliases[column]
    elif isinstance(column, int) and side.kinds == (Kind.OBJECT,) and not side.as_tuple:
        item = Field(f"{names[0]}_{column}", Kind.OBJECT)
        return Pick(0, column, _conversion_for(need, metric, item), item)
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
    return Pick(position, None, _conversion_for(need, metric, fields[position]), fields[position])
