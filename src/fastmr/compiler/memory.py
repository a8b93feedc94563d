"""Handing what a program holds to the native heap, and back to CPython."""

from __future__ import annotations

from collections.abc import Sequence

from fastmr._native import Heap
from fastmr.compiler.program import Group


class Packed:
    """The places of a group, as they were when this was made. Raises ValueError if they do not fit.

    While native code changes them, Python's own copies are out of date, until `unpack` is called.
    """

    def __init__(self, group: Group, roots: Sequence[object], limit: int) -> None:
        self._group, self._roots = group, roots
        self.heap = Heap(limit)
        self._contents = tuple(held.place.get(roots) for held in group.members)
        self.address = self.heap.pack(group.layout, self._contents)
        self.size = self.heap.used

    def is_of(self, roots: Sequence[object]) -> bool:
        """Whether those places hold the very objects that were packed."""
        held = zip(self._group.members, self._contents, strict=True)
        return all(each.place.get(roots) is content for each, content in held)

    def unpack(self) -> None:
        contents = self.heap.unpack(self._group.layout, self.address)
        for held, content in zip(self._group.members, contents, strict=True):
            if held.is_assigned:
                held.place.set(self._roots, content)
