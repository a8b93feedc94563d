"""Large values that a job's steps read, loaded once in each process rather than in each task."""

from __future__ import annotations

import os
import pickle
from collections import deque
from typing import Any, Generic, TypeVar
from weakref import WeakValueDictionary

T = TypeVar("T")

_known: WeakValueDictionary[bytes, Broadcast[Any]] = WeakValueDictionary()
_arrived: deque[Broadcast[Any]] = deque(maxlen=8)  # Keeps them known between a worker's tasks.


class Broadcast(Generic[T]):
    """A value that all the tasks in a process share. They must not change it."""

    __slots__ = ("__weakref__", "_pickled", "_token", "value")

    def __init__(self, value: T, token: bytes | None = None) -> None:
        self.value = value
        self._token = token or os.urandom(16)
        self._pickled: bytes | None = None
        _known[self._token] = self

    def __repr__(self) -> str:
        return f"broadcast(<{type(self.value).__name__}>)"

    def __reduce__(self) -> tuple[Any, ...]:
        import cloudpickle

        if self._pickled is None:
            self._pickled = cloudpickle.dumps(self.value)
        return _received, (self._token, self._pickled)


def _received(token: bytes, pickled: bytes) -> Broadcast[Any]:
    if (found := _known.get(token)) is None:
        _arrived.append(found := Broadcast(pickle.loads(pickled), token))
    return found


def broadcast(value: T) -> Broadcast[T]:
    """Share a large value, such as a lookup table, with a job's steps. They read its `.value`.

    Each worker process loads it once, however many tasks it runs. To share a value again after
    changing it, call this again.

    >>> from fastmr import Job
    >>> prices = broadcast({"chai": 15})
    >>> list(Job(lambda item, count: [(item, count * prices.value[item])]).run([("chai", 2)]))
    [('chai', 30)]
    """
    return Broadcast(value)
