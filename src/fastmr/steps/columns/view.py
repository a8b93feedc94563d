"""A table as a job sees it: with computed columns, and with only the rows that pass."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from fastmr.formats.source import ColumnRef, Source
from fastmr.steps.columns.dates import Period

if TYPE_CHECKING:
    from fastmr.steps.columns.expressions.syntax import Expression

_Condition: TypeAlias = tuple[ColumnRef | Period, str, object]
Where: TypeAlias = _Condition | Sequence[_Condition] | Sequence[Sequence[_Condition]]


class View:
    """Each of its parts is a `Source` around another, which adds operators to a worker's loop."""

    def __init__(
        self,
        let: Mapping[str, str] | None = None,
        where: Where | None = None,
        filter: str | Sequence[str] | None = None,
        filter_name: str = "filter",
    ) -> None:
        """`filter_name` is what errors call the filters."""
        given = {"let": let, "where": where, "filter": filter}
        self.arguments = {name: value for name, value in given.items() if value is not None}
        self._clauses: Sequence[Sequence[Any]] = ()
        self._lets: dict[str, Expression] = {}
        self._filters: list[Expression] = []
        if where is not None:
            from fastmr.steps.columns.where import read_where

            self._clauses = read_where(where)
        if let or filter:
            from fastmr.steps.columns.expressions.syntax import read_filters, read_lets

            self._lets, self._filters = read_lets(let or {}), read_filters(filter, filter_name)

    def over(self, source: Source, with_periods: bool = False) -> Source:
        """`with_periods` says that a Day, or another period, will be selected as a column."""
        if not (self._clauses or with_periods or self._lets or self._filters):
            return source
        from fastmr.steps.columns.refined import Refined

        late = self._clauses
        if self._lets or self._filters:
            from fastmr.steps.columns.expressions.computed import Computed

            early, late = self._split_clauses()
            source = Computed(Refined(source, early), self._lets, self._filters)
        return Refined(source, late) if late or with_periods else source

    def _split_clauses(self) -> tuple[Sequence[Sequence[Any]], Sequence[Sequence[Any]]]:
        """The conditions that can come before the expressions, and those that must follow."""

        def is_late(condition: Any) -> bool:
            return getattr(condition.column, "column", condition.column) in self._lets

        late = [each for clause in self._clauses for each in clause if is_late(each)]
        if not late:
            return self._clauses, ()
        if len(self._clauses) > 1:
            return (), self._clauses
        return [[each for each in self._clauses[0] if not is_late(each)]], [late]
