"""Ending a command that ran a user's code, without the milliseconds of Python's own tidying."""

from __future__ import annotations

import atexit
import gc
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from types import GeneratorType

# Their objects may have something left to write, though they have no `__del__` to show it.
_UNFLUSHED = ("ctypes", "dbm", "sqlite3")


class Ending:
    """Made before any user's code runs, so that it comes after that code's threads and handlers."""

    def __init__(self, known: set[str]) -> None:
        self._known = known  # The modules that were imported before fastmr was.
        self.has_succeeded = False
        self.last: Callable[[], None] = lambda: None
        atexit.register(self._end)

    def _end(self) -> None:
        needs_tidying = _may_need_finalizing(sys.modules.keys() - self._known)
        self.last()
        if needs_tidying:
            return
        gc.freeze()  # Python's last searches for cycles would only free memory, and slowly.
        may_have_handlers = "atexit" in self._known
        if self.has_succeeded and not may_have_handlers and not sys.modules.keys() & _UNFLUSHED:
            with suppress(Exception):  # Python will try again, and report it.
                sys.stdout.flush()
                sys.stderr.flush()
                os._exit(0)


def _may_need_finalizing(imported: set[str]) -> bool:
    """Whether the user's code may have left something, such as a file, for Python to close."""
    ours = {"fastmr", "cloudpickle", "llvmlite", "cython_runtime", *sys.stdlib_module_names}
    if any(n.partition(".")[0] not in ours and not n.startswith("_cython") for n in imported):
        return True
    objects = gc.get_objects()
    kinds = {k for k in set(map(type, objects)) if not str(k.__module__).startswith("llvmlite.")}
    if any(hasattr(kind, "__del__") for kind in kinds - {GeneratorType}):
        return True
    return GeneratorType in kinds and any(
        each.gi_suspended for each in objects if type(each) is GeneratorType
    )
