"""Putting off imports that a library makes, but that our use of it does not need."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType


class _Deferred(ModuleType):
    """Stands for a module, and imports it if anything in it is ever asked for."""

    def __getattr__(self, name: str) -> object:
        self.withdraw()
        return getattr(import_module(self.__name__), name)

    def withdraw(self) -> None:
        if sys.modules.get(self.__name__) is self:
            sys.modules.pop(self.__name__, None)


@contextmanager
def deferring(*names: str) -> Iterator[None]:
    """Spare the imports in this block some modules that they import but are unlikely to use."""
    deferred = [_Deferred(name) for name in names]
    for each in deferred:
        sys.modules.setdefault(each.__name__, each)
    try:
        yield
    finally:
        for each in deferred:
            each.withdraw()
