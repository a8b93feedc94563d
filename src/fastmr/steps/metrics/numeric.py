"""`@numeric`: a user's function of one key's values, as a metric."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Generic, ParamSpec, Self, TypeVar, overload

from fastmr._core import Column, Kind
from fastmr.errors import JobError
from fastmr.formats.source import ColumnRef
from fastmr.records.ordering import sort_key
from fastmr.records.shape import Field
from fastmr.steps.base import Need
from fastmr.steps.metrics.basic import GroupMetric, KeyGroups

P = ParamSpec("P")
R = TypeVar("R")

_TAKES_ANY_NUMBER = 0x04  # In a code object's flags.


class Numeric(GroupMetric, Generic[P, R]):
    """What `numeric` makes of a function. Calling it runs the function as plain Python."""

    knows_its_fields = False
    loads_numba = True
    parses_text = False
    takes_any_width = True

    def __init__(self, function: Callable[P, R], compile: bool = True) -> None:
        function = getattr(function, "py_func", function)  # From under numba.njit.
        if not hasattr(function, "__code__"):
            raise JobError(f"@numeric goes on a function, not on {function!r:.60}")
        super().__init__()
        self.function = function
        self.compile = compile
        self.label = function.__name__.strip("<>")
        self.__doc__ = function.__doc__
        count = max(1, self._takes().start)
        self._columns: Sequence[ColumnRef | None] = [None] if count == 1 else range(count)
        self._order: Sequence[tuple[ColumnRef, bool]] = ()
        self._names: Sequence[str] = ()

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.function(*args, **kwargs)

    def __repr__(self) -> str:
        columns = ", ".join(repr(column) for column in self._columns if column is not None)
        return f"{self.label}.of({columns})" if columns else self.label

    def called(self) -> str:
        return f"{self.label}.of"

    def of(
        self,
        *columns: ColumnRef,
        name: str | Sequence[str] | None = None,
        order_by: ColumnRef | Sequence[ColumnRef] = (),
    ) -> Self:
        """The function on these columns. A row that lacks any of them is left out of all.

        `name` names the result, or each item of a tuple. `order_by` first orders each key's rows
        by other columns, or the same; write "time desc" for the reverse.
        """
        takes = self._takes()
        if columns and len(columns) not in takes:
            raise JobError(f"{self.label} takes {takes.start} columns, not {len(columns)}")
        order = [order_by] if isinstance(order_by, (str, int)) else list(order_by or ())
        for column in (*columns, *order):
            if not isinstance(column, (str, int)):
                raise JobError(f"a metric's column is a name or a position, not {column!r:.60}")
        bound = copy.copy(self)
        bound._columns = columns or self._columns
        bound._order = [sort_key(by) if isinstance(by, str) else (by, False) for by in order]
        bound.name, bound._names = (name, ()) if isinstance(name, str) else (None, name or ())
        return bound

    def _takes(self) -> range:
        code = self.function.__code__
        most = 1 << 16 if code.co_flags & _TAKES_ANY_NUMBER else code.co_argcount
        return range(code.co_argcount - len(self.function.__defaults__ or ()), most + 1)

    @property
    def needs(self) -> Sequence[Need]:
        ordering = [Need(column, "ordered") for column, _ in self._order]
        return [*(Need(column, "number") for column in self._columns), *ordering]

    def sees_order(self, inputs: Sequence[Field]) -> bool:
        """Among floats, the order would also choose between 0.0 and -0.0."""
        are_exact = all(Kind.INT32 <= f.kind <= Kind.INT64 or f.kind == Kind.NUMBER for f in inputs)
        if not (self.compile and are_exact):
            return True
        from fastmr.steps.metrics.order_blind import is_order_blind

        return not is_order_blind(self.function, len(self._columns))

    def fields(self, inputs: Sequence[Field]) -> Sequence[Field]:
        """A guess, for a result with no rows: what the function returns is not known yet."""
        return self._named(inputs, [Kind.FLOAT64] * (len(self._names) or 1), ())

    def _named(
        self, inputs: Sequence[Field], kinds: Sequence[Kind], items: Sequence[str]
    ) -> list[Field]:
        stem = self.name_for(inputs[: len(self._columns)])
        suffixes = items or range(len(kinds) if len(kinds) > 1 else 0)
        names = self._names or [f"{stem}_{suffix}" for suffix in suffixes] or [stem]
        if len(names) != len(kinds):
            raise JobError(f"{self!r} has {len(names)} names, but returns {len(kinds)} numbers")
        return [Field(name, kind, True) for name, kind in zip(names, kinds, strict=True)]

    def compute(self, groups: KeyGroups) -> Sequence[tuple[Field, Column]]:
        from fastmr.steps.metrics import arrays, user_loops

        groups = arrays.complete_rows(groups)
        columns, by = groups.columns[: len(self._columns)], groups.columns[len(self._columns) :]
        if by:
            rows = arrays.order_within_keys(groups.bounds, by, [down for _, down in self._order])
            columns = [column.take(rows) for column in columns]
        given = [
            arrays.array_of(column, arrays.dtype_of(field, scale), field.name)
            for column, field, scale in zip(columns, groups.inputs, groups.scales, strict=False)
        ]
        if not self.sees_order(groups.inputs):
            for array in given:
                array += 0  # A decimal too small for a double may have become -0.0.
        if self.compile and user_loops.can_compile():
            outputs, items = user_loops.run_compiled(self.function, given, groups)
        else:
            width = len(self._names) or (None if self.compile else 1)
            outputs, items = user_loops.run_plain(self.function, given, groups, width)
        fields = self._named(groups.inputs, [column.kind for column in outputs], items)
        return list(zip(fields, outputs, strict=True))


@overload
def numeric(function: Callable[P, R], /) -> Numeric[P, R]: ...
@overload
def numeric(*, compile: bool = True) -> Callable[[Callable[P, R]], Numeric[P, R]]: ...
def numeric(function: Any = None, /, *, compile: bool = True) -> Any:
    """Make a metric of a function from one key's values to a number, or a tuple of them.

    It gets a NumPy array for each column, and may return None for a missing result. Numba compiles
    it, unless `compile` is False, and it runs on every core.

    >>> import fastmr as mr
    >>> @mr.numeric
    ... def spread(amounts):
    ...     return amounts.max() - amounts.min()
    >>> orders = {"item": ["tea", "tea", "upma"], "amount": [10, 15, 40]}
    >>> list(mr.aggregate(orders, by="item", metrics=[spread.of("amount")]))
    [('tea', 5), ('upma', 0)]
    """
    return partial(Numeric, compile=compile) if function is None else Numeric(function, compile)
