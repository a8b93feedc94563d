"""Built-in metrics, and what any metric must offer."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import ClassVar, NamedTuple

from fastmr import _core
from fastmr._core import Column, Kind, Operation
from fastmr.errors import JobError
from fastmr.formats.source import ColumnRef, Use
from fastmr.records.numbers import narrowed
from fastmr.records.shape import NUMBER_KINDS, REAL_KINDS, TEXT_KINDS, Field, Place
from fastmr.steps.base import Need

_UNTYPED = (*TEXT_KINDS, Kind.OBJECT)


class Metric(ABC):
    """A figure for each key. It skips missing values."""

    label: str
    use: Use = "number"
    knows_its_fields = True  # Whether `fields` is more than a guess.

    def __init__(self, column: ColumnRef | None = None, *, name: str | None = None) -> None:
        if not isinstance(column, (str, int, type(None))):
            raise JobError(f"a metric's column is a name or a position, not {column!r:.60}")
        self.column = column
        self.name = name

    def __repr__(self) -> str:
        return f"{type(self).__name__}({'' if self.column is None else repr(self.column)})"

    def called(self) -> str:
        """What a user writes before the brackets that name its column."""
        return type(self).__name__

    @property
    def needs(self) -> Sequence[Need]:
        return [Need(self.column, self.use)]

    def sees_order(self, inputs: Sequence[Field]) -> bool:
        return False

    def suited_to(self, inputs: Sequence[Field]) -> Metric:
        """The metric that does this one's work on columns of these kinds."""
        return self

    def require_numbers(self, field: Field) -> None:
        if field.kind not in (*NUMBER_KINDS, *_UNTYPED, Kind.BOOL):
            raise JobError(f"{self!r} needs numbers, but {field.name} is {field.kind.name}")

    def name_for(self, inputs: Sequence[Field]) -> str:
        return self.name or "_".join([self.label, *(field.name for field in inputs)])

    @abstractmethod
    def fields(self, inputs: Sequence[Field]) -> Sequence[Field]:
        """Its output columns, given a field for each of its needs."""


class FoldMetric(Metric):
    """One that keeps a few numbers for each key, whatever the number of values."""

    operations: ClassVar[Sequence[Operation]]

    def operations_on(self, inputs: Sequence[Field]) -> Sequence[Operation]:
        return self.operations

    def finish(self, states: Sequence[Column], field: Field) -> Column:
        return states[0] if field.kind == Kind.NUMBER else narrowed(states[0], field.kind)


class KeyGroups(NamedTuple):
    """Some keys' values: key `i` has the rows from `bounds[i]` up to `bounds[i + 1]`."""

    bounds: Column
    columns: Sequence[Column]
    inputs: Sequence[Field]
    scales: Sequence[int]  # For each column, the most digits after a point anywhere in the job.
    place: Callable[[int], Place]  # Of key `i`.
    stop_if_cancelled: Callable[[], None]


class GroupMetric(Metric):
    """One that needs all of a key's values at once."""

    @abstractmethod
    def compute(self, groups: KeyGroups) -> Sequence[tuple[Field, Column]]:
        """Its output columns, with a row for each key. Threads call this at once."""


class Count(FoldMetric):
    """The number of records or, given a column, of those in which it is not missing."""

    label = "count"
    use = "cell"

    @property
    def needs(self) -> Sequence[Need]:
        return () if self.column is None else super().needs

    def operations_on(self, inputs: Sequence[Field]) -> Sequence[Operation]:
        return [Operation.COUNT_VALUES if inputs else Operation.COUNT_ROWS]

    def fields(self, inputs: Sequence[Field]) -> Sequence[Field]:
        return [Field(self.name_for(inputs), Kind.INT64)]


class _Adding(FoldMetric):
    def sees_order(self, inputs: Sequence[Field]) -> bool:
        return inputs[0].kind in (*REAL_KINDS, Kind.OBJECT)


class Sum(_Adding):
    """Exact for integers and decimals, however large. Floats are added in value order."""

    label = "sum"
    operations = (Operation.SUM,)

    def fields(self, inputs: Sequence[Field]) -> Sequence[Field]:
        self.require_numbers(inputs[0])
        kind = inputs[0].kind if inputs[0].kind in REAL_KINDS else Kind.NUMBER
        return [Field(self.name_for(inputs), kind, True, inputs[0].scale)]


class Mean(_Adding):
    """The sum divided by the count, rounded once to a double."""

    label = "mean"
    operations = (Operation.SUM, Operation.COUNT_VALUES)

    def fields(self, inputs: Sequence[Field]) -> Sequence[Field]:
        self.require_numbers(inputs[0])
        return [Field(self.name_for(inputs), Kind.FLOAT64, True)]

    def finish(self, states: Sequence[Column], field: Field) -> Column:
        return _core.divide(*states)


class _Extreme(FoldMetric):
    use = "ordered"

    def suited_to(self, inputs: Sequence[Field]) -> Metric:
        """A table's text is compared as text. The text of lines has no type, and is parsed."""
        field = inputs[0]
        if field.categories is not None:
            from fastmr.steps.metrics.categories import CategoryExtreme

            return CategoryExtreme(self)
        if field.kind > Kind.BINARY or (field.arrow is None and not field.blank_is_missing):
            return self
        from fastmr.steps.metrics.statistics import TextExtreme

        return TextExtreme(self)

    def fields(self, inputs: Sequence[Field]) -> Sequence[Field]:
        kind = Kind.NUMBER if inputs[0].kind in _UNTYPED else inputs[0].kind
        return [inputs[0]._replace(name=self.name_for(inputs), kind=kind, nullable=True)]


class Min(_Extreme):
    """The smallest value."""

    label = "min"
    operations = (Operation.MIN,)


class Max(_Extreme):
    """The largest value. NaN is larger than any other float."""

    label = "max"
    operations = (Operation.MAX,)
