"""What a function finds outside itself, as native values.

Numbers, text and functions are compiled in as constants, and *guards* note what they were.
Containers, and variables that the code assigns to, are *held*: they are copied to the native heap
before the code runs and, if it changes them, copied back whenever CPython takes over.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Hashable, Sequence
from functools import partial
from types import FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

from fastmr.compiler import library, table
from fastmr.compiler import operations as ops
from fastmr.compiler.builder import Builder
from fastmr.compiler.named import NamedClass
from fastmr.compiler.places import (
    CACHED,
    MISSING,
    Made,
    Place,
    fields_of,
    fingerprint,
    is_bag,
    is_library_code,
)
from fastmr.compiler.tuples import LONGEST, LongTuple
from fastmr.compiler.types import UNKNOWN, Cell, Static, Unsupported, Value

CONTAINERS = (list, dict, set, frozenset, Counter, defaultdict, deque)
OPENED: set[type] = set()  # Library classes whose lowerings want an instance's place.
_SCOPE = "outside"
_HOOKS = ("__getattribute__", "__getattr__")


class Held:
    """A place whose content lives in the native heap."""

    def __init__(self, place: Place, cell: Cell) -> None:
        self.place, self.cell = place, cell
        self.is_assigned = False


class Object(Static):
    """A module, a class or an instance, whose attributes are places."""

    def __init__(self, outside: Outside, place: Place, content: object) -> None:
        self.outside, self.place, self.content = outside, place, content
        # An instance of a user's subclass of dict, say, must not be taken for a native dict.
        self.python = type(content) if type(content) in OPENED else Object

    def __repr__(self) -> str:
        return "class" if isinstance(self.content, type) else type(self.content).__name__

    def is_property(self, name: str) -> bool:
        return (
            not isinstance(self.content, type) and type(_in_class(self.content, name)) is property
        )


class Outside:
    """`roots` are where all places start. What is in a `varying` place is not a constant."""

    def __init__(
        self,
        b: Builder,
        roots: Sequence[object],
        varying: Collection[Place],
        wrap_function: Callable[[Outside, Place], Value],
    ) -> None:
        self.roots = roots
        self.guards: dict[Place, object] = {}
        self.held: dict[Hashable, Held] = b.remembered("held", dict)
        self.b, self._varying, self._wrap_function = b, varying, wrap_function
        self._opened: list[Held] = []
        self._objects: dict[int, Value] = {}

    def open(self, load: Callable[[Held], Value]) -> None:
        """Begin a record: make each held place a variable."""
        self.b.variables[_SCOPE, ""] = self.b.none
        self._opened = list(self.held.values())
        for held in self._opened:
            self.b.variables[self._key(held)] = load(held)

    def current(self, held: Held) -> Value:
        # Loops remember that it was unbound in the walk that first met it.
        return self.b.without(self.b.variables[self._key(held)], UNKNOWN)

    def _key(self, held: Held) -> tuple[str, str]:
        return _SCOPE, str(id(held))

    def read(self, place: Place, varies: bool = False) -> Value:
        content = place.get(self.roots)
        is_data = type(content) in CONTAINERS or varies or place in self._varying
        if type(content) is list and _holds_code(content):
            self.guards[place] = fingerprint(content)
            self.guards[place.at("item", len(content))] = fingerprint(MISSING)
            return Value(LongTuple(self._items(place, content)))
        if content is not MISSING and (is_data or place.identity(self.roots) in self.held):
            return self._read_held(self._hold(place, content))
        self.guards[place] = fingerprint(content)
        if content is MISSING:
            raise Unsupported(f"{place.name} is not defined yet", "give it a value in setup")
        return self._wrap(place, content)

    def write(self, place: Place, value: Value) -> None:
        content = place.get(self.roots)
        if content is MISSING:
            self.read(place)
        held = self._hold(place, content)
        self.b.facts.changed |= not held.is_assigned
        held.is_assigned = True
        self.b.fit(held.cell, value)
        self.b.variables[self._key(held)] = value

    def literal(self, key: Hashable, make: Callable[[], object]) -> Value:
        """A container of constants that the code only reads, so that one serves every record."""
        return self.read(self.b.remembered(key, lambda: Place(None, "literal", Made(make()))))

    def _hold(self, place: Place, content: object) -> Held:
        identity = place.identity(self.roots)
        if identity not in self.held:
            cell = Cell(self.b.facts)
            try:
                cell.widen(library.type_of(self.b, content))
            except Unsupported:
                self.guards[place] = fingerprint(content)
                raise
            self.held[identity] = Held(place, cell)
        return self.held[identity]

    def _read_held(self, held: Held) -> Value:
        if held not in self._opened:
            # It was first met in this walk. Go on with a stand-in, to learn all that can be learnt.
            self.b.facts.changed = True
            return self.b.load(held.cell.type, self.b.heap)
        return self.current(held)

    def _wrap(self, place: Place, content: Any) -> Value:
        b, kind = self.b, type(content)
        if kind is tuple and len(content) > LONGEST:
            return Value(LongTuple(self.literal(place, partial(list, content))))
        if kind is tuple:
            return self._items(place, content)
        if kind is range:
            return ops.call_builtin(
                b, range, *map(b.constant, (content.start, content.stop, content.step))
            )
        if table.function_for(content):
            return b.constant(content)
        if found := fields_of(content):
            return Value(NamedClass(content, *found))
        if kind in (partial, MethodType, FunctionType, CACHED):
            is_opaque = kind is FunctionType and is_library_code(content)
            return b.constant(content) if is_opaque else self._wrap_function(self, place)
        if isinstance(content, type) and issubclass(content, BaseException):
            return b.constant(content)
        is_plain = kind is ModuleType or not is_library_code(content if kind is type else kind)
        if is_plain or kind in OPENED or is_bag(kind):
            return self._objects.setdefault(id(content), Value(Object(self, place, content)))
        return b.constant(content)

    def _items(self, place: Place, content: Sequence[object]) -> Value:
        return Value.tuple_of(self.read(place.at("item", i)) for i in range(len(content)))

    def attribute(self, owner: Object, name: str) -> Value:
        """Of a property, this gives the function that computes it."""
        place = owner.place.at("attribute", name)
        found = _in_class(owner.content, name)
        if owner.is_property(name):
            from_class = owner.place.at("attribute", "__class__").at("attribute", name)
            return self.read(from_class.at("attribute", "fget"))
        plain = (FunctionType, staticmethod, classmethod, MemberDescriptorType)
        is_named_field = type(found).__name__ == "_tuplegetter"
        if hasattr(found, "__get__") and not isinstance(found, plain) and not is_named_field:
            raise Unsupported(f"the attribute {name} has no native form")
        return self.read(place)

    def set_attribute(self, owner: Object, name: str, value: Value) -> None:
        found = _in_class(owner.content, name)
        if (
            isinstance(owner.content, (type, tuple))
            or isinstance(_in_class(owner.content, "__setattr__"), FunctionType)
            or (hasattr(found, "__get__") and not isinstance(found, MemberDescriptorType))
        ):
            raise Unsupported(f"setting the attribute {name} has no native form")
        self.write(owner.place.at("attribute", name), value)


def _holds_code(items: Sequence[object]) -> bool:
    """Whether it is a short list of patterns or functions, perhaps with a name beside each."""
    first = items[0] if 0 < len(items) <= LONGEST else None
    parts = first if type(first) is tuple else [first]
    return any(callable(part) or isinstance(part, re.Pattern) for part in parts)


def _in_class(owner: object, name: str) -> Any:
    """What the class has under a name, before any descriptor is asked."""
    classes = (owner if isinstance(owner, type) else type(owner)).__mro__
    if any(isinstance(vars(c).get(hook), FunctionType) for c in classes for hook in _HOOKS):
        raise Unsupported(f"a {type(owner).__name__} computes its attributes")
    return next((vars(each)[name] for each in classes if name in vars(each)), MISSING)
