"""Keeping our ends of pipes out of forked children.

A pipe ends only when every copy of it is closed. Were a child forked by any thread of the program
to keep a copy, a command or a worker would wait for more input for as long as that child lived.
"""

from __future__ import annotations

import os
import threading
import weakref
from typing import Any, TypeVar

T = TypeVar("T")

# Held from the opening of a pipe until it is `private`, and while `Popen` has one of its own open.
no_forking = threading.RLock()

_private: weakref.WeakSet[Any] = weakref.WeakSet()


def private(end: T) -> T:
    """Have a file or a socket closed in every forked child."""
    _private.add(end)
    return end


def _close_all() -> None:
    global no_forking
    no_forking = threading.RLock()  # However often the forking thread held the parent's.
    for end in list(_private):
        end.close()


os.register_at_fork(
    before=lambda: no_forking.acquire(),
    after_in_parent=lambda: no_forking.release(),
    after_in_child=_close_all,
)
