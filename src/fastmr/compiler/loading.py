"""Loading LLVM, which takes longer than compiling a step does, on another core."""

from __future__ import annotations

import os
import threading
from contextlib import suppress
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from fastmr.compiler import llvm_process
from fastmr.threads import in_background

if TYPE_CHECKING:
    from fastmr.compiler.linking import LinkedCode
    from fastmr.compiler.machine import MachineCode

_compiling = threading.Lock()


@cache
def preload() -> None:
    """Start to load it, in a process of its own or else in this one.

    In this one, only the shared library can be loaded without the GIL. That is just a head start:
    llvmlite finds the library loaded, or else reports why it cannot be.
    """
    if llvm_process.start():
        return
    import ctypes

    import llvmlite

    from fastmr import _compiled, _native  # noqa: F401 (no extension can be loaded while LLVM is)

    path = os.path.join(os.path.dirname(llvmlite.__file__), "binding", "libllvmlite.so")
    dlopen = ctypes.CDLL(None).dlopen  # Unlike CDLL itself, a call of this lets go of the GIL.
    in_background(lambda: dlopen(os.fsencode(path), os.RTLD_NOW))


def is_busy() -> bool:
    return _compiling.locked()


def code_for(text: str, is_brief: bool) -> LinkedCode | MachineCode:
    with _compiling:
        return _made(text, is_brief)


@lru_cache(maxsize=64)
def _made(text: str, is_brief: bool) -> LinkedCode | MachineCode:
    if elf := llvm_process.object_file(text, is_brief):
        from fastmr.compiler.linking import CannotLink, LinkedCode

        with suppress(CannotLink):
            return LinkedCode(elf)
    from fastmr.compiler.machine import MachineCode

    return MachineCode(text, is_brief)
