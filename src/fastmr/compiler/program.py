"""A loop over records, compiled. Each record takes effect as a whole, or bails and has none."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from fastmr.compiler import library, primitives  # noqa: F401 (it fills the table)
from fastmr.compiler.builder import Builder, Obstacle
from fastmr.compiler.calls import function_at
from fastmr.compiler.inputs import ColumnType, Inputs, word
from fastmr.compiler.ir import Reg
from fastmr.compiler.loading import code_for
from fastmr.compiler.outputs import Outputs
from fastmr.compiler.outside import CONTAINERS, Held, Outside
from fastmr.compiler.places import Place, fingerprint
from fastmr.compiler.tidying import HeapMark
from fastmr.compiler.types import (
    Facts,
    NotCompilable,
    Unsupported,
    Value,
    changes_in_place,
    holds_container,
)
from fastmr.threads import in_background

if TYPE_CHECKING:
    from fastmr.compiler.linking import LinkedCode
    from fastmr.compiler.machine import MachineCode

_MOST_WALKS = 40
EPOCH, UNDO_SIZE, IS_LINKED = 16, 24, 32  # Words of the heap.


class Group:
    """Held places that are copied to the heap together, one after another."""

    def __init__(self, members: Sequence[Held]) -> None:
        self.members = members
        self.types = [held.cell.type for held in members]
        self.offsets = {
            held: sum(type.size for type in self.types[:i]) for i, held in enumerate(members)
        }

    @cached_property
    def layout(self) -> tuple[object, ...]:
        return (tuple, *(type.layout() for type in self.types))

    def count_items(self, roots: Sequence[object]) -> int:
        """In the containers that Python has at these places, without those inside them."""
        contents = (held.place.get(roots) for held in self.members)
        return sum(len(each) for each in contents if type(each) in CONTAINERS)


class Walk:
    """One walk over a step's code."""

    def __init__(
        self,
        facts: Facts,
        roots: Sequence[object],
        varying: Collection[Place],
        types: Sequence[ColumnType],
    ) -> None:
        self.b = b = Builder(facts, self)
        self.outside = Outside(b, roots, varying, function_at)
        self.inputs, self.outputs = Inputs(b, types), Outputs(b)
        self.counters: dict[str, int] = b.remembered("counters", dict)
        self.can_finish = False
        self._pending = b.slot(2 * len(self.counters) + 2)  # What this record has counted.
        held = list(self.outside.held.values())
        changed = [each for each in held if each.is_assigned or changes_in_place(each.cell.type)]
        # A container that changes may come to hold, or may be, any of the others.
        if any(holds_container(each.cell.type) for each in changed):
            changed = held
        self.state = Group(changed)
        self.frozen = Group([each for each in held if each not in changed])
        self.keeps_heap = any("ptr" in type.parts for type in self.state.types)
        self.inputs.copies = b.reg(self.keeps_heap)

    @staticmethod
    def of(b: Builder) -> Walk:
        assert isinstance(b.owner, Walk)
        return b.owner

    def root(self, position: int) -> Value:
        return self.outside.read(Place(None, "root", position))

    def count(self, name: str, amount: Reg) -> None:
        if name not in self.counters:
            self.counters[name], self.b.facts.changed = len(self.counters), True
            return
        total = self._pending + 16 * self.counters[name]
        self.b.bail_if(~(amount + (1 << 31)).below(1 << 32))  # So that no total can overflow.
        total.write(total.read() + amount)
        total.write(1, 8)

    def loop(self, write: Callable[[Reg], None]) -> None:
        b, count = self.b, self.outputs.count
        row, committed, mark = b.slot(), b.slot(), HeapMark(b)
        row.write(word(b, "row").read())
        stop = word(b, "stop").read()
        counted = 2 * len(self.counters)
        with b.way(), b.loop(polls=False) as loop:
            committed.write(count.read())
            b.jump_if(b.unlikely(row.read() >= stop), loop.exit)
            b.jump_if(b.unlikely(count.read() >= word(b, "enough").read()), loop.exit)
            for i in range(counted):
                self._pending.write(0, 8 * i)
            self.outside.open(self._load)
            write(row.read())
            b.require_reachable()
            self.can_finish = True
            self._commit(mark, counted)
            row.write(row.read() + 1)
        self._leave(row, committed, 0)
        b.block = b.bail_block
        if self.state.members:
            b.call("heap_undo", b.heap)
        mark.free_since()
        self._leave(row, committed, 1)

    def _load(self, held: Held) -> Value:
        name, group = (
            ("state", self.state) if held in self.state.offsets else ("frozen", self.frozen)
        )
        return self.b.load(held.cell.type, word(self.b, name).read("ptr") + group.offsets[held])

    def _commit(self, mark: HeapMark, counted: int) -> None:
        b = self.b
        for held, offset in self.state.offsets.items():
            if held.is_assigned:
                value = b.fit(held.cell, self.outside.current(held))
                b.store(word(b, "state").read("ptr") + offset, value)
        for i in range(counted):
            total = word(b, "counters").read("ptr") + 8 * i
            total.write(total.read() + self._pending.read("i64", 8 * i))
        if self.keeps_heap:
            b.heap.write(0, UNDO_SIZE)
            b.heap.write(b.heap.read("i64", EPOCH) + 1, EPOCH)
            assigned = [held.cell.type for held in self.state.members if held.is_assigned]
            with b.when(~b.heap.read("i1", IS_LINKED) & (not any(map(library.may_link, assigned)))):
                mark.free_since()  # The state has only had numbers changed.
            b.heap.write(0, IS_LINKED)
            mark.move()
        else:
            mark.free_since()

    def _leave(self, row: Reg, count: Reg, status: int) -> None:
        word(self.b, "row").write(row.read())
        word(self.b, "count").write(count.read())
        self.b.end(f"ret i64 {status}")


class Program:
    """`write` adds the code for the record at a given row, in each walk."""

    is_brief = False  # Whether it will run so briefly that the time to compile it counts most.

    def __init__(
        self,
        write: Callable[[Walk, Reg], None],
        roots: Sequence[object],
        types: Sequence[ColumnType],
        varying: Collection[Place] = (),
    ) -> None:
        facts = Facts()
        try:
            for _ in range(_MOST_WALKS):
                facts.changed = False
                walk = Walk(facts, roots, varying, types)
                walk.loop(lambda row, walk=walk: write(walk, row))  # type: ignore[misc]
                if not facts.changed:
                    break
            else:
                raise NotCompilable("the types of its values keep changing")
            self.state, self.frozen = walk.state, walk.frozen
            self.state.layout, self.frozen.layout  # noqa: B018 (not every type has one)
        except Unsupported as problem:
            raise NotCompilable(problem.reason, problem.hint) from None
        except RecursionError:
            raise NotCompilable("its values or its code nest too deeply") from None
        self.types, self.facts = types, facts.known
        self.can_finish, self.keeps_heap = walk.can_finish, walk.keeps_heap
        self.has_open_loops = walk.b.has_open_loops
        self.needed, self.has_lists = walk.inputs.needed, walk.outputs.has_lists
        self.counters = list(walk.counters)
        self.obstacles: list[Obstacle] = list(dict.fromkeys(walk.b.obstacles))
        self.text = walk.b.module("i64", [walk.b.context, walk.b.heap])
        self._guards = walk.outside.guards

    @cached_property
    def code(self) -> LinkedCode | MachineCode:
        return code_for(self.text, self.is_brief)

    def compile_ahead(self) -> None:
        """Make `code` on another thread. Any fault is left for whoever asks for it."""

        def make() -> None:
            with suppress(Exception):
                self.code  # noqa: B018

        in_background(make)

    def changed_places(self, roots: Sequence[object]) -> list[Place]:
        """Those that no longer hold what the code was compiled for."""
        return [p for p, was in self._guards.items() if fingerprint(p.get(roots)) != was]
