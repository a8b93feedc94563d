"""Freeing what each turn of a script's loop allocates, so that memory does not grow with the input.

A turn's memory stays if an older container, or a variable that is read later, has come to point
into it. Short text is the exception, since a reducer keeps its last key: that is moved out first.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

from fastmr.compiler import operations as ops
from fastmr.compiler.builder import Builder, Handler, Key, Label
from fastmr.compiler.ir import PADDING, Reg
from fastmr.compiler.program import EPOCH, IS_LINKED, UNDO_SIZE
from fastmr.compiler.tidying import HeapMark
from fastmr.compiler.types import STR, UNKNOWN, Tuple, Type, Union, Value

Body = Callable[[Value], object]
BAILING = (Handler((BaseException,), None),)  # Under these, any exception makes the script bail.
_LONGEST_MOVED = 1024


class Turns:
    """The loops whose code is being written."""

    def __init__(self, b: Builder) -> None:
        self._b = b
        self._is_kept: list[Reg] = []  # For each, whether its present turn's memory must stay.

    @property
    def is_in_loop(self) -> bool:
        return bool(self._is_kept)

    def each(
        self,
        step: Callable[[Label], Value],
        body: Body,
        on_freed: Callable[[], None] = lambda: None,
    ) -> None:
        """Write a loop. `step` may keep pointers only in variables and in containers."""
        b = self._b
        self._take_links()
        mark, is_kept = HeapMark(b), b.slot()
        self._is_kept.append(is_kept)
        try:
            with b.loop() as loop:
                before, start = dict(b.variables), HeapMark(b)
                is_kept.write(False)
                body(step(loop.exit))
                b.require_reachable()
                self._take_links()
                self._end(before, (mark, start), is_kept.read("i1"), on_freed)
        finally:
            self._is_kept.pop()

    def _take_links(self) -> None:
        """Start an epoch, in which the heap notes any pointer that is put in an older container."""
        heap = self._b.heap
        for is_kept in self._is_kept:
            is_kept.write(is_kept.read("i1") | heap.read("i1", IS_LINKED))
        heap.write(0, IS_LINKED)
        heap.write(0, UNDO_SIZE)
        heap.write(heap.read("i64", EPOCH) + 1, EPOCH)

    def _end(
        self,
        before: dict[Key, Value],
        marks: tuple[HeapMark, HeapMark],
        is_kept: Reg,
        on_freed: Callable[[], None],
    ) -> None:
        """`marks` lie below and above the text that earlier turns have moved."""
        b, texts, (below, above) = self._b, list[tuple[Key, int, Reg]](), marks
        has_new_text = b.reg(False)
        for key, new in list(b.variables.items()):
            old = before.get(key)
            if new is old or "ptr" not in new.type.parts or (key[0], "") not in before:
                continue
            if key[1] and b.facts.known.setdefault(("can forget", key), True):
                b.variables[key] = Value(UNKNOWN)  # If it is read, the next walk will keep it.
                continue
            own = dict(_texts(new.type, new, 0, b.reg(True)))
            for at, (kind, part) in enumerate(zip(new.type.parts, new.parts, strict=True)):
                if at in own:
                    size = b.select(own[at], new.parts[at + 1], 0)
                    texts.append((key, at, size))
                    is_kept |= size > _LONGEST_MOVED
                    has_new_text |= own[at] & ~_holds(b, old, part, size)
                elif kind == "ptr":
                    is_kept |= part.ne(old.parts[at] if old and old.type == new.type else 0)

        def free() -> Value:
            on_freed()
            return b.choose(has_new_text, lambda: self._move(below, texts), lambda: leave(above))

        def leave(mark: HeapMark) -> Value:
            mark.free_since()
            return b.none

        def keep() -> Value:
            below.move()
            return b.none

        b.choose(is_kept, keep, free)

    def _move(self, mark: HeapMark, texts: list[tuple[Key, int, Reg]]) -> Value:
        b = self._b
        copies = [b.slot((_LONGEST_MOVED + PADDING) // 8) for _ in texts]
        for (key, at, size), copy in zip(texts, copies, strict=True):
            b.call("copy_padded", copy, b.select(size > 0, b.variables[key].parts[at], copy), size)
        mark.free_since()
        for (key, at, size), copy in zip(texts, copies, strict=True):
            value, moved = b.variables[key], copied(b, copy, size)
            b.variables[key] = Value(value.type, [*value.parts[:at], moved, *value.parts[at + 1 :]])
        return b.none


def _holds(b: Builder, value: Value | None, start: Reg, size: Reg) -> Reg:
    """Whether this very text is a part of `value`."""
    found = b.reg(False)
    if value is not None:
        for at, is_there in _texts(value.type, value, 0, b.reg(True)):
            found |= is_there & value.parts[at].eq(start) & value.parts[at + 1].eq(size)
    return found


def copied(b: Builder, start: Reg, size: Reg) -> Reg:
    """The address of a copy, in the heap, of some bytes."""
    copy = b.call("heap_allocate", b.heap, size)
    b.bail_if(copy.eq(0))
    b.call("copy_padded", copy, start, size)
    return copy


def _texts(type: Type, whole: Value, at: int, is_there: Reg) -> Iterator[tuple[int, Reg]]:
    """Where each str starts among a value's parts, and whether the value holds it now."""
    if type is STR:
        yield at, is_there
    elif isinstance(type, (Tuple, Union)):
        tag = whole.parts[at] if isinstance(type, Union) else None
        at += tag is not None
        for inner in type.inner:
            is_it = is_there if tag is None else is_there & tag.eq(inner.tag)
            yield from _texts(inner, whole, at, is_it)
            at += len(inner.parts)


class Tidied(ops.Iterator):
    """An iterator whose `next` is a given function, and whose loops free each turn's memory."""

    def __init__(self, turns: Turns, step: Callable[[Label], Value]) -> None:
        self._turns, self._step = turns, step

    def next(self, b: Builder, done: Label) -> Value:
        return self._step(done)

    def each(self, b: Builder, body: Body) -> None:
        self._turns.each(self._step, body)
