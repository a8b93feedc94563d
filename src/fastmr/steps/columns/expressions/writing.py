"""Writing terms out as one Python function of a row. No text of the user's goes into it as code."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from fastmr._core import Kind
from fastmr.steps.columns.expressions.terms import Term, Type
from fastmr.tuples import NamedTuple

_CONVERSIONS = {
    Kind.INT32: "({}, 0)",
    Kind.INT64: "({}, 0)",
    Kind.TIMESTAMP_NS: "{} // 1000",
    Kind.INSTANT_NS: "{} // 1000",
}


class RowCode(NamedTuple):
    """The function takes a row's cells. It returns the results, or None if the row fails a test."""

    text: str
    origins: Sequence[tuple[str, str] | None]  # For each line, as a term has it.


def in_order(terms: Sequence[Term], seen: dict[Term, None] | None = None) -> list[Term]:
    """Each once, and after its arguments."""
    seen = {} if seen is None else seen
    for term in terms:
        if term not in seen:
            in_order(term.arguments, seen)
            seen[term] = None
    return list(seen)


def row_code(
    columns: Sequence[Term], conditions: Sequence[Term], results: Sequence[Term]
) -> RowCode:
    writer = _Writer(columns)
    for condition in conditions:
        with writer.block(f"if not {writer.whole(condition)}:"):
            writer.add("return None")
    writer.add(f"return ({''.join(f'{writer.whole(result)}, ' for result in results)})")
    return RowCode("\n".join(writer.lines), writer.origins)


class _Writer:
    def __init__(self, columns: Sequence[Term]) -> None:
        self._names = {column: f"cell_{i}" for i, column in enumerate(columns)}
        self.lines = [f"def evaluate({', '.join(self._names.values())}):"]
        self.origins: list[tuple[str, str] | None] = [None]
        self._origin: tuple[str, str] | None = None
        self._depth = 1
        for column, name in self._names.items():
            assert column.field is not None
            if code := _CONVERSIONS.get(column.field.kind):
                self.add(f"{name} = None if {name} is None else {code.format(name)}")
            elif column.field.blank_is_missing:
                self.add(f"{name} = {name} or None")

    def add(self, line: str) -> None:
        self.lines.append("    " * self._depth + line)
        self.origins.append(self._origin)

    @contextmanager
    def block(self, head: str) -> Iterator[None]:
        """What is worked out in it is not known after it."""
        self.add(head)
        known, self._depth = dict(self._names), self._depth + 1
        yield
        self._names, self._depth = known, self._depth - 1

    def whole(self, term: Term) -> str:
        """The computed columns that it names come first, so that no branch has to repeat them."""
        for part in in_order([term]):
            if part.form == "let":
                self._value(part)
        return self._value(term)

    def _value(self, term: Term) -> str:
        if term not in self._names:
            outer, self._origin = self._origin, term.origin or self._origin
            name = self._written(term)
            self._names[term], self._origin = name, outer
        return self._names[term]

    def _written(self, term: Term) -> str:
        if term.form == "let":
            return self._value(term.arguments[0])
        if term.form in ("call", "test"):
            names = list(map(self._value, term.arguments))
            code = term.detail.format(*names)
            given = zip(names, term.arguments, strict=True)
            tests = [f"{n} is None" for n, t in given if t.form != "constant" or t.detail is None]
            if term.form == "call" and tests:
                code = f"None if {' or '.join(tests)} else {code}"
            return self._new(code)
        if term.form == "constant":
            return self._new(repr(term.detail))
        if term.form == "if":
            test, first, second = term.arguments
            condition, name = self._value(test), self._new("None")
            for head, result in (
                (f"if {condition}:", first),
                (f"elif {condition} is not None:", second),
            ):
                with self.block(head):
                    self.add(f"{name} = {self._value(result)}")
            return name
        # One false condition settles an `and`, and one true an `or`, even if others are missing.
        assert term.type is Type.BOOL
        name, is_open = (
            self._new(repr(term.form == "and")),
            "{}" if term.form == "and" else "not {}",
        )
        for argument in term.arguments:
            with self.block(f"if {name} is None or {is_open.format(name)}:"):
                condition = self._value(argument)
                with self.block(f"if {condition} is None or not ({is_open.format(condition)}):"):
                    self.add(f"{name} = {condition}")
        return name

    def _new(self, code: str) -> str:
        name = f"value_{len(self.lines)}"
        self.add(f"{name} = {code}")
        return name
