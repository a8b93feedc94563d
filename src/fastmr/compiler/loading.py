"""Loading LLVM, which takes longer than compiling a step does, as quickly as it can be done."""

from __future__ import annotations

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from types import ModuleType

from fastmr import _compiled, _native  # noqa: F401 (no extension can be loaded while LLVM is)
from fastmr.threads import in_background


@cache
def preload() -> None:
    """Load LLVM's shared library on another core, while this one imports the compiler.

    It is only a head start: llvmlite finds the library loaded, or else reports why it cannot be.
    """
    import llvmlite

    path = os.path.join(os.path.dirname(llvmlite.__file__), "binding", "libllvmlite.so")
    dlopen = ctypes.CDLL(None).dlopen  # Unlike CDLL itself, a call of this lets go of the GIL.
    in_background(lambda: dlopen(os.fsencode(path), os.RTLD_NOW))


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
