"""Parts with a JSON object for each record."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

from fastmr import _core
from fastmr._core import Column, Kind
from fastmr.conf import Conf
from fastmr.formats.output import TextFormat
from fastmr.records.columns import Named, named_columns, printed
from fastmr.records.shape import NUMBER_KINDS, TEXT_KINDS, Field, Records

_Tree = dict[str, Any]  # A column's name at each leaf.


class JsonLinesFormat(TextFormat):
    def __init__(self, conf: Conf) -> None:
        super().__init__(conf)
        self.suffix = f".jsonl{self.suffix}"

    def encode(self, records: Records) -> Any:
        table = named_columns(records)
        if not table:
            return b"{}\n" * records.size
        gaps, cells = [""], []
        for piece in _pieces(_nested(table)):
            if isinstance(piece, str):
                gaps[-1] += piece
            else:
                cells.append(_as_json(*table[piece[0]]))
                gaps.append("")
        gaps[-1] += "\n"
        texts, are_literal = zip(*cells, strict=True)
        encoded = [gap.encode("utf-8", "surrogateescape") for gap in gaps]
        return _core.format_json(texts, encoded, bytes(are_literal))


def _nested(table: Named) -> _Tree:
    """A field that was read from inside an object goes back into one."""
    tree: _Tree = {}
    for name, (field, _) in table.items():
        outer = field.meaning.json_objects if field.meaning else ()
        inner = name.removeprefix("".join(f"{part}." for part in outer))
        if inner == name or any(".".join(outer[: i + 1]) in table for i in range(len(outer))):
            outer, inner = (), name
        branch = tree
        for part in outer:
            branch = branch.setdefault(part, {})
        branch[inner] = name
    return tree


def _pieces(tree: _Tree) -> Iterator[str | tuple[str]]:
    """The text of an object, with a column's name in a tuple where its value goes."""
    for i, (key, inner) in enumerate(tree.items()):
        yield f"{',' if i else '{'}{_dumped(key)}:"
        yield from _pieces(inner) if isinstance(inner, dict) else [(inner,)]
    yield "}"


def _as_json(field: Field, column: Column) -> tuple[Column, bool]:
    """The values as text, and whether those that are JSON already are to be written as they are."""
    meaning = field.meaning
    if column.kind in TEXT_KINDS and meaning:
        if meaning.json_form:
            return column, meaning.json_form == "literal"
        is_number = meaning.type == "number" and not (meaning.is_mixed or meaning.has_leading_zeros)
        if is_number or meaning.type == "date":
            column = meaning.without_missing(column)[0]
        return (column if is_number else _without_blanks(column)), is_number
    if column.kind == Kind.OBJECT:
        return Column.of(Kind.TEXT, map(_dumped, column.to_list())), True
    text = printed(column).with_validity(column.validity)
    text = _without_blanks(text) if field.blank_is_missing else text
    return text, column.kind in (*NUMBER_KINDS, Kind.BOOL)


def _without_blanks(text: Column) -> Column:
    return _core.NumberFormat().without_missing(text)[0]


def _dumped(value: Any) -> str:
    """As `json.dumps`, but a Decimal keeps its digits, and what JSON lacks becomes text."""
    if isinstance(value, Decimal):
        return str(value)
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        value = dict(zip(value._fields, value, strict=True))
    if isinstance(value, Mapping):
        members = (f"{_dumped(str(key))}:{_dumped(inner)}" for key, inner in value.items())
        return f"{{{','.join(members)}}}"
    if isinstance(value, (list, tuple, set, frozenset)):
        return f"[{','.join(map(_dumped, value))}]"
    if hasattr(value, "tolist"):
        return _dumped(value.tolist())
    if isinstance(value, bytes):
        value = value.decode("utf-8", "surrogateescape")
    return json.dumps(value, ensure_ascii=False, default=str)
