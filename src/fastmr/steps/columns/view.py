"""A table as a job sees it: with computed columns, and with only the rows that pass."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from fastmr.formats.source import ColumnRef, Source
from fastmr.steps.columns.dates import Period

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
        given = {"let": let, "where": where, "filter": filter}
        self.arguments = {name: value for name, value in given.items() if value is not None}
        self._clauses: Sequence[Sequence[Any]] = ()
        if where is not None:
            from fastmr.steps.columns.where import read_where

            self._clauses = read_where(where)

    def over(self, source: Source, with_periods: bool = False) -> Source:
        """`with_periods` says that a Day, or another period, will be selected as a column."""
        if self._clauses or with_periods:
            from fastmr.steps.columns.refined import Refined

            source = Refined(source, self._clauses)
        return source
