"""The columns that expressions read, and the types that they have there."""

from __future__ import annotations

from collections.abc import Sequence

from fastmr._core import Kind
from fastmr.errors import InputError, clipped, columns_hint
from fastmr.formats.source import Source, Use, Want
from fastmr.records.shape import Field
from fastmr.steps.columns.dates import Hour
from fastmr.steps.columns.expressions.syntax import ODD_NAME_HINT, Expression, names_in
from fastmr.steps.columns.expressions.terms import TYPES, Misuse, Term, Type


class Scope:
    """The cells of a CSV are text. So one of its columns can be read as text, whatever it holds."""

    def __init__(
        self, source: Source, expressions: Sequence[tuple[str | None, Expression]]
    ) -> None:
        """`expressions` are in their order, each with the name that it defines, if any."""
        self._source = source
        self._terms: dict[tuple[str, object], Term] = {}
        self._natural: dict[str, Term] = {}
        self.lets: dict[str, Term] = {}
        self._mentioned, defined = list[str](), list[str]()
        places = []
        for defines, expression in expressions:
            for name, node in names_in(expression.tree):
                if name not in (*defined, *self._mentioned):
                    self._mentioned.append(name)
                    places.append((name, expression, node, len(defined)))
            defined += [defines] if defines else []
        try:
            self._fields = dict(zip(self._mentioned, self._read_as("present"), strict=True))
        except InputError:
            names = list(filter(None, source.names()))
            for name, expression, node, known in places:
                if name not in names:
                    problem = f'there is no column "{clipped(name)}"'
                    hint = _choices(name, [*names, *defined[:known]])
                    raise expression.mistake(node, problem, hint) from None
            raise

    def _read_as(self, use: Use) -> Sequence[Field]:
        wants = [Want(name, use) for name in self._mentioned]
        return self._source.select(wants).fields if wants else ()

    def named(self, name: str) -> Term:
        if name in self.lets:
            return self.lets[name]
        if name not in self._fields:
            raise Misuse(f'"{clipped(name)}" cannot be used here')
        if name not in self._natural:
            meaning = self._fields[name].meaning
            is_number = meaning and meaning.type == "number" and not meaning.has_leading_zeros
            is_date = meaning and meaning.type == "date" and meaning.date_format
            use: Use = "number" if is_number else "ordered" if is_date else "present"
            if meaning and meaning.type == "text" and meaning.json_form == "literal":
                use = "natural"  # It may be true and false.
            self._natural[name] = self._column(name, use)
        return self._natural[name]

    def as_text(self, term: Term) -> Term:
        """The cells as they are written, if the term is such a column."""
        meaning = term.field and term.field.meaning
        if meaning and meaning.type == "empty":  # Nothing shows NA to be anything but a word.
            return self.with_words(term)
        is_parsed = meaning and term.type is not Type.TEXT
        return self._column(term.detail.column, "present") if is_parsed else term

    def with_words(self, column: Term) -> Term:
        """Its cells as they are written, with even the words that mean missing, such as NA."""
        return self._column(column.detail.column, "cell")

    def as_number(self, term: Term) -> Term:
        """Unless it is plainly text. Any cell that is no number will be a bad row."""
        meaning = term.field and term.field.meaning
        if term.type is not Type.TEXT or not term.field or (meaning and meaning.is_surely_text):
            return term
        return self._column(term.detail.column, "number")

    def in_order(self, term: Term) -> Term:
        """For a comparison by size, which refuses text that would sort the wrong way."""
        is_text = term.type is Type.TEXT and term.field and term.field.meaning
        return self._column(term.detail.column, "ordered") if is_text else term

    def on_own_clock(self, term: Term) -> Term:
        """The hours of a column of instants, as the key `Hour` has them."""
        if not term.field:
            raise Misuse("the zone of a computed timestamp is not known", "give it a column")
        name = term.detail.column
        if (name, Hour) not in self._terms:
            meaning = term.field.meaning
            pattern = meaning.date_format if meaning and "%" in meaning.date_format else None
            hours = Term("column", Type.TIMESTAMP, Want(Hour(name, pattern)))  # type: ignore[arg-type]
            hours.field = Field(name, Kind.TIMESTAMP, True)
            self._terms[name, Hour] = hours
        return self._terms[name, Hour]

    def _column(self, name: str, use: Use) -> Term:
        if (name, use) not in self._terms:
            field = self._fields[name]
            if use != "present":  # The other names help to find a header.
                others = [Want(other, "present") for other in self._mentioned]
                field = self._source.select([Want(name, use), *others]).fields[0]
            if field.kind not in TYPES:
                held = clipped(str(field.arrow or field.kind.name))
                raise Misuse(f"this column holds {held}, which an expression cannot use")
            self._terms[name, use] = term = Term("column", TYPES[field.kind], Want(name, use))
            term.field = field
        return self._terms[name, use]


def _choices(wrong: str, names: Sequence[str]) -> str:
    from difflib import get_close_matches

    hint = columns_hint(names)
    if close := get_close_matches(wrong, names, 1):
        hint = f'did you mean "{clipped(close[0])}"? Otherwise, {hint}'
    elif wrong.lower() in ("null", "none", "true", "false"):
        hint = f"Python writes None, True and False; {hint}"
    elif "." in wrong:
        hint = f"an expression cannot read attributes; {hint}"
    else:
        hint = f"text goes in quotes; {hint}"
    is_odd = not all(part.isidentifier() for name in names for part in name.split("."))
    return f"{hint}; {ODD_NAME_HINT}" if is_odd else hint
