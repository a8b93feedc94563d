"""Keeping a job's steps as a pickle, from which each task starts with a copy of its own.

Unpickling a large lookup table for every task would cost far more than a small task does. Such a
table is broadcast instead, and each task gets a shallow copy, which is as good if its items cannot
change. Steps that keep no state need no copy at all.
"""

from __future__ import annotations

import io
import pickle
from collections.abc import Collection, Mapping
from itertools import chain
from typing import Any

from fastmr.steps.python.broadcast import Broadcast
from fastmr.steps.python.step_pickle import StepPickler, sending_to

_LARGE = 2048  # Items.
_UNCHANGING = {str, bytes, int, float, bool, type(None)}


class Sealed:
    def __init__(self, steps: Mapping[str, object], are_stateless: bool) -> None:
        self.names = list(steps)
        stream = io.BytesIO()
        pickler = _Pickler(stream, are_stateless)
        with sending_to("its tasks"):
            pickler.dump(steps)
        self._pickled = stream.getvalue()
        self._tables = pickler.tables
        self._are_stateless = are_stateless

    def copy(self) -> Any:
        unpickler = _Unpickler(io.BytesIO(self._pickled))
        unpickler.tables = [
            t.value if self._are_stateless else t.value.copy() for t in self._tables
        ]
        return unpickler.load()


class _Pickler(StepPickler):
    def __init__(self, stream: io.BytesIO, shares_any: bool) -> None:
        super().__init__(stream)
        self._shares_any = shares_any
        self.tables: list[Broadcast[Any]] = []
        # Each object is held beside its number, so that no other can take its id.
        self._seen: dict[int, tuple[object, int | None]] = {}

    def persistent_id(self, given: Any) -> int | None:
        if type(given) not in (dict, list, set) or len(given) < _LARGE:
            return None
        if id(given) not in self._seen:
            items = [*given, *given.values()] if isinstance(given, dict) else given
            is_shared = self._shares_any or _cannot_change(items)
            self._seen[id(given)] = given, len(self.tables) if is_shared else None
            if is_shared:
                self.tables.append(Broadcast(given.copy()))
        return self._seen[id(given)][1]


class _Unpickler(pickle.Unpickler):
    tables: list[Any]

    def persistent_load(self, number: int) -> Any:
        return self.tables[number]


def _cannot_change(items: Collection[Any]) -> bool:
    types = set(map(type, items))
    if not types <= _UNCHANGING | {tuple}:
        return False
    tuples = (item for item in items if type(item) is tuple)
    return tuple not in types or _cannot_change(list(chain.from_iterable(tuples)))
