"""The built-in mappers. No Python runs for each record."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from fastmr._core import Column, Kind, Operator, WordCutter
from fastmr.errors import JobError, clipped
from fastmr.formats.source import ColumnRef, Reader, Source, Use, Want
from fastmr.records.shape import NUMBER_KINDS, Field, Shape, Side
from fastmr.steps.base import BoundMapper, Demand, MapStep
from fastmr.steps.columns.dates import Period
from fastmr.steps.columns.view import View, Where
from fastmr.steps.native import NativeMapper
from fastmr.steps.task import Task

Keys: TypeAlias = ColumnRef | Period | Sequence[ColumnRef | Period]

# Where a column has several uses, the first of these that is among them settles its kind.
_USES: Sequence[Use] = ("number", "ordered", "real", "natural", "present", "cell")


class Columns(MapStep):
    """Take the key and the value from columns: one or a list, by name or position from 0.

    Columns that a metric names are added to `value`. A key may be a `Day` or another period.
    `where` keeps the rows that meet all of a list of conditions, such as `[("amount", ">", 20)]`,
    or any of several such lists. `let` adds computed columns, and `filter` keeps the rows for
    which it is true: both are Python expressions, such as `"quantity * price"`.
    """

    tabular = True
    needs_key = True

    def __init__(
        self,
        key: Keys,
        value: ColumnRef | Sequence[ColumnRef] | None = None,
        where: Where | None = None,
        *,
        let: Mapping[str, str] | None = None,
        filter: str | Sequence[str] | None = None,
    ) -> None:
        self.key = _column_list(key, "key")
        self.value = _column_list(value, "value")
        self._view = View(let, where, filter)
        if not self.key and self.needs_key:
            raise JobError("Columns needs at least one key column")

    def __repr__(self) -> str:
        view = "".join(f", {name}={given!r}" for name, given in self._view.arguments.items())
        return f"Columns(key={self.key!r}, value={self.value!r}{view})"

    def bind(self, source: Source, demand: Demand) -> tuple[Reader, BoundMapper]:
        named = [column for column, _ in demand.needs if column is not None]
        # With no `value`, a position is one in the input.
        added = [c for c in named if c not in self.value and (isinstance(c, str) or not self.value)]
        values = [*self.value, *dict.fromkeys(added)]
        wants = []
        apart: list[Want] = []
        aliases: dict[Any, int] = {}
        for position, column in enumerate(values):
            names: set[ColumnRef | None] = {column if isinstance(column, str) else None}
            names = (names - {None}) | {position if self.value else column}
            if len(self.value or values) == 1 and position == 0:
                names.add(None)
            uses = {need.use for need in demand.needs if need.column in names}
            if "cell" in uses and demand.sorts:  # A metric passes over NA as over a blank.
                uses.add("present")
            wants.append(Want(column, min(uses or {demand.other_use}, key=_USES.index)))
            aliases |= dict.fromkeys(names, position)
            is_untyped = source.is_untyped and not demand.declared.value
            if is_untyped and "natural" in uses - {wants[-1].use}:  # 007 is not 7, even by a Sum.
                aliases |= {(name, "natural"): len(values) + len(apart) for name in names}
                apart.append(Want(column, "natural"))
        wants += apart
        source = self._view.over(source, any(isinstance(key, Period) for key in self.key))
        return select_columns(source, [Want(column) for column in self.key], wants, demand, aliases)


def select_columns(
    source: Source,
    keys: Sequence[Want],
    values: Sequence[Want],
    demand: Demand,
    aliases: dict[Any, int] | None = None,
    quoted: bool = True,
) -> tuple[Reader, BoundMapper]:
    declared = demand.declared
    if declared.key and declared.key.kinds == (Kind.TEXT,) and len(keys) > 1:
        declared = declared._replace(key=None)  # Which is what several columns are anyway.
    if declared.value and declared.value.kinds == (Kind.NOTHING,) and not values:
        declared = declared._replace(value=None)
    wants = [*with_kinds(keys, declared.key, "key"), *with_kinds(values, declared.value, "value")]
    reader = source.select(wants)
    key_fields, value_fields = reader.fields[: len(keys)], reader.fields[len(keys) :]
    require_key_kinds(key_fields)
    key = Side(key_fields, len(keys) > 1, len(keys) > 1 and not declared.key)
    value = Side(value_fields, len(values) > 1, aliases=aliases)
    return reader, _Selection(Shape(key, value, quoted))


def require_key_kinds(fields: Sequence[Field]) -> None:
    for field in fields:
        if field.kind == Kind.OBJECT:
            raise JobError(
                f'the key column "{clipped(field.name)}" holds '
                f"{clipped(str(field.arrow or 'Python objects of no one type'))}",
                "a key is text, a number, a boolean, a date or a timestamp: convert the column, "
                "declare its type in map_types, or use a mapper function",
            )


def _is_arrow_number(field: Field) -> bool:
    return field.arrow is not None and field.kind >= Kind.FLOAT32


def as_key(column: Column, field: Field) -> Column:
    if not _is_arrow_number(field):
        return column
    from fastmr.records.arrow import number_key

    return number_key(column, field)


def with_kinds(wants: Sequence[Want], declared: Side | None, side: str) -> Sequence[Want]:
    if declared is None:
        return wants
    if len(declared.fields) != len(wants):
        raise JobError(
            f"map_types declares {len(declared.fields)} {side} fields, but there are {len(wants)}",
            "give a tuple of types, one for each column",
        )
    return [want._replace(kind=kind) for want, kind in zip(wants, declared.kinds, strict=True)]


def _column_list(columns: object, side: str) -> list[Any]:
    listed = columns if isinstance(columns, (list, tuple)) else [] if columns is None else [columns]
    for column in listed:
        is_period = side == "key" and isinstance(column, Period)
        if not (is_period or isinstance(column, (str, int))) or isinstance(column, bool):
            raise JobError(f"a {side} column is a name or a position, not {column!r:.60}")
    return list(listed)


class _Selection(NativeMapper):
    def __init__(self, shape: Shape) -> None:
        self.shape = shape

    def operators(self, task: Task) -> list[Operator]:
        fields = self.shape.key.fields
        operators: list[Operator] = []
        if any(
            field.kind == Kind.NUMBER and not (field.arrow or field.meaning) for field in fields
        ):
            from fastmr._rows import ExactKeys

            operators.append(ExactKeys(len(fields), self._unless_too_long))
        return (
            [*operators, _NumberKeys(fields)] if any(map(_is_arrow_number, fields)) else operators
        )

    def _unless_too_long(self, columns: list[Column]) -> list[Column]:
        for field, column in zip(self.shape.key.fields, columns, strict=False):
            if column.kind == Kind.OBJECT:
                raise JobError(
                    f'the key column "{clipped(field.name)}" holds a number of over 35 digits',
                    "make it text, with str()",
                )
        return columns


class _NumberKeys(Operator):
    def __init__(self, fields: Sequence[Field]) -> None:
        self._fields = fields

    def receive(self, columns: list[Column], rows: int, locate: Any) -> None:
        keys = list(map(as_key, columns, self._fields))
        self.following.send([*keys, *columns[len(keys) :]], rows, locate)


class Words(MapStep, NativeMapper):
    r"""Emit each word of each line, or of each value, with the IntWritable 1.

    By default words are cut at spaces, tabs and line breaks, as in Hadoop's WordCount. With
    `split=r"\W+"` they are what Java's `split` gives for that pattern, empty first piece and all.
    """

    def __init__(self, split: str | None = None) -> None:
        if split not in (None, r"\W+"):
            raise JobError(
                f'Words can split at whitespace or at r"\\W+", not at {split!r:.60}',
                "for another pattern, write a mapper function with fastmr.java.split",
            )
        self.split = split

    def __repr__(self) -> str:
        return f"Words(split={self.split!r})"

    def bind(self, source: Source, demand: Demand) -> tuple[Reader, BoundMapper]:
        columns = source.names() if source.value_columns is None else source.value_columns
        key, value = demand.declared
        if len(columns) != 1:
            raise JobError(f"Words reads one column of text, but the input has {len(columns)}")
        kinds = value.kinds if value else (Kind.INT32,)
        if (key and key.kinds != (Kind.TEXT,)) or len(kinds) > 1 or kinds[0] not in NUMBER_KINDS:
            raise JobError("the map_types of Words must be Text and a type of number")
        bound = Words(self.split)
        bound.shape = Shape(Side((Field("word", Kind.TEXT),)), Side((Field("count", kinds[0]),)))
        return source.select([Want(columns[0], kind=Kind.TEXT)]), bound

    def operators(self, task: Task) -> list[Operator]:
        return [_WordCutter(self.split is not None, self.shape.value.kinds[0])]


class _WordCutter(WordCutter):
    def receive(self, columns: list[Column], rows: int, locate: Any) -> None:
        """These lines are not UTF-8. Java decodes them, and so replaces the faulty bytes."""
        from fastmr.java import decode

        self.send([Column.of(Kind.TEXT, (decode(x or "") for x in columns[0].to_list()))], rows)
