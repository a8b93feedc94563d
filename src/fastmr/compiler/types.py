"""The types of native values, and how two of them meet where branches join.

A value is a few registers, its *parts*. In memory each part takes one word of 8 bytes.
"""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Callable, Hashable, Iterable, MappingView, Sequence
from types import NoneType
from typing import TYPE_CHECKING, Any, TypeAlias

from fastmr.compiler.ir import Reg

if TYPE_CHECKING:
    from fastmr.compiler.builder import Builder

Layout: TypeAlias = tuple[Any, ...]  # Describes a type to the native heap.

_NOT_KNOWN: Any = object()
_NATIVE = (dict, list, set, frozenset, tuple, str, int, float, range, deque, MappingView)
_MOST_PARTS = 200
_tags: dict[Hashable, int] = {}


class Unsupported(Exception):
    """Native code cannot do this, so the branch that holds it becomes a bail."""

    def __init__(self, reason: str, hint: str | None = None) -> None:
        super().__init__(reason)
        self.reason, self.hint = reason, hint


class NotCompilable(Exception):
    """No part of a function can be compiled."""

    def __init__(self, reason: str, hint: str | None = None) -> None:
        super().__init__(reason)
        self.reason, self.hint = reason, hint


class Type:
    python: type = object  # The class whose methods it has.
    parts: tuple[str, ...] = ()
    can_be_member = True  # Of a union.

    def __repr__(self) -> str:
        return self.python.__name__

    @property
    def kind(self) -> Hashable:
        """A union has at most one member of each kind."""
        return self.python

    @property
    def tag(self) -> int:
        """Its number in any union. Zeroed memory holds the tag of no type."""
        return _tags.setdefault(self.kind, len(_tags) + 1)

    @property
    def size(self) -> int:
        return 8 * len(self.parts)

    @property
    def members(self) -> Sequence[Type]:
        return (self,)

    @property
    def is_storable(self) -> bool:
        """Whether its parts are all there is to a value, so that a container can hold one."""
        return True

    def layout(self) -> Layout:
        raise NotCompilable(f"it keeps a {self} from one record to the next")

    def merged(self, other: Any) -> Type:
        """The type that holds this and another of the same kind."""
        return self if self == other else UNKNOWN

    def cases(self, b: Builder, value: Value) -> Iterable[tuple[Reg, Callable[[], Value]]] | None:
        """For a type that stands for several: when each applies, and how to get its value."""
        return None


class Scalar(Type):
    def __init__(self, python: type, *parts: str) -> None:
        self.python, self.parts = python, parts

    def layout(self) -> Layout:
        return (self.python,)


class Static(Type):
    """Something that exists only while compiling, such as a function or an iterator."""

    can_be_member = False  # It may use registers that only its own branch has.

    @property
    def is_storable(self) -> bool:
        return False


class Constant(Static):
    """A Python object that native code never holds: a module, a builtin, a pattern."""

    can_be_member = True

    def __init__(self, content: object) -> None:
        # The methods of these classes are for native values, and would misread any other.
        is_mistakable = isinstance(content, _NATIVE) and not isinstance(content, re.RegexFlag)
        self.content, self.python = content, Constant if is_mistakable else type(content)

    def __repr__(self) -> str:
        return type(self.content).__name__

    @property
    def kind(self) -> Hashable:
        return id(self.content)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Constant) and other.content is self.content

    def __hash__(self) -> int:
        return id(self.content)


class _Never(Type):
    """The type of the items of a container that nothing has been put in."""

    def __repr__(self) -> str:
        return "nothing"

    @property
    def members(self) -> Sequence[Type]:
        return ()

    def layout(self) -> Layout:
        return ("never",)


class _Unknown(Static):
    """What a variable holds if it is unbound, or if branches gave it different static things."""

    def __repr__(self) -> str:
        return "value that differs from branch to branch"


NONE = Scalar(NoneType)
BOOL = Scalar(bool, "i1")
INT = Scalar(int, "i64")
FLOAT = Scalar(float, "double")
STR = Scalar(str, "ptr", "i64", "i1")  # Valid UTF-8, its size in bytes, and "is surely ASCII".
NEVER = _Never()
UNKNOWN = _Unknown()


class _Compound(Type):
    inner: tuple[Type, ...]

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and (self.kind, self.inner) == (other.kind, other.inner)

    def __hash__(self) -> int:
        return len(self.inner)

    @property
    def is_storable(self) -> bool:
        return all(each.is_storable for each in self.inner)

    def _hold(self, inner: Iterable[Type], *first: str) -> None:
        self.inner = tuple(inner)
        self.parts = (*first, *(part for each in self.inner for part in each.parts))
        if len(self.parts) > _MOST_PARTS:
            raise NotCompilable("it builds tuples that are too large, or that nest without end")

    def divide(self, parts: Sequence[Reg]) -> list[Value]:
        """A value for each item, or for each member."""
        values, at = [], len(self.parts) - sum(len(each.parts) for each in self.inner)
        for each in self.inner:
            values.append(Value(each, parts[at : at + len(each.parts)]))
            at += len(each.parts)
        return values


class Tuple(_Compound):
    python = tuple

    def __init__(self, items: Iterable[Type]) -> None:
        self._hold(items)

    def __repr__(self) -> str:
        return f"tuple[{', '.join(map(repr, self.inner))}]"

    @property
    def kind(self) -> Hashable:
        return tuple, len(self.inner)

    def layout(self) -> Layout:
        return (tuple, *(item.layout() for item in self.inner))

    def merged(self, other: Tuple) -> Type:
        return Tuple(map(join, self.inner, other.inner))


class Named(_Compound):
    """A named tuple or a dataclass. It prints and pickles otherwise than a plain tuple does."""

    def __init__(self, made: type, fields: Sequence[str], items: Iterable[Type]) -> None:
        self.python, self.made, self.fields = Named, made, fields
        self._hold(items)

    def __repr__(self) -> str:
        return self.made.__name__

    @property
    def kind(self) -> Hashable:
        return self.made

    def layout(self) -> Layout:
        raise Unsupported(f"this use of a {self} has no native form", "use its fields instead")

    def merged(self, other: Named) -> Type:
        return Named(self.made, self.fields, map(join, self.inner, other.inner))


class Union(_Compound):
    """A tag, and then the parts of every member. Those of the members not in use are zero."""

    def __init__(self, members: Iterable[Type]) -> None:
        self._hold(sorted(members, key=lambda member: member.tag), "i64")

    def __repr__(self) -> str:
        return " | ".join(map(repr, self.inner))

    @property
    def members(self) -> Sequence[Type]:
        return self.inner

    def layout(self) -> Layout:
        return ("union", *((member.tag, member.layout()) for member in self.inner))

    def cases(self, b: Builder, value: Value) -> Iterable[tuple[Reg, Callable[[], Value]]]:
        tag = value.parts[0]
        return [(tag.eq(each.type.tag), each.itself) for each in self.divide(value.parts)]


class Facts:
    """What one walk over a function leaves for the next. They only ever widen."""

    def __init__(self) -> None:
        self.changed = False
        self.known: dict[Hashable, Any] = {}


class Cell:
    """The type of a container's items, which widens as the compiler sees what is put there.

    Containers that may be one and the same share their cells.
    """

    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._same: Cell | None = None
        self._type: Type = NEVER
        self._is_mutated = False

    @property
    def root(self) -> Cell:
        return self._same.root if self._same else self

    @property
    def type(self) -> Type:
        return self.root._type

    @property
    def is_mutated(self) -> bool:
        return self.root._is_mutated

    def mark_mutated(self) -> None:
        self._facts.changed |= not self.is_mutated
        self.root._is_mutated = True

    def widen(self, type: Type) -> None:
        wider = join(self.type, type)
        if wider != self.type:
            self.root._type = join(self.type, wider)  # Joining may have widened this very cell.
            self._facts.changed = True

    def share(self, other: Cell) -> None:
        kept, dropped = self.root, other.root
        if kept is not dropped:
            dropped._same, self._facts.changed = kept, True
            kept._is_mutated |= dropped._is_mutated
            kept.widen(dropped._type)


class Container(Type):
    """A pointer to a list, a set or a dict. A dict has a cell for its keys and one for values."""

    parts = ("ptr",)

    def __init__(self, python: type, cells: Iterable[Cell]) -> None:
        self.python, self.cells = python, tuple(cells)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Container)
            and self.kind == other.kind
            and all(a.root is b.root for a, b in zip(self.cells, other.cells, strict=True))
        )

    def __hash__(self) -> int:
        return hash(self.kind)

    def layout(self) -> Layout:
        return (self.python, *(cell.type.layout() for cell in self.cells))

    def merged(self, other: Container) -> Type:
        for mine, theirs in zip(self.cells, other.cells, strict=True):
            mine.share(theirs)
        return self


def join(first: Type, second: Type) -> Type:
    """The narrowest type that holds the values of both."""
    if first == second or second is NEVER:
        return first
    if first is NEVER:
        return second
    by_kind: dict[Hashable, Type] = {}
    for each in (*first.members, *second.members):
        member = each if each.can_be_member else UNKNOWN
        earlier = by_kind.pop(member.kind, None)
        member = member if earlier is None else earlier.merged(member)
        by_kind[member.kind] = member
    return union(by_kind.values())


def union(members: Iterable[Type]) -> Type:
    listed = list(members)
    return NEVER if not listed else listed[0] if len(listed) == 1 else Union(listed)


def holds_container(type: Type) -> bool:
    if isinstance(type, _Compound):
        return any(map(holds_container, type.inner))
    return "ptr" in type.parts and type is not STR


def changes_in_place(type: Type) -> bool:
    """Whether the code changes a container that a value of this type may hold."""
    if isinstance(type, Container):
        return any(cell.is_mutated or changes_in_place(cell.type) for cell in type.cells)
    return isinstance(type, _Compound) and any(map(changes_in_place, type.inner))


class Value:
    """A Python value in native code. If it is `known` while compiling, `constant` holds it."""

    __slots__ = ("_items", "constant", "parts", "type")

    def __init__(self, type: Type, parts: Iterable[Reg] = (), constant: Any = _NOT_KNOWN) -> None:
        self.type, self.parts = type, tuple(parts)
        self.constant: Any = (
            None if type is NONE else type.content if isinstance(type, Constant) else constant
        )
        self._items: Sequence[Value] | None = None

    @classmethod
    def tuple_of(cls, items: Iterable[Value]) -> Value:
        listed = list(items)
        value = cls(Tuple(item.type for item in listed), (p for i in listed for p in i.parts))
        value._items = listed
        if all(item.known for item in listed):
            value.constant = tuple(item.constant for item in listed)
        return value

    @property
    def known(self) -> bool:
        return self.constant is not _NOT_KNOWN

    @property
    def reg(self) -> Reg:
        """The only part of a number, a bool or a container."""
        [only] = self.parts
        return only

    @property
    def items(self) -> Sequence[Value]:
        assert isinstance(self.type, (Tuple, Named))
        return self.type.divide(self.parts) if self._items is None else self._items

    def itself(self) -> Value:
        return self
