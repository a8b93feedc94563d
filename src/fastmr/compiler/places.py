"""The places outside a function that its code reads or writes: globals, cells and attributes.

A place is a path from the function, so that code compiled for one copy of a job fits the next.
"""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Hashable, Sequence
from functools import cache
from types import BuiltinMethodType, FunctionType, MethodType, ModuleType
from typing import Any, Literal

from fastmr.tuples import NamedTuple

MISSING: Any = object()
# The files whose functions a named tuple or a dataclass is given.
_GENERATORS = [
    os.path.join(os.path.dirname(os.__file__), name)
    for name in ("collections", "dataclasses", "reprlib", "typing")
]
CACHED = type(cache(len))
_OWN_STEPS = ("_same_pair", "Mapper.map", "Reducer.reduce")  # The defaults, in plain Python.


class Place(NamedTuple):
    parent: Place | None
    step: Literal["root", "literal", "global", "cell", "attribute", "item"]
    name: Any

    def at(self, step: Literal["global", "cell", "attribute", "item"], name: Any) -> Place:
        return Place(self, step, name)

    def get(self, roots: Sequence[object]) -> Any:
        """What is there now, or MISSING."""
        if self.parent is None:
            return roots[self.name] if self.step == "root" else self.name.content
        owner = self.parent.get(roots)
        try:
            if self.step == "global":
                found = owner.__globals__.get(self.name, MISSING)
                return owner.__builtins__[self.name] if found is MISSING else found
            if self.step == "cell":
                return owner.__closure__[self.name].cell_contents
            return getattr(owner, self.name) if self.step == "attribute" else owner[self.name]
        except (LookupError, AttributeError, ValueError, TypeError):
            return MISSING

    def set(self, roots: Sequence[object], content: object) -> None:
        assert self.parent is not None
        owner = self.parent.get(roots)
        if self.step == "global":
            owner.__globals__[self.name] = content
        elif self.step == "cell":
            owner.__closure__[self.name].cell_contents = content
        else:
            setattr(owner, self.name, content)

    def identity(self, roots: Sequence[object]) -> Hashable:
        """The same for all paths that end at one variable."""
        owner: Any = self.parent and self.parent.get(roots)
        if self.step == "cell":
            return id(owner.__closure__[self.name])
        if self.step == "global":
            return id(owner.__globals__), self.name
        if isinstance(owner, ModuleType):
            return id(vars(owner)), self.name
        is_own = self.step == "attribute" and not isinstance(owner, (MethodType, FunctionType))
        return (id(owner), self.name) if is_own else self


class Made:
    """A container that the compiler made from constants in the code."""

    def __init__(self, content: object) -> None:
        self.content = content


_READ_AS_USERS = ("fastmr.java", "fastmr.steps.columns.expressions.runtime", "fastmr.compat.mrjob")


def is_library_code(content: Any) -> bool:
    """Whether a function or class is Python's or fastmr's, and so is not read as the user's."""
    module = str(getattr(content, "__module__", None))
    package = module.partition(".")[0]
    if package == "fastmr":
        name = getattr(content, "__qualname__", "")
        return not module.startswith(_READ_AS_USERS) and name not in _OWN_STEPS
    file = getattr(sys.modules.get(package), "__file__", None) or sys.base_prefix
    return package in sys.stdlib_module_names and file.startswith(sys.base_prefix)


def is_bag(kind: type) -> bool:
    """Whether it is a library's class whose instances only hold attributes."""
    return kind.__name__ in ("SimpleNamespace", "Namespace", "Broadcast") and is_library_code(kind)


def fields_of(made: Any) -> tuple[Sequence[str], Sequence[object]] | None:
    """The fields and defaults of a named tuple or dataclass, if it has no code of its own."""
    own = vars(made) if isinstance(made, type) else {}
    is_tuple = "_fields" in own and made.__bases__ == (tuple,)
    if not is_tuple and not ("__dataclass_fields__" in own and made.__bases__ == (object,)):
        return None
    annotate = getattr(made, "__annotate__", None)  # Since 3.14, annotations are a function.
    for member in (each for each in own.values() if each is not annotate):
        code = getattr(getattr(member, "__func__", member), "__code__", None)
        is_generated = not code or code.co_filename.startswith(("<string>", *_GENERATORS))
        if isinstance(member, property) or not is_generated:
            return None
    maker = made.__new__ if is_tuple else own.get("__init__")
    if not isinstance(maker, FunctionType) or maker.__code__.co_kwonlyargcount:
        return None
    names, defaults = (
        maker.__code__.co_varnames[1 : maker.__code__.co_argcount],
        maker.__defaults__ or (),
    )
    is_plain = all(type(each) in (bool, int, float, str, type(None)) for each in defaults)
    return (names, defaults) if is_plain and names else None


def fingerprint(content: Any) -> object:
    """Equal for two things if code that was compiled for one is right for the other.

    What functions and instances hold is in places of its own.
    """
    kind = type(content)
    if kind in (bool, int, str, range, re.Pattern) or content is None:
        return kind, content
    if kind is float:
        return content.hex()
    if kind is tuple:
        return tuple(map(fingerprint, content))
    if kind is FunctionType:
        return content.__code__, content.__module__, len(content.__defaults__ or ())
    if kind is MethodType:
        return kind, fingerprint(content.__func__), fingerprint(content.__self__)
    if kind is BuiltinMethodType and type(content.__self__) in (str, re.Pattern):
        return content.__name__, content.__self__
    if content is MISSING or isinstance(content, (type, ModuleType)):
        return content
    if hasattr(content, "__dict__") or hasattr(kind, "__slots__") or kind in (list, dict, set):
        return kind
    return _Same(content)


class _Same:
    def __init__(self, content: object) -> None:
        self.content = content

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.content is self.content

    def __hash__(self) -> int:
        return id(self.content)
