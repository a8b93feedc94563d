"""The native type of a Python object that compiled code finds outside itself."""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Hashable, Iterable
from itertools import chain
from typing import Any

from fastmr.compiler.builder import Builder
from fastmr.compiler.library.counting import Defaulting, identity_of
from fastmr.compiler.library.queues import Queue
from fastmr.compiler.library.sets import SETS, Set
from fastmr.compiler.types import (
    BOOL,
    FLOAT,
    INT,
    NEVER,
    NONE,
    STR,
    Cell,
    Container,
    Tuple,
    Type,
    Unsupported,
    join,
)  # fmt: skip

_SCALARS = {type.python: type for type in (NONE, BOOL, INT, FLOAT, STR)}
_DEEPEST = 8
_LONGEST_TUPLE = 32


def type_of(b: Builder, content: object) -> Type:
    """A container that is found in two places gets one type."""
    return b.remembered(("object", id(content)), lambda: (content, _common(b, [content], 0)))[1]


def _common(b: Builder, objects: Collection[Any], depth: int) -> Type:
    """The type of all these. Each level is taken whole, so that few loops are Python's."""
    if depth > _DEEPEST:
        raise Unsupported("containers that nest so deeply have no native form")
    found: Type = NEVER
    for python in sorted(set(map(type, objects)), key=lambda each: each.__name__):
        if python in _SCALARS:
            found = join(found, _SCALARS[python])
            continue
        alike = [each for each in objects if type(each) is python]
        for group in _grouped(alike, _variety(python)):
            found = join(found, _compound(b, python, group, depth + 1))
    return found


def _variety(python: type) -> Callable[[Any], Hashable] | None:
    if python is deque:
        return lambda queue: queue.maxlen
    if python is defaultdict:
        return lambda table: identity_of(table.default_factory)
    return len if python is tuple else None


def _grouped(objects: list[Any], variety: Callable[[Any], Hashable] | None) -> Iterable[list[Any]]:
    if variety is None:
        return [objects]
    groups = defaultdict[Hashable, list[Any]](list)
    for each in objects:
        groups[variety(each)].append(each)
    return groups.values()


def _compound(b: Builder, python: type, objects: list[Any], depth: int) -> Type:
    def cell(contents: Iterable[Iterable[Any]]) -> Cell:
        made = Cell(b.facts)
        made.widen(_common(b, list(chain.from_iterable(contents)), depth))
        return made

    if python is tuple and len(objects[0]) <= _LONGEST_TUPLE:
        places = range(len(objects[0]))
        return Tuple(_common(b, [each[i] for each in objects], depth) for i in places)
    if python is list:
        return Container(list, [cell(objects)])
    if python is deque:
        return Queue(cell(objects), objects[0].maxlen)
    if python in SETS:
        return Set(python, [cell(objects), cell([])])
    if python not in (dict, Counter, defaultdict):
        raise Unsupported(f"a {python.__name__} has no native form")
    table = Container(python, [cell(objects), cell(map(dict.values, objects))])
    return Defaulting(table, objects[0].default_factory) if python is defaultdict else table
