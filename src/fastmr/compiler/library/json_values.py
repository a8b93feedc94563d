"""The type of what json.loads returns, which is known only when the code runs."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial

from fastmr.compiler.builder import Builder
from fastmr.compiler.ir import Reg
from fastmr.compiler.types import (
    BOOL,
    FLOAT,
    INT,
    NEVER,
    NONE,
    STR,
    Cell,
    Container,
    Layout,
    Type,
    Unsupported,
    Value,
)  # fmt: skip

# The kinds of shapes.pyx.
_SCALAR_TAGS: dict[Type, int] = {NONE: 1, BOOL: 2, INT: 3, FLOAT: 4, STR: 5}
_CONTAINER_TAGS: dict[type, int] = {list: 8, dict: 10}


class _Json(Type):
    """A tag, and three words that all the members share."""

    parts = ("i64", "ptr", "i64", "i64")

    def __repr__(self) -> str:
        return "JSON value"

    @property
    def kind(self) -> str:
        return "json"

    def layout(self) -> Layout:
        return ("json",)

    def cases(self, b: Builder, value: Value) -> Iterable[tuple[Reg, Callable[[], Value]]]:
        tag = value.parts[0]
        tagged = [*_SCALAR_TAGS.items()]
        tagged += [(_container(b, python), number) for python, number in _CONTAINER_TAGS.items()]
        return [(tag.eq(number), partial(_member, b, value, type)) for type, number in tagged]


JSON = _Json()


def _container(b: Builder, python: type) -> Container:
    def make() -> Container:
        cells = [Cell(b.facts) for _ in _contents(python)]
        for cell, type in zip(cells, _contents(python), strict=True):
            cell.widen(type)
        return Container(python, cells)

    return b.remembered(("json", python), make)


def _contents(python: type) -> tuple[Type, ...]:
    return (JSON,) if python is list else (STR, JSON)


def _as_parsed(container: Container) -> None:
    if tuple(cell.type for cell in container.cells) != _contents(container.python):
        raise Unsupported("parsed JSON is mixed with other values", "copy it to a new container")


def _member(b: Builder, value: Value, type: Type) -> Value:
    if isinstance(type, Container):
        _as_parsed(type)
    words = zip(value.parts[1:], type.parts, strict=False)
    return Value(type, [_recast(b, word, part) for word, part in words])


def _recast(b: Builder, word: Reg, type: str) -> Reg:
    if word.type == "double":
        word = b.op("i64", f"bitcast {word} to i64")
    if type == "double":
        return b.op(type, f"bitcast {word.to('i64')} to double")
    return word if word.type == type else word.to("i64").to(type)


def unless_nested(b: Builder, item: Value) -> Value:
    """An item of a list, for code that is written out for each level: it bails on deeper JSON."""
    if JSON not in item.type.members:
        return item
    return b.split(item, lambda plain: b.bail() if isinstance(plain.type, Container) else plain)


def can_be_json(type: Type) -> bool:
    def fits(member: Type) -> bool:
        if not isinstance(member, Container) or member.python not in _CONTAINER_TAGS:
            return member is JSON or member in _SCALAR_TAGS
        pairs = zip(member.cells, _contents(member.python), strict=True)
        return all(cell.type in (NEVER, content) for cell, content in pairs)

    return all(map(fits, type.members))


def as_json(b: Builder, value: Value) -> Value:
    def tagged(plain: Value) -> Value:
        type = plain.type
        if isinstance(type, Container):
            _container(b, type.python).merged(type)
            _as_parsed(type)
        tag = _SCALAR_TAGS.get(type) or _CONTAINER_TAGS[type.python]
        words = zip([b.reg(tag), *plain.parts, *[b.reg(0)] * 3], JSON.parts, strict=False)
        return Value(JSON, [_recast(b, word, part) for word, part in words])

    return value if value.type is JSON else b.split(value, tagged)


def stored(b: Builder, cell: Cell, value: Value) -> Value:
    """Like `b.fit`, but a parsed container keeps its layout where it can."""
    return b.fit(
        cell, as_json(b, value) if cell.type is JSON and can_be_json(value.type) else value
    )
