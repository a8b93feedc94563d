"""What a table holds, as jobs will read it, from a sample of its first rows."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from fastmr import _tables
from fastmr._core import Column, Kind
from fastmr.conf import Conf
from fastmr.display import Grid
from fastmr.errors import InputError, clipped, counted, printable
from fastmr.formats.resolve import open_input
from fastmr.formats.source import Reader, Rows, Source, Split, Tally, Want
from fastmr.records.shape import Field
from fastmr.storage.scratch import Scratch

SAMPLE_ROWS = 10_000

_FILES_SAMPLED = 20
_EXAMPLES, _EXAMPLE_WIDTH = 3, 24
_ROWS_FOR_EXAMPLES = 200
_FILES_NAMED = 3
_DECLARED = {Kind.INT32: "int", Kind.INT64: "int", Kind.NUMBER: "decimal", Kind.FLOAT64: "float"}


class ColumnFacts(NamedTuple):
    name: str
    type: str
    missing: int  # Among the sampled rows.
    examples: list[str]
    note: str  # What a job may stumble over, if anything.


class Description(NamedTuple):
    """Printing it gives the report of `fastmr describe`."""

    columns: list[ColumnFacts]
    dialects: dict[str, dict[str, Any]]  # For each CSV file.
    files: int
    rows: int  # That were sampled.
    is_whole: bool  # Whether those are all the rows.
    problems: list[str]  # That would stop a job, and that cut the sample short.

    def __repr__(self) -> str:
        notes = [f"{clipped(each.name)}: {each.note}" for each in self.columns if each.note]
        lines = [*self._dialect_lines(), self._caption(), "", *self._grid().lines()]
        return "\n".join(
            [*lines, *([""] if notes or self.problems else []), *notes, *self.problems]
        )

    def _caption(self) -> str:
        files = f" in {counted(self.files, 'file')}" if self.files else ""
        columns, rows = counted(len(self.columns), "column"), counted(self.rows, "row")
        if self.is_whole:
            return f"{columns} and {rows}{files}"
        return f"{columns}{files}, from a sample of {rows}"

    def _grid(self) -> Grid:
        rows = [
            [
                printable(name),
                printable(type),
                f"{missing:,}",
                " | ".join(clipped(example, _EXAMPLE_WIDTH) for example in examples),
            ]
            for name, type, missing, examples, _ in self.columns
        ]
        return Grid(["column", "type", "missing", "examples"], [False, False, True, False], rows)

    def _dialect_lines(self) -> Iterator[str]:
        alike: dict[str, list[str]] = {}
        for file, dialect in self.dialects.items():
            facts = (f"{name.replace('_', ' ')} {_shown(value)}" for name, value in dialect.items())
            alike.setdefault(", ".join(facts), []).append(file)
        for told, files in alike.items():
            named = files if len(files) <= _FILES_NAMED else [files[0]]
            others = f" and {len(files) - 1:,} more" if len(named) < len(files) else ""
            yield printable(f"{', '.join(named)}{others}: {told}")


def describe(input: Any) -> Description:
    """Say how each file is laid out, and give each column's type, missing count and a few values.

    It reads only the start of each file, and samples rows from only some of them.

    >>> [(column.name, column.type) for column in describe("data/canteen_orders.csv").columns]
    [('order_id', 'number'), ('item', 'text'), ('amount', 'number')]
    """
    with Scratch(None) as scratch:
        source = open_input(input, True, Conf(), scratch)
        names = list(source.names())
        wants = [
            Want(name if names.count(name) == 1 else position, "present", optional=True)
            for position, name in enumerate(names)
        ]
        reader, dialects = source.select(wants), source.dialects()
        blocks, is_whole, problems = _sample(source, reader) if names else ([], True, [])
        columns = [
            _facts(name, field, [block.columns[i] for block in blocks])
            for i, (name, field) in enumerate(zip(names, reader.fields, strict=True))
        ]
    rows = sum(block.size for block in blocks)
    return Description(columns, dialects, len(source.paths), rows, is_whole, problems)


def _sample(source: Source, reader: Reader) -> tuple[list[Rows], bool, list[str]]:
    files: dict[int, list[Split]] = {}
    for split in sorted(source.splits(), key=lambda split: (split.source, split.start)):
        files.setdefault(split.source, []).append(split)
    chosen = list(files.values())[:: -(-len(files) // _FILES_SAMPLED) or 1]
    blocks, is_whole, problems = list[Rows](), len(chosen) == len(files), list[str]()
    for splits in chosen:
        room = SAMPLE_ROWS // len(chosen)
        pieces = (piece for split in splits for piece in reader.pieces(split))
        try:
            for columns, size, locate in (
                r for piece in pieces for r in reader.read(piece, Tally())
            ):
                if taken := min(size, room):
                    blocks.append(
                        Rows([c.slice(0, taken).packed() for c in columns], taken, locate)
                    )
                if size > room:
                    is_whole = False
                    break
                room -= size
        except InputError as error:
            is_whole = False
            problems.append(str(error))
    return blocks, is_whole, problems


def _facts(name: str, field: Field, blocks: Sequence[Column]) -> ColumnFacts:
    blanks = [bytes(_tables.is_blank(column, True, field.blank_is_missing)) for column in blocks]
    examples: dict[str, None] = {}
    for column, blank in zip(blocks, blanks, strict=True):
        rows = [row for row, is_blank in enumerate(blank) if not is_blank][:_ROWS_FOR_EXAMPLES]
        if len(examples) < _EXAMPLES:
            examples |= dict.fromkeys(_as_text(column[row], field) for row in rows)
    if not examples and field.meaning and field.meaning.example:  # A problem cut the sample short.
        examples[field.meaning.example] = None
    missing = sum(blank.count(1) for blank in blanks)
    return ColumnFacts(
        name, _type_of(field, examples), missing, list(examples)[:_EXAMPLES], _note_on(field)
    )


def _as_text(value: Any, field: Field) -> str:
    return str(value.astimezone(field.zone) if field.zone else value)


def _type_of(field: Field, examples: Collection[str]) -> str:
    meaning = field.meaning
    if meaning is None:
        return str(field.arrow or field.kind.name.lower())
    if meaning.type == "number" and not meaning.has_leading_zeros:
        style = meaning.style
        is_plain = style.decimal == "." and not style.unit and style.thousands in ("", ",")
        name = _DECLARED.get(meaning.declared, "number")
        return name if is_plain else str(meaning).replace("number", name, 1)
    if meaning.type == "date" and meaning.date_format:
        name = "date" if meaning.date_kind == Kind.DATE else "timestamp"
        return f"{name} ({meaning.date_format})" if "%" in meaning.date_format else name
    if meaning.type == "text" and meaning.json_form == "literal":
        return "boolean" if set(examples) <= {"true", "false"} else "text"
    return "empty" if meaning.type == "empty" else "text"


def _note_on(field: Field) -> str:
    meaning = field.meaning
    if meaning is None:
        return ""
    if meaning.doubtful:
        return (
            f'"{clipped(meaning.doubtful)}" could be read in two ways; pass --decimal to say which'
        )
    if meaning.type == "date" and not meaning.date_format:
        return "it seems to hold dates; to read them as such, give their form as --date-format"
    if meaning.is_mixed and meaning.type in ("number", "date"):
        return f"some cells are not {meaning.type}s; name any words that mean missing with --na"
    if meaning.has_leading_zeros:
        return "its digits may start with 0, so they are text unless a job needs numbers"
    return ""


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "none" if value is None else repr(value)
