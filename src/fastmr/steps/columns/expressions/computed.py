"""A table with computed columns, and with only the rows that pass its filters."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from fastmr import _tables
from fastmr._core import Operator
from fastmr.errors import JobError
from fastmr.formats.plain import wanted_field
from fastmr.formats.source import Reader, Source, Tally, Want
from fastmr.formats.wrapped import WrappedReader, WrappedSource
from fastmr.records.shape import Field
from fastmr.steps.columns.expressions.checking import Checker
from fastmr.steps.columns.expressions.columns import Scope
from fastmr.steps.columns.expressions.evaluation import Formulas
from fastmr.steps.columns.expressions.syntax import Expression
from fastmr.steps.columns.expressions.terms import KINDS, Term, Type
from fastmr.steps.columns.expressions.writing import in_order
from fastmr.steps.columns.refined import AsWanted


class Computed(WrappedSource):
    """A computed column may use those before it, and hides any of the input's with its name.

    It is worked out only if it is wanted, and only for rows that pass the filters before that.
    """

    def __init__(
        self, inner: Source, lets: Mapping[str, Expression], filters: Sequence[Expression]
    ) -> None:
        super().__init__(inner)
        self._lets = lets
        self._filters = filters

    def names(self) -> Sequence[str]:
        names = self.inner.names()
        return [*names, *(name for name in self._lets if name not in names)]

    def select(self, wants: Sequence[Want]) -> Reader:
        try:
            return self._reader(wants)
        except (RecursionError, SyntaxError, MemoryError):
            raise JobError(
                "an expression nests too deeply", "split it into several computed columns"
            ) from None

    def _reader(self, wants: Sequence[Want]) -> Reader:
        scope = Scope(self.inner, [*self._lets.items(), *((None, f) for f in self._filters)])
        measured = {want.column for want in wants if want.use not in ("text", "cell", "natural")}
        for name, expression in self._lets.items():
            term = Checker(scope, expression).column()
            if term.type is Type.TEXT and name not in measured:
                term = scope.as_text(term)  # A copy of a column keeps words such as NA.
            scope.lets[name] = Term("let", term.type, name, [term])
        conditions = [term for each in self._filters for term in Checker(scope, each).conditions()]
        chosen = [
            scope.lets.get(want.column) if isinstance(want.column, str) else None for want in wants
        ]
        return _ComputedReader(self.inner, wants, chosen, conditions)


class _ComputedReader(WrappedReader):
    def __init__(
        self,
        source: Source,
        wants: Sequence[Want],
        chosen: Sequence[Term | None],
        conditions: Sequence[Term],
    ) -> None:
        """`chosen` has, for each want, the computed column that it names, if any."""
        results = list(dict.fromkeys(filter(None, chosen)))
        columns = [term for term in in_order([*conditions, *results]) if term.form == "column"]
        plain = [want for want, term in zip(wants, chosen, strict=True) if term is None]
        read = list(dict.fromkeys([*(column.detail for column in columns), *plain]))
        super().__init__(source.select(read))
        self._formulas = Formulas(columns, conditions, results)
        self.formulas = (*self.formulas, self._formulas)
        self._passed = list(map(read.index, plain))
        self._positions, self._converted = list[int](), list[int]()
        fields = []
        for want, term in zip(wants, chosen, strict=True):
            if term is None:
                self._positions.append(plain.index(want))
                fields.append(self.inner.fields[read.index(want)])
                continue
            self._positions.append(len(plain) + results.index(term))
            fields.append(wanted_field(Field(term.detail, KINDS[term.type], True), want))
            if fields[-1].kind != KINDS[term.type]:
                self._converted.append(len(fields) - 1)
        self.fields = tuple(fields)

    def operators(self, tally: Tally) -> list[Operator]:
        return [
            *self.inner.operators(tally),
            self._formulas.operator(self._passed, tally if self.skips_bad_rows else None),
            _tables.Filter([], self._positions),
            *(AsWanted(position, self.fields[position]) for position in self._converted),
        ]
