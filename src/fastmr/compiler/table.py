"""The table of builtins, library functions and methods that have a native form.

A *lowering* takes the builder and a `Value` for each argument, writes the code, and returns the
result's `Value`, or nothing for None. Its own parameters say which calls it accepts. An argument
that may have several types is split into its cases first, unless `split` is False.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from importlib import import_module
from types import BuiltinFunctionType, FunctionType
from typing import Any, TypeVar

from fastmr.compiler.types import Value
from fastmr.tuples import NamedTuple

F = TypeVar("F", bound=Callable[..., Any])


class Lowering(NamedTuple):
    write: Callable[..., Value | None]
    split: bool


# The modules of `library` that are imported only when a step uses the library that they serve.
ON_DEMAND = {
    "bisect": "bisection",
    "csv": "csv_rows",
    "datetime": "date_reading",
    "fastmr.java": "java",
    "heapq": "heaps",
    "io": "csv_rows",
    "json": "json_text",
    "posixpath": "paths",
    "re": "regex",
    "statistics": "averages",
}

_functions: dict[int, tuple[object, Lowering]] = {}
_methods: dict[tuple[type, str], Lowering] = {}
_attributes: dict[tuple[type, str], Lowering] = {}


def function(*targets: object, split: bool = True) -> Callable[[F], F]:
    """Register the lowering of calls to these very objects."""

    def register(write: F) -> F:
        _functions.update({id(target): (target, Lowering(write, split)) for target in targets})
        return write

    return register


def method(owners: type | tuple[type, ...], *names: str, split: bool = True) -> Callable[[F], F]:
    """Register the lowering of a method, or by its special name, an operator.

    An operator's lowering may return NotImplemented, as in Python.
    """
    return _registrar(_methods, owners, names, split)


def attribute(owners: type | tuple[type, ...], *names: str) -> Callable[[F], F]:
    return _registrar(_attributes, owners, names, True)


def _registrar(
    table: dict[tuple[type, str], Lowering],
    owners: type | tuple[type, ...],
    names: tuple[str, ...],
    split: bool,
) -> Callable[[F], F]:
    def register(write: F) -> F:
        for owner in owners if isinstance(owners, tuple) else (owners,):
            table.update({(owner, name): Lowering(write, split) for name in names})
        return write

    return register


def load_for(target: object) -> None:
    """Register the lowerings for the library that a function or a class is from."""
    if isinstance(target, (type, FunctionType, BuiltinFunctionType)):
        _load(str(target.__module__))


@cache
def _load(module: str) -> None:
    if name := ON_DEMAND.get(module.lstrip("_")):  # A library's part in C is named so.
        import_module(f"fastmr.compiler.library.{name}")


def function_for(target: object) -> Lowering | None:
    load_for(target)
    found = _functions.get(id(target))
    return found[1] if found else None


def method_for(owner: type, name: str) -> Lowering | None:
    return _inherited(_methods, owner, name)


def attribute_for(owner: type, name: str) -> Lowering | None:
    return _inherited(_attributes, owner, name)


def _inherited(table: dict[tuple[type, str], Lowering], owner: type, name: str) -> Lowering | None:
    for base in owner.__mro__:
        load_for(base)
        if (base, name) in table:
            return table[base, name]
        if name in vars(base):  # It overrides the method, and the override has no native form.
            return None
    return None
