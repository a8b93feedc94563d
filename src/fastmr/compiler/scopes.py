"""Names: which variable or place each one means, and reading and assigning them."""

from __future__ import annotations

from collections.abc import Collection

from fastmr.compiler.builder import Builder, Key
from fastmr.compiler.operations import Iterator
from fastmr.compiler.outside import Outside
from fastmr.compiler.places import Place
from fastmr.compiler.tidying import learn_is_read
from fastmr.compiler.types import NONE, UNKNOWN, Tuple, Union, Unsupported, Value


class Scope:
    """The variables of one call of a function, or of one comprehension.

    `function` is the place of the outermost function, whose cells and globals hold other names.
    """

    def __init__(
        self,
        b: Builder,
        outside: Outside,
        function: Place,
        parent: Scope | None = None,
        local: Collection[str] = (),
        declared_global: Collection[str] = (),
    ) -> None:
        self.b, self.outside, self.function = b, outside, function
        self._parent, self._local, self._declared_global = parent, local, declared_global
        self.name = b.site("scope")
        b.variables[self.name, ""] = b.none

    def inner(self, local: Collection[str], declared_global: Collection[str] = ()) -> Scope:
        return Scope(self.b, self.outside, self.function, self, local, declared_global)

    @property
    def file(self) -> str:
        return str(self.function.get(self.outside.roots).__code__.co_filename)

    def _find(self, name: str) -> Key | Place:
        if name in self._local:
            return self.name, name
        refuse_mangled(name)
        if name not in self._declared_global:
            if self._parent:
                return self._parent._find(name)
            free = self.function.get(self.outside.roots).__code__.co_freevars
            if name in free:
                return self.function.at("cell", free.index(name))
        return self.function.at("global", name)

    def read(self, name: str) -> Value:
        found, b = self._find(name), self.b
        if isinstance(found, Place):
            return self.outside.read(found)
        value = b.variables.get(found)
        if value is None or UNKNOWN in value.type.members:
            learn_is_read(b, found)
        if value is None:
            b.bail()
        assert value is not None
        if value.type is UNKNOWN:
            raise Unsupported(f"{name} may be unbound, or is a {UNKNOWN}")
        if isinstance(value.type, Union) and UNKNOWN in value.type.inner:
            b.bail_if(value.parts[0].eq(UNKNOWN.tag))
        if not value.type.is_storable and not getattr(value.type, "is_long", False):
            for turn in b.tidying if isinstance(value.type, (Iterator, Tuple)) else ():
                turn.keep()  # An iterator may hold on to what it allocates.
        return b.without(value, UNKNOWN)

    def write(self, name: str, value: Value) -> None:
        found = self._find(name)
        if isinstance(found, Place):
            self.outside.write(found, value)
        else:
            self.b.variables[found] = value

    def delete(self, name: str) -> None:
        found = self._find(name)
        if isinstance(found, Place):
            raise Unsupported("deleting a global has no native form")
        self.b.variables.pop(found, None)

    def learn_not_none(self, name: str) -> None:
        found = self._find(name)
        if not isinstance(found, Place) and found in self.b.variables:
            self.b.variables[found] = self.b.without(self.b.variables[found], NONE)


def refuse_mangled(name: str) -> None:
    if name.startswith("__") and not name.endswith("__"):
        raise Unsupported(f"the private name {name} has no native form", "use one underscore")
