"""Loading LLVM's shared library on another core, while this one imports the compiler."""

from __future__ import annotations

import ctypes
import os
from functools import cache

from fastmr import _compiled, _native  # noqa: F401 (no extension can be loaded while LLVM is)
from fastmr.threads import in_background


@cache
def preload() -> None:
    """Only a head start: llvmlite finds the library loaded, or else reports why it cannot be."""
    import llvmlite

    path = os.path.join(os.path.dirname(llvmlite.__file__), "binding", "libllvmlite.so")
    dlopen = ctypes.CDLL(None).dlopen  # Unlike CDLL itself, a call of this lets go of the GIL.
    in_background(lambda: dlopen(os.fsencode(path), os.RTLD_NOW))
