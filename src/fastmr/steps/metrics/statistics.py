"""Built-in metrics of how a key's values are spread."""

from __future__ import annotations

from collections.abc import Sequence

from fastmr import _fold, _groups
from fastmr._core import Column, Kind
from fastmr._fold import Operation
from fastmr.errors import JobError
from fastmr.formats.source import ColumnRef
from fastmr.records.shape import REAL_KINDS, TEXT_KINDS, Field
from fastmr.steps.metrics.basic import FoldMetric, GroupMetric, KeyGroups, Metric

MOST_LARGEST = 100

_QUANTILE_DIGITS = 9


class _OfDoubles(FoldMetric):
    use = "real"
    takes_any_width = True

    def fields(self, inputs: Sequence[Field]) -> Sequence[Field]:
        self.require_numbers(inputs[0])
        return [Field(self.name_for(inputs), Kind.FLOAT64, True)]


class Std(_OfDoubles):
    """The sample standard deviation, which is missing for a key with one value."""

    label = "std"
    operations = (Operation.MOMENTS, Operation.COUNT_VALUES)

    def finish(self, states: Sequence[Column], field: Field) -> Column:
        return _fold.deviations(*states)


class Quantile(_OfDoubles):
    """The value below which a share `q` of a key's values lie, interpolated linearly.

    `Quantile("amount", 0.95)` is named `p95_amount`.
    """

    operations = (Operation.SETTLED, Operation.VALUES)

    def __init__(
        self, column: ColumnRef | None = None, q: float | None = None, *, name: str | None = None
    ) -> None:
        if not isinstance(q, (int, float)) or not 0 <= q <= 1:
            raise JobError(
                f"a quantile is a number from 0 to 1, not {q!r:.60}",
                'for the 95th percentile, write Quantile("amount", 0.95) or Quantile(q=0.95)',
            )
        super().__init__(column, name=name)
        self.q = q
        numerator, denominator = round(q * 10**_QUANTILE_DIGITS), 10**_QUANTILE_DIGITS
        while denominator > 1 and numerator % 10 == 0:
            numerator, denominator = numerator // 10, denominator // 10
        self._share = numerator, denominator
        self.label = f"p{100 * numerator / denominator:.9g}"

    def __repr__(self) -> str:
        return f"Quantile({'' if self.column is None else f'{self.column!r}, '}q={self.q})"

    def settle(self, values: Column) -> Column:
        return _groups.quantiles(values, *self._share)


class Median(Quantile):
    """The middle value, or the mean of the middle two."""

    __repr__ = Metric.__repr__

    def __init__(self, column: ColumnRef | None = None, *, name: str | None = None) -> None:
        super().__init__(column, 0.5, name=name)
        self.label = "median"


class CountDistinct(FoldMetric, GroupMetric):
    """The exact number of different values, of any type."""

    label = "distinct"
    of_nothing = 0
    use = "natural"
    operations = (Operation.COUNT_DISTINCT,)

    def fields(self, inputs: Sequence[Field]) -> Sequence[Field]:
        return [Field(self.name_for(inputs), Kind.INT64)]

    def compute(self, groups: KeyGroups) -> Sequence[tuple[Field, Column]]:
        [column] = groups.columns
        if column.kind == Kind.OBJECT:  # Which need have no order.
            column = self._numbered(column.to_list()).with_validity(column.validity)
        counts = _groups.count_distinct(_codes_of(column), groups.bounds)
        return [(self.fields(groups.inputs)[0], counts)]

    def _numbered(self, values: Sequence[object]) -> Column:
        seen: dict[object, int] = {}
        try:
            return Column.of(Kind.INT64, [seen.setdefault(value, len(seen)) for value in values])
        except TypeError as error:
            raise JobError(f"{self!r} cannot tell the values apart: {error}") from None


class Largest(GroupMetric):
    """The `n` largest values, exactly as they are, in columns `largest_amount_1` and onwards.

    A key with fewer values has the last of them missing.
    """

    label = "largest"

    def __init__(
        self, column: ColumnRef | None = None, n: int = 3, *, name: str | None = None
    ) -> None:
        if not isinstance(n, int) or not 1 <= n <= MOST_LARGEST:
            raise JobError(
                f"Largest gives from 1 to {MOST_LARGEST} values, a column each, not {n!r:.60}",
                "for more, sort with a secondary key and take them in a Python reducer",
            )
        super().__init__(column, name=name)
        self.n = n

    def sees_order(self, inputs: Sequence[Field]) -> bool:
        return inputs[0].kind not in (Kind.INT32, Kind.INT64)  # 1.5 ties with 1.50.

    def fields(self, inputs: Sequence[Field]) -> Sequence[Field]:
        name, field = self.name_for(inputs), inputs[0]._replace(nullable=True)
        if field.kind in (*TEXT_KINDS, Kind.OBJECT):
            field = Field(name, Kind.NUMBER, True)
        names = [f"{name}_{i + 1}" for i in range(self.n)] if self.n > 1 else [name]
        return [field._replace(name=name) for name in names]

    def compute(self, groups: KeyGroups) -> Sequence[tuple[Field, Column]]:
        [column] = groups.columns
        largest = _groups.largest(column, _codes_of(column), groups.bounds, self.n)
        return list(zip(self.fields(groups.inputs), largest, strict=True))


def _codes_of(column: Column) -> Column:
    """Integers that compare as the values do, and are missing where they are."""
    if Kind.INT32 <= column.kind <= Kind.NOTHING:
        return column.viewed_as(Kind.INT64)
    codes = _groups.number_codes(column) if column.kind in (*REAL_KINDS, Kind.NUMBER) else None
    if codes is None:
        from fastmr.records.ordering import order_of

        order = order_of([column], [False])
        codes = _groups.ranks(order.rows, order.firsts)
    return codes.with_validity(column.validity)
