"""Built-in metrics that need all of a key's values. NumPy and Numba load only when one runs."""

from __future__ import annotations

from collections.abc import Sequence

from fastmr import _core
from fastmr._core import Column, Kind
from fastmr.errors import JobError
from fastmr.formats.source import ColumnRef
from fastmr.records.shape import TEXT_KINDS, Field
from fastmr.steps.metrics.basic import GroupMetric, KeyGroups, Metric

MOST_LARGEST = 100

_QUANTILE_DIGITS = 9  # So that a rank times the numerator fits 64 bits.


class _OfDoubles(GroupMetric):
    use = "real"
    function: str
    settings: tuple[int, ...]

    def fields(self, inputs: Sequence[Field]) -> Sequence[Field]:
        self.require_numbers(inputs[0])
        return [Field(self.name_for(inputs), Kind.FLOAT64, True)]

    def compute(self, groups: KeyGroups) -> Sequence[tuple[Field, Column]]:
        from fastmr.steps.metrics import arrays

        groups = arrays.complete_rows(groups)
        doubles = arrays.array_of(groups.columns[0], "float64", groups.inputs[0].name)
        column = arrays.run_built_in(self.function, [doubles], self.settings, groups, Kind.FLOAT64)
        return [(self.fields(groups.inputs)[0], column)]


class Std(_OfDoubles):
    """The sample standard deviation, which is missing for a key with one value."""

    label = function = "std"
    settings = ()

    def sees_order(self, inputs: Sequence[Field]) -> bool:
        return True


class Quantile(_OfDoubles):
    """The value below which a share `q` of a key's values lie, interpolated linearly.

    `Quantile("amount", 0.95)` is named `p95_amount`.
    """

    function = "quantile"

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
        self.settings = numerator, denominator
        self.label = f"p{100 * numerator / denominator:.9g}"

    def __repr__(self) -> str:
        return f"Quantile({'' if self.column is None else f'{self.column!r}, '}q={self.q})"


class Median(Quantile):
    """The middle value, or the mean of the middle two."""

    __repr__ = Metric.__repr__

    def __init__(self, column: ColumnRef | None = None, *, name: str | None = None) -> None:
        super().__init__(column, 0.5, name=name)
        self.label = "median"


class CountDistinct(GroupMetric):
    """The exact number of different values, of any type."""

    label = "distinct"
    use = "cell"

    def fields(self, inputs: Sequence[Field]) -> Sequence[Field]:
        return [Field(self.name_for(inputs), Kind.INT64)]

    def compute(self, groups: KeyGroups) -> Sequence[tuple[Field, Column]]:
        from fastmr.steps.metrics import arrays

        groups = arrays.complete_rows(groups)
        column = groups.columns[0]
        if column.kind == Kind.OBJECT:  # Which need have no order.
            column = self._numbered(column.to_list())
        codes = arrays.codes_of(column)
        counts = arrays.run_built_in("count_distinct", [codes], (), groups, Kind.INT64)
        return [(self.fields(groups.inputs)[0], counts.with_validity(None))]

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
        import numpy as np

        from fastmr.steps.metrics import arrays

        anything = groups.columns[0]
        groups = arrays.complete_rows(groups)
        column = groups.columns[0]
        codes, rows = arrays.codes_of(column), np.arange(len(column))
        counts = arrays.run_built_in("largest", [codes, rows], (self.n,), groups, Kind.INT64)
        found = np.asarray(counts.values)
        if not len(column):
            column, rows = anything, np.zeros(1, np.int64)
        starts = np.asarray(groups.bounds.values)[:-1]
        return [
            (
                field,
                arrays.take(column, rows.take(starts + i, mode="clip")).with_validity(found > i),
            )
            for i, field in enumerate(self.fields(groups.inputs))
        ]


class TextExtreme(GroupMetric):
    """Min or Max of text, by its bytes."""

    use = "cell"

    def __init__(self, of: Metric) -> None:
        super().__init__(of.column, name=of.name)
        self.label = of.label

    def fields(self, inputs: Sequence[Field]) -> Sequence[Field]:
        return [inputs[0]._replace(name=self.name_for(inputs), nullable=True)]

    def compute(self, groups: KeyGroups) -> Sequence[tuple[Field, Column]]:
        extremes = _core.extreme_texts(groups.columns[0], groups.bounds, self.label == "min")
        return [(self.fields(groups.inputs)[0], extremes)]
