"""Turning one column's cells into what a step wants, as the column's meaning allows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Literal

from fastmr._core import Column, FieldReader, Kind, NumberFormat
from fastmr.errors import InputError, clipped
from fastmr.formats.csv.meaning import ISO, PARSED_MOMENTS, Meaning
from fastmr.formats.csv.number_style import (
    NumberStyle,
    in_doubt,
    looks_numeric,
    number_format,
    unit_of,
)
from fastmr.formats.passed_over import counter_for
from fastmr.formats.plain import as_wanted
from fastmr.formats.source import Tally, Use, Want
from fastmr.records.numbers import expected_number
from fastmr.records.shape import NUMBER_KINDS, Field, Place
from fastmr.tuples import NamedTuple

SKIP_HINT = 'or pass --skip-bad-rows (on_bad_rows="skip") to leave out such rows whole'


def field_for(want: Want, name: str, meaning: Meaning | None) -> Field:
    """With no `meaning`, the input has no header, or the want is one of a whole row's columns."""
    kind = want.kind
    if kind is None and meaning and meaning.declared is not None:
        kind = meaning.declared
    elif kind is None:
        kind = {"real": Kind.FLOAT64, "number": Kind.NUMBER}.get(want.use)
    if kind is None:
        kind = _kind_for(want.use, meaning) if meaning else Kind.TEXT
    nullable = kind in (*NUMBER_KINDS, *PARSED_MOMENTS)
    return Field(name, kind, nullable, blank_is_missing=kind == Kind.TEXT, meaning=meaning)


def _kind_for(use: Use, meaning: Meaning) -> Kind:
    is_plainly_number = meaning.type == "number" and not (
        meaning.is_mixed or meaning.has_leading_zeros
    )
    if use == "ordered":
        return meaning.order_kind()
    if use in ("natural", "matched") and is_plainly_number:
        return Kind.NUMBER
    if use in ("natural", "matched", "date") and meaning.date_format not in (None, ISO):
        return meaning.date_kind
    return Kind.TEXT


class CellReader(NamedTuple):
    """Reads one wanted column of one file."""

    want: Want
    field: Field
    position: int | None  # None for the row's offset, or if the file lacks the column.
    meaning: Meaning | None  # In this file, which has a number style of its own.

    @property
    def format(self) -> NumberFormat:
        assert self.meaning is not None
        if self.field.kind not in NUMBER_KINDS:
            return number_format(NumberStyle(), self.meaning.missing)
        return self.meaning.number_format(self._is_guessed)

    @property
    def counter(self) -> str:
        return counter_for("CELLS_READ_AS_MISSING", self.meaning.name if self.meaning else "")

    @property
    def native(self) -> Literal["text", "cell", "present", "number"] | None:
        """What `read` amounts to, if it is no more than a scan's field or a parse of it."""
        if self.position is None:
            return None
        if self.field.kind in NUMBER_KINDS:
            return "number"
        if self.field.kind != Kind.TEXT or self._needs_order:
            return None
        if self._drops_words:
            return "present"
        return "text" if self.want.use == "text" else "cell"

    def natively(self, blank_is_missing: bool) -> FieldReader | None:
        """A reader for one thread's native loop, or None if the cells need `read`."""
        if self.want.column is None:
            return FieldReader(None, Kind.INT64)
        if self.native is None:
            return None
        style = None if self.native in ("text", "cell") else self.format
        drops_blanks = blank_is_missing and self.native == "cell"
        return FieldReader(self.position, self.field.kind, drops_blanks, style)

    @property
    def _is_guessed(self) -> bool:
        """Whether it is numbers only because its first cells were, with nothing that needs them."""
        is_declared = self.want.kind is not None or (self.meaning and self.meaning.declared)
        return self.want.use == "natural" and not is_declared

    @property
    def _drops_words(self) -> bool:
        meaning, use = self.meaning, self.want.use
        if meaning is None or use in ("text", "cell"):
            return False
        return use == "date" or meaning.type in ("number", "date", "empty") or bool(meaning.shape)

    @property
    def _needs_order(self) -> bool:
        is_ordered = self.want.use == "ordered" and self.want.kind is None
        return is_ordered and self.meaning is not None and not self.meaning.is_surely_text

    def read(self, cells: Column, locate: Callable[[int], Place]) -> tuple[Column, list[int], int]:
        """The values, the rows that hold none, and how many cells were words for missing."""
        meaning, kind, words = self.meaning, self.field.kind, 0
        if meaning and kind in NUMBER_KINDS:
            return self.format.parse(cells, kind)
        if meaning and (self._drops_words or kind in PARSED_MOMENTS):
            cells, words = meaning.without_missing(cells)
        if meaning and kind in PARSED_MOMENTS:
            return *meaning.moments(cells), words
        if meaning and self._needs_order and (row := meaning.out_of_order(cells)) >= 0:
            raise meaning.unordered(cells[row], *locate(row))
        return as_wanted(cells, self.field, locate), [], words

    def refuse_doubt(self, cell: str, locate: Callable[[], Place]) -> None:
        """Raise if the column's meaning may be at fault, and not the cell. Then no skip helps."""
        meaning = self.meaning
        if meaning is None or self.field.kind not in NUMBER_KINDS:
            return
        column = Column.of(Kind.TEXT, [cell])
        if meaning.style.unread(column):
            return
        grouped = NumberStyle(",", ".", meaning.style.unit)
        if meaning.doubts_point and "." in cell and not grouped.unread(column):
            raise in_doubt(cell, locate().where)
        if self._is_guessed and not meaning.number_format().parse(column, Kind.NUMBER)[1]:
            where, line = locate()
            name = clipped(meaning.name)
            raise InputError(
                f'{where}: column "{name}" began with numbers, but "{clipped(cell)}" would lose '
                "its leading zero as one",
                f"pass --type '{name}:text' (types=) to keep it as written, or '{name}:decimal'",
                line,
            )

    def complaint(self, cell: str, label: str = "") -> tuple[str, str]:
        """The problem with a cell that `read` could not read, and a hint."""
        meaning, kind = self.meaning, self.field.kind
        assert meaning is not None and self.position is not None
        name, style = clipped(self.field.name), meaning.style
        expected, fixes = expected_number(kind), ["correct the value"]
        if not any(map(str.isdigit, cell)):
            fixes.append("name it with --na (na=) if it means missing")
        elif kind in PARSED_MOMENTS:
            fixes.append("give the dates' form as --date-format (date_format=)")
            if kind == Kind.DATE and ":" in cell:
                fixes.append(f"pass --type '{name}:timestamp'")
        elif looks_numeric(cell) and unit_of(cell) != style.unit:
            expected += f" in {style.unit}" if style.unit else " without a unit"
            expected += f", as the column's first cells in {meaning.file} are"
        elif any(mark in cell for mark in ".,' "):
            groups = f"grouped by {style.thousands!r}" if style.thousands else "not grouped"
            fixes.append(
                f"pass --decimal or --thousands (this column's decimal mark is taken to be "
                f"{style.decimal!r}, and its digits {groups})"
            )
        if kind in PARSED_MOMENTS:
            form = meaning.example if meaning.date_format == ISO else meaning.date_format
            expected = f"a date like {clipped(form or '2024-03-31')}"
        if self.want.use in ("natural", "ordered", "matched") and meaning.declared is None:
            fixes.append(f"pass --type '{name}:text' (types=) if the column is text")
        label = label or f"column {self.position + 1} ({name})"
        problem = f'{label} is not {expected}: "{clipped(cell)}"'
        return problem, f"{'; or '.join(fixes)}; {SKIP_HINT}"


def count_missing_words(
    cells: Sequence[CellReader], fields: Sequence[FieldReader], tally: Tally
) -> None:
    """A column's cells count once, however many steps read it."""
    read = zip(cells, fields, strict=False)
    words = {cell.counter: field.missing_words for cell, field in read if field.missing_words}
    for counter, count in words.items():
        tally.counters[counter] += count


class BadCell(NamedTuple):
    reader: CellReader
    column: Column  # As text.
