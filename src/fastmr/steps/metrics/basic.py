"""Built-in metrics, and what any metric must offer."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import ClassVar

from fastmr import _core
from fastmr._core import Column, Kind
from fastmr._fold import Operation
from fastmr.errors import JobError
from fastmr.formats.source import ColumnRef, Use
from fastmr.records.numbers import narrowed
from fastmr.records.shape import NUMBER_KINDS, REAL_KINDS, TEXT_KINDS, Field, Place
from fastmr.steps.base import Need
from fastmr.tuples import NamedTuple

_UNTYPED = (*TEXT_KINDS, Kind.OBJECT)


def require_column(column: ColumnRef | None) -> ColumnRef | None:
    if not isinstance(column, (str, int, type(None))):
        raise JobError(f"a metric's column is a name or a position, not {column!r:.60}")
    return column


class Metric(ABC):
    """A figure for each key. It skips missing values."""

    label: str
    use: Use = "number"
    parses_text = True  # Whether it reads the text of lines, which has no type, as numbers.
    wants_input_order = False  # Even where Hadoop has an order of its own.
    loads_numba = False
    takes_any_width = False  # Whether whole NUMBERs may come as INT64, which is half their size.
    knows_its_fields = True  # Whether `fields` is more than a guess.
    of_nothing: int | None = None  # Its figure for no rows at all.

    def __init__(self, column: ColumnRef | None = None, *, name: str | None = None) -> None:
        self.column = require_column(column)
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

    def require_numbers(self, field: Field) -> None:
        if field.kind not in (*NUMBER_KINDS, *_UNTYPED, Kind.BOOL):
            raise JobError(f"{self!r} needs numbers, but {field.name} is {field.kind.name}")

    def name_for(self, inputs: Sequence[Field]) -> str:
        return self.name or "_".join([self.label, *(field.name for field in inputs)])

    @abstractmethod
    def fields(self, inputs: Sequence[Field]) -> Sequence[Field]:
        """Its output columns, given a field for each of its needs."""


class FoldMetric(Metric):
    """One that keeps a state for each key, into which values are folded one by one."""

    operations: ClassVar[Sequence[Operation]] = ()

    def states_for(self, inputs: Sequence[Field]) -> Sequence[tuple[Operation, int]]:
        """Each state's operation, and which of the inputs it reads."""
        return [(operation, 0) for operation in self.operations]

    def needs_for(self, first: Field) -> Sequence[Need]:
        """Its needs, once the first of them is known to be this field."""
        return self.needs

    def settle(self, values: Column) -> Column:
        """Its SETTLED state, from its VALUES."""
        raise NotImplementedError

    def finish(self, states: Sequence[Column], field: Field) -> Column:
        is_narrowed = states[0].kind == Kind.NUMBER and Kind.OBJECT < field.kind < Kind.NUMBER
        return narrowed(states[0], field.kind) if is_narrowed else states[0]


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
    of_nothing = 0
    use = "cell"

    @property
    def needs(self) -> Sequence[Need]:
        return () if self.column is None else super().needs

    def states_for(self, inputs: Sequence[Field]) -> Sequence[tuple[Operation, int]]:
        return [(Operation.COUNT_VALUES if inputs else Operation.COUNT_ROWS, 0)]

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


def is_typed_text(field: Field) -> bool:
    """Whether it is a table's text. The text of lines has no type, and may stand for numbers."""
    return field.kind == Kind.BINARY or (
        field.kind in TEXT_KINDS
        and (field.arrow is not None or field.blank_is_missing or field.meaning is not None)
    )


class _Extreme(FoldMetric):
    use: Use = "ordered"
    rank: ClassVar[Operation]

    def needs_for(self, first: Field) -> Sequence[Need]:
        """Ordered categories are kept as they are, and compared by their ranks."""
        return self.needs if first.categories is None else [Need(self.column, "cell"), *self.needs]

    def states_for(self, inputs: Sequence[Field]) -> Sequence[tuple[Operation, int]]:
        if len(inputs) > 1:
            return [(Operation.RANKED, 0), (self.rank, 1)]
        return super().states_for(inputs)

    def name_for(self, inputs: Sequence[Field]) -> str:
        return super().name_for(inputs[:1])

    def fields(self, inputs: Sequence[Field]) -> Sequence[Field]:
        field = inputs[0]
        kind = Kind.NUMBER if field.kind in _UNTYPED and not is_typed_text(field) else field.kind
        return [field._replace(name=self.name_for(inputs), kind=kind, nullable=True)]


class Min(_Extreme):
    """The smallest number, the earliest date, or the first text in the order of its bytes."""

    label = "min"
    operations = (Operation.MIN,)
    rank = Operation.LEAST_RANK


class Max(_Extreme):
    """The largest number, the latest date, or the last text. NaN is larger than any other float."""

    label = "max"
    operations = (Operation.MAX,)
    rank = Operation.GREATEST_RANK


class _End(_Extreme):
    use = "natural"
    parses_text = False
    wants_input_order = True

    def __init__(
        self,
        column: ColumnRef | None = None,
        by: ColumnRef | None = None,
        *,
        name: str | None = None,
    ) -> None:
        super().__init__(column, name=name)
        self.by = require_column(by)

    def __repr__(self) -> str:
        if self.by is None:
            return super().__repr__()
        return f"{type(self).__name__}({self.column!r}, by={self.by!r})"

    @property
    def needs(self) -> Sequence[Need]:
        return [*super().needs, *([] if self.by is None else [Need(self.by, "ordered")])]

    def needs_for(self, first: Field) -> Sequence[Need]:
        return self.needs

    def sees_order(self, inputs: Sequence[Field]) -> bool:
        return True

    def fields(self, inputs: Sequence[Field]) -> Sequence[Field]:
        return [inputs[0]._replace(name=self.name_for(inputs), nullable=True)]


class First(_End):
    """The value in a key's first row or, with `by`, in its row where that column is least.

    Rows in which either column is missing are passed over. A tie goes to the earlier row.
    """

    label = "first"
    operations = (Operation.FIRST,)
    rank = Operation.LEAST_RANK


class Last(_End):
    """The value in a key's last row or, with `by`, in its row where that column is greatest.

    Rows in which either column is missing are passed over. A tie goes to the later row.
    """

    label = "last"
    operations = (Operation.LAST,)
    rank = Operation.GREATEST_RANK
