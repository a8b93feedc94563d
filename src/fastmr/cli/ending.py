"""Ending a command that ran a user's code, without the milliseconds of Python's own tidying."""

from __future__ import annotations

import atexit
import gc
import io
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from types import GeneratorType

_WRITERS = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)
_DATABASES = {"dbm", "sqlite3"}  # Their objects need closing, but may have no `__del__` to show it.


class Ending:
    """Made before any user's code runs, so that it comes after that code's threads and handlers."""

    def __init__(self, known: set[str]) -> None:
        self._known = known  # The modules that were imported before fastmr was.
        self._witness: list[object] = []
        self.may_hurry: Callable[[], bool] = lambda: False
        self.last: Callable[[], None] = lambda: None
        atexit.register(self._end)

    def watch(self) -> None:
        """Call after `gc.freeze`. A later one, which would hide a user's objects, is then seen."""
        self._witness = [self]

    def _end(self) -> None:
        objects, imported = gc.get_objects(), sys.modules.keys() - self._known
        sees_all = id(self._witness) in map(id, objects)
        needs_tidying = not sees_all or _may_need_finalizing(imported, objects)
        self.last()
        if needs_tidying:
            _flush_files(objects)
            return
        gc.freeze()  # Python's last searches for cycles would only free memory, and slowly.
        has_own_streams = sys.stdout is sys.__stdout__ and sys.stderr is sys.__stderr__
        may_have_more = "atexit" in self._known or "ctypes" in sys.modules  # C has buffers too.
        if has_own_streams and not may_have_more and self.may_hurry():
            with suppress(Exception):  # Python will try again, and report it.
                sys.stdout.flush()
                sys.stderr.flush()
                os._exit(0)


def _may_need_finalizing(imported: set[str], objects: list[object]) -> bool:
    """Whether the user's code may have left something, such as a file, for Python to close."""
    harmless = {"fastmr", "cloudpickle", "llvmlite", "cython_runtime", *sys.stdlib_module_names}
    harmless -= _DATABASES
    if any(n.partition(".")[0] not in harmless and not n.startswith("_cython") for n in imported):
        return True
    kinds = {k for k in set(map(type, objects)) if not str(k.__module__).startswith("llvmlite.")}
    if any(hasattr(kind, "__del__") for kind in kinds - {GeneratorType}):
        return True
    return GeneratorType in kinds and any(
        each.gi_suspended for each in objects if type(each) is GeneratorType
    )


def _flush_files(objects: list[object]) -> None:
    """In a cycle of references, Python may close a file before it has flushed its buffer."""
    for each in objects:
        if type(each) in _WRITERS:
            with suppress(OSError, ValueError):
                each.flush()  # type: ignore[attr-defined]
