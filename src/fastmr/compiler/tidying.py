"""Freeing what each turn of a long loop allocates, so that its memory does not grow with it."""

from __future__ import annotations

from fastmr.compiler.builder import Builder, Key
from fastmr.compiler.types import UNKNOWN, Value

TOP, END = 0, 8  # The heap's first words.
_BOTH = "<2 x i64>"  # As a vector they take one store, and none of the scarce integer registers.


class HeapMark:
    """How full the heap was at some moment."""

    def __init__(self, b: Builder) -> None:
        self._heap, self._words = b.heap, b.slot(2)
        self.move()

    def move(self) -> None:
        self._words.write(self._heap.read(_BOTH))

    def free_since(self) -> None:
        self._heap.write(self._words.read(_BOTH))


class Tidying:
    """A turn's memory is freed unless something that outlasts the turn may have come to hold it.

    That is an older container that was changed, or a variable that was. Variables that no later
    code reads are forgotten instead. If one turns out to be read, the next walk keeps it.
    """

    def __init__(self, b: Builder) -> None:
        self._b, self._mark, self._is_kept = b, HeapMark(b), b.slot()
        self._before: dict[Key, Value] = {}
        self.fresh: list[Value] = []  # Containers that this turn made.

    def begin(self) -> None:
        self._before, self.fresh = dict(self._b.variables), []
        self._is_kept.write(False)

    def keep(self) -> None:
        self._is_kept.write(True)

    def end(self, scope: object) -> None:
        """Only the variables of `scope` can be forgotten."""
        b, is_kept = self._b, self._is_kept.read("i1")
        for key, new in list(b.variables.items()):
            old = self._before.get(key)
            if new is old or "ptr" not in new.type.parts or (key[0], "") not in self._before:
                continue
            if key[0] == scope and b.facts.known.setdefault(("can forget", key), True):
                b.variables[key] = Value(UNKNOWN)
            elif old is None or old.type != new.type:
                is_kept = b.reg(True)
            else:
                for was, now in zip(old.parts, new.parts, strict=True):
                    is_kept |= was.ne(now)
        with b.when(~is_kept):
            self._mark.free_since()
        self._mark.move()


def learn_is_read(b: Builder, key: Key) -> None:
    """The code reads a variable that may be unbound, perhaps because it was forgotten."""
    if b.facts.known.get(("can forget", key)):
        b.facts.known["can forget", key], b.facts.changed = False, True
